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

/// Unset unless the text is like `18:00`.
std::optional<Seconds> timeOfDay(std::string_view text) {
  if (text.size() > 5 || text.find(':') == std::string_view::npos) return std::nullopt;
  return parseTimestamp("1970-01-01 " + std::string(text)).time_since_epoch();
}

Instant parseIn(const schedule::Zone& zone, std::string_view text, Instant now) {
  const auto fromClock = [&](Instant clock) {
    if (clock >= schedule::zoneHorizon) throw InputError("the time zone files end with 2037; choose an earlier time");
    return clock - zone.offsetAt(clock - zone.offsetAt(clock).fromUtc).fromUtc;
  };
  const auto time = timeOfDay(text);
  if (!time) {
    const auto plain = text::plainPunctuation(text);
    if (text::Scanner scanner(plain); scanTimestamp(scanner).hasOffset)
      throw InputError("it has both an offset and a zone", "keep one");
    return fromClock(parseTimestamp(text));
  }
  const Instant today = std::chrono::floor<std::chrono::days>(now + zone.offsetAt(now).fromUtc) + *time;
  return fromClock(fromClock(today) > now ? today : today + std::chrono::days(1));
}

}  // namespace

std::string formatLocal(Instant instant, const char* format) {
  const auto parts = partsOf(instant, ::localtime_r);
  std::array<char, 100> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &parts)};
}

std::string formatMoment(Instant instant, Instant now) {
  constexpr std::chrono::days near{90};
  return formatLocal(instant, std::chrono::abs(instant - now) < near ? "%a %d %b %H:%M %Z" : "%a %d %b %Y %H:%M %Z");
}

std::string withLocalTimes(std::string_view words, Instant now) {
  constexpr std::string_view shape = "0000-00-00T00:00:00Z";
  const auto fits = [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  };
  std::string result;
  for (auto found = std::ranges::search(words, shape, fits); !found.empty();
       found = std::ranges::search(words, shape, fits)) {
    const std::string_view time(found.begin(), found.end());
    result.append(words.begin(), found.begin());
    try {
      result += formatMoment(parseTimestamp(time), now);
    } catch (const InputError&) {
      result += time;
    }
    words = {found.end(), words.end()};
  }
  return result.append(words);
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
  if (const auto last = text.substr(text.rfind(' ') + 1);
      last.size() < text.size() && last.size() > 2 && std::isalpha(static_cast<unsigned char>(last.front())) != 0)
    return parseIn(schedule::Zone::named(last), text::trim(text.substr(0, text.size() - last.size())), now);
  if (const auto time = timeOfDay(text)) {
    return localTime(now, localTime(now, 0, *time) > now ? 0 : 1, *time);
  }
  const auto instant = parseTimestamp(text);
  if (instant >= schedule::zoneHorizon) throw InputError("the time zone files end with 2037; choose an earlier time");
  const auto plain = text::plainPunctuation(text);
  text::Scanner scanner(plain);
  return scanTimestamp(scanner).hasOffset ? instant : fromLocal(partsOf(instant, ::gmtime_r));
}

}  // namespace downscaler::cli
