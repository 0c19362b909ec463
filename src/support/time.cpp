#include "downscaler/support/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "downscaler/support/error.hpp"

namespace downscaler {
namespace {

namespace chrono = std::chrono;

[[noreturn]] void refuseTimestamp(std::string_view text) {
  throw InputError(text::quote(text) + " is not a time", "write one like 2027-01-31T08:00:00Z");
}

std::optional<Seconds> scanTimeOfDay(text::Scanner& scanner) {
  const auto hour = scanner.number(1, 2);
  const auto minute = scanner.take(":") ? scanner.number(2, 2) : std::nullopt;
  const auto second = scanner.take(":") ? scanner.number(2, 2) : 0;
  if (!hour || !minute || !second || *minute > 59 || *second > 59) return std::nullopt;
  if (scanner.take(".")) scanner.digits();
  const auto time = chrono::hours(*hour) + chrono::minutes(*minute) + Seconds(*second);
  return time <= chrono::days(1) ? std::optional(time) : std::nullopt;
}

// Leaves the scanner alone unless an offset comes next: a dash may also lead to the end of a span.
std::optional<Seconds> scanOffset(text::Scanner& scanner) {
  auto ahead = scanner;
  std::optional<Seconds> offset;
  if (ahead.skipSpace().take("Z") || ahead.take("UTC")) {
    offset = Seconds(0);
  } else if (const bool east = ahead.take("+"); east || ahead.take("-")) {
    const auto number = ahead.digits();
    const bool compact = number.size() == 4;
    const auto hours = text::parseInteger(compact ? number.substr(0, 2) : number);
    const auto minutes = text::parseInteger(compact ? number.substr(2) : (ahead.take(":") ? ahead.digits() : "0"));
    if (hours && minutes && *hours <= 14 && *minutes <= 59)
      offset = Seconds((*hours * 60 + *minutes) * (east ? 60 : -60));
  }
  if (offset) scanner = ahead;
  return offset;
}

}  // namespace

chrono::year_month_day scanDate(text::Scanner& scanner) {
  const auto whole = scanner.rest();
  const auto year = scanner.number(4, 4);
  const auto month = scanner.take("-") ? scanner.number(1, 2) : std::nullopt;
  const auto day = scanner.take("-") ? scanner.number(1, 2) : std::nullopt;
  if (!year || !month || !day) {
    throw InputError(text::quote(whole) + " does not start with a date", "write year-month-day, like 2027-01-31");
  }
  const auto date = chrono::year(*year) / *month / *day;
  if (!date.ok())
    throw InputError(fmt::format("there is no date {}-{:02}-{:02}", *year, *month, *day), "write year-month-day");
  return date;
}

Timestamp scanTimestamp(text::Scanner& scanner) {
  const auto whole = scanner.skipSpace().rest();
  const Instant midnight = chrono::sys_days(scanDate(scanner));
  auto ahead = scanner;
  if (!scanner.take("T") && ahead.skipSpace().digits().empty()) return {.instant = midnight};
  const auto time = scanTimeOfDay(scanner.skipSpace());
  if (!time) refuseTimestamp(whole);
  const auto offset = scanOffset(scanner);
  return {.instant = midnight + *time - offset.value_or(Seconds(0)), .hasOffset = offset.has_value()};
}

Instant parseTimestamp(std::string_view text) {
  const auto plain = text::plainPunctuation(text);
  text::Scanner scanner(plain);
  const auto timestamp = scanTimestamp(scanner);
  if (!scanner.done()) refuseTimestamp(text);
  return timestamp.instant;
}

Seconds parseDuration(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 8> secondsByUnit{
      {{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"", 1}}};
  constexpr double longest = 3650.0 * 86400;

  text::Scanner scanner(text);
  double total = 0;
  for (bool first = true; first || !scanner.done(); first = false) {
    const auto digits = scanner.skipSpace().takeAnyOf("0123456789.");
    const auto unit = text::lower(scanner.skipSpace().letters());
    const auto* row = std::ranges::find(secondsByUnit, unit, [](const auto& entry) { return entry.first; });
    double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    const bool unitMissing = unit.empty() && !(first && scanner.done());
    if (error != std::errc{} || end != digits.end() || row == secondsByUnit.end() || unitMissing) {
      throw InputError("it is not a duration", "write seconds, or units like 90s, 15m or 1h30m");
    }
    total += number * row->second;
  }
  if (total > longest) throw InputError("it is longer than the limit of 3650 days");
  return Seconds(std::llround(total));
}

std::string formatTimestamp(Instant instant) {
  const auto day = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time(instant - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count());
}

std::string formatDuration(Seconds duration) {
  if (const auto days = chrono::floor<chrono::days>(duration); days == duration && days.count() > 1)
    return fmt::format("{}d", days.count());
  const chrono::hh_mm_ss parts(duration);
  std::string result;
  if (parts.hours().count() > 0) result += fmt::format("{}h", parts.hours().count());
  if (parts.minutes().count() > 0) result += fmt::format("{}m", parts.minutes().count());
  if (parts.seconds().count() > 0 || result.empty()) result += fmt::format("{}s", parts.seconds().count());
  return result;
}

}  // namespace downscaler
