#include "output/local_time.hpp"

#include <array>
#include <ctime>

#include "downscaler/schedule/zone.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::cli {
namespace {

std::tm partsOf(Instant instant, std::tm* (*convert)(const std::time_t*, std::tm*)) {
  const std::time_t seconds = instant.time_since_epoch().count();
  std::tm parts{};
  convert(&seconds, &parts);
  return parts;
}

Instant fromLocal(std::tm parts) {
  parts.tm_isdst = -1;
  return Instant(Seconds(std::mktime(&parts)));
}

}  // namespace

std::string formatLocal(Instant instant, const char* format) {
  const auto parts = partsOf(instant, ::localtime_r);
  std::array<char, 100> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &parts)};
}

Instant localTime(Instant day, int daysLater, Seconds sinceMidnight) {
  auto parts = partsOf(day, ::localtime_r);
  const std::chrono::hh_mm_ss time(sinceMidnight);
  parts.tm_mday += daysLater;
  parts.tm_hour = static_cast<int>(time.hours().count());
  parts.tm_min = static_cast<int>(time.minutes().count());
  parts.tm_sec = static_cast<int>(time.seconds().count());
  return fromLocal(parts);
}

Instant parseLocalTime(std::string_view text, Instant now) {
  if (text::equalsIgnoringCase(text, "now")) return now;
  if (text.size() <= 5 && text.find(':') != std::string_view::npos) {
    const auto time = parseTimestamp("1970-01-01 " + std::string(text)).time_since_epoch();
    return localTime(now, localTime(now, 0, time) > now ? 0 : 1, time);
  }
  const auto instant = parseTimestamp(text);
  if (instant >= schedule::zoneHorizon) throw InputError("the time zone files end with 2037; choose an earlier time");
  const auto plain = text::plainPunctuation(text);
  text::Scanner scanner(plain);
  return scanTimestamp(scanner).hasOffset ? instant : fromLocal(partsOf(instant, ::gmtime_r));
}

}  // namespace downscaler::cli
