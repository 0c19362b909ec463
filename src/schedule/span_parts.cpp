#include "span_parts.hpp"

#include <fmt/core.h>

#include <array>

#include "downscaler/support/error.hpp"

namespace downscaler::schedule {
namespace {

using text::Scanner;

constexpr std::array<std::string_view, 7> dayNames{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                   "Friday", "Saturday", "Sunday"};

}  // namespace

std::string_view dayName(int day) { return dayNames.at(static_cast<std::size_t>(day % 7)); }

std::string_view shortName(int day) { return dayName(day).substr(0, 3); }

std::string formatClock(Seconds time) {
  return fmt::format("{:02}:{:02}", time.count() / 3600, time.count() / 60 % 60);
}

void refuse(std::string_view problem) {
  throw InputError(std::string(problem),
                   "write spans like \"Mon-Fri 08:00-18:00 Europe/Berlin\", with commas between them");
}

void expected(std::string_view what, Scanner at) {
  refuse(fmt::format("expected {} {}", what,
                     at.done() ? "at the end of a span" : "at " + text::quote(text::trim(at.rest()))));
}

void refuseOvernight(std::string_view day, Seconds start, std::string_view nextDay, Seconds end) {
  throw InputError(
      fmt::format("it is not clear whether {} is on {} or the day after", formatClock(end), day),
      fmt::format("for the day after write \"{} {}-{} {}\"", day, formatClock(start), nextDay, formatClock(end)));
}

std::optional<int> scanDay(Scanner& scanner) {
  const auto word = scanner.skipSpace().letters();
  if (word.empty()) return std::nullopt;
  for (int day = 0; const auto name : dayNames) {
    if (word.size() >= 2 && text::equalsIgnoringCase(word, name.substr(0, word.size()))) return day;
    ++day;
  }
  refuse(fmt::format("{} is not a weekday or a keyword (always, never)", text::quote(word)));
}

std::optional<Days> scanDays(Scanner& scanner) {
  const auto first = scanDay(scanner);
  if (!first) return std::nullopt;
  if (!scanner.skipSpace().take("-")) return Days{.first = *first, .last = *first, .bare = true};
  const auto last = scanDay(scanner);
  if (!last) expected("a weekday", scanner);
  return Days{.first = *first, .last = *last};
}

Seconds scanClock(Scanner& scanner) {
  const auto start = scanner.skipSpace();
  const auto hour = scanner.number(1, 2);
  const auto minute = scanner.take(":") ? scanner.number(2, 2) : std::nullopt;
  auto ahead = scanner;
  const auto suffix = text::lower(ahead.skipSpace().letters());
  if (!hour || !minute || scanner.take(":") || suffix == "am" || suffix == "pm")
    expected("a 24-hour time HH:MM", start);
  const auto time = std::chrono::hours(*hour) + std::chrono::minutes(*minute);
  if (*minute > 59 || time > oneDay) {
    throw InputError(fmt::format("{:02}:{:02} is not a time of day", *hour, *minute), "write one from 00:00 to 24:00");
  }
  return time;
}

Zone zoneOf(Scanner scanner, const Defaults& defaults) {
  const auto name = text::trim(scanner.rest());
  if (name.find_first_of(" \t\n") != std::string_view::npos && name.find(':') != std::string_view::npos) {
    expected("a time zone, then a comma,", scanner);
  }
  if (!name.empty()) return Zone::named(name);
  if (!defaults.zone)
    throw InputError("a span has no time zone", "add one such as UTC or Europe/Berlin, or set DEFAULT_TIMEZONE");
  return *defaults.zone;
}

}  // namespace downscaler::schedule
