#include "output/local_time.hpp"

#include <date/date.h>

#include "downscaler/support/error.hpp"

namespace downscaler::cli {
namespace {

using schedule::Zone;

constexpr std::string_view forms = "write one like 18:00, '2027-01-08 18:00' or 2027-01-08T17:00:00Z";

/// Unset unless the text is like `18:00`.
std::optional<Seconds> timeOfDay(std::string_view text) {
  if (text.size() > 5 || text.find(':') == std::string_view::npos) return std::nullopt;
  try {
    return parseTimestamp("1970-01-01 " + std::string(text)).time_since_epoch();
  } catch (const InputError&) {
    throw InputError("it is not a time of day", std::string(forms));
  }
}

Instant parseIn(const Zone& zone, std::string_view text, Instant now, bool mayHaveOffset) {
  const auto plain = text::plainPunctuation(text);
  const auto time = timeOfDay(text);
  if (!time && !text::Scanner(plain).number(4, 4)) throw InputError("it is not a time", std::string(forms));
  text::Scanner scanner(plain);
  const bool hasOffset = !time && scanTimestamp(scanner).hasOffset;
  if (!hasOffset && zone.isUnknown())
    throw InputError("the variable TZ names no time zone", "correct it, or add a zone like Europe/Berlin to the time");
  if (time) return localTime(now, localTime(now, 0, *time, zone) > now ? 0 : 1, *time, zone);

  const auto written = parseTimestamp(text);
  if (written >= schedule::zoneHorizon)
    throw InputError("time zones are known only until the end of 2037; choose an earlier time");
  if (!hasOffset) return zone.instantAt(written);
  if (!mayHaveOffset) throw InputError("it has both an offset and a zone", "keep one");
  return written;
}

}  // namespace

std::string formatLocal(Instant instant, const char* format, const Zone& zone) {
  const auto& offset = zone.offsetAt(instant);
  // POSIX calls the zone of TZ=UTC+3 "UTC", though it is three hours behind that.
  const bool misleads = offset.fromUtc != Seconds(0) && (offset.abbreviation == "UTC" || offset.abbreviation == "GMT");
  const auto name =
      misleads ? (offset.fromUtc > Seconds(0) ? "+" : "") + date::format("%H%M", offset.fromUtc) : offset.abbreviation;
  return date::format(text::replaceAll(format, "%Z", name), instant + offset.fromUtc);
}

std::string formatMoment(Instant instant, Instant now, const Zone& zone) {
  const bool isNear = std::chrono::abs(instant - now) < std::chrono::days(90);
  return formatLocal(instant, isNear ? "%a %d %b %H:%M %Z" : "%a %d %b %Y %H:%M %Z", zone);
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

Instant localTime(Instant day, int daysLater, Seconds sinceMidnight, const Zone& zone) {
  using std::chrono::days;
  return zone.instantAt(std::chrono::floor<days>(zone.clockAt(day)) + days(daysLater) + sinceMidnight);
}

Instant parseLocalTime(std::string_view text, Instant now) {
  if (text::equalsIgnoringCase(text, "now")) return now;
  if (const auto last = text.substr(text.rfind(' ') + 1);
      last.size() < text.size() && last.size() > 2 && std::isalpha(static_cast<unsigned char>(last.front())) != 0)
    return parseIn(Zone::named(last), text::trim(text.substr(0, text.size() - last.size())), now, false);
  return parseIn(Zone::local(), text, now, true);
}

}  // namespace downscaler::cli
