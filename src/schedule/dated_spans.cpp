#include "dated_spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "downscaler/schedule/holidays.hpp"
#include "downscaler/support/error.hpp"
#include "span_parts.hpp"

namespace downscaler::schedule {
namespace {

namespace chrono = std::chrono;
using text::Scanner;

constexpr unsigned lastOfTheMonth = 0;
constexpr unsigned fifth = 5;
constexpr std::string_view yearlyExample = "12-24 13:00-24:00 Europe/Berlin";

struct Ordinal {
  std::string_view word;
  unsigned number = 0;
};

constexpr auto ordinals = std::to_array<Ordinal>({{"first", 1},
                                                  {"1st", 1},
                                                  {"second", 2},
                                                  {"2nd", 2},
                                                  {"third", 3},
                                                  {"3rd", 3},
                                                  {"fourth", 4},
                                                  {"4th", 4},
                                                  {"fifth", fifth},
                                                  {"5th", fifth},
                                                  {"last", lastOfTheMonth}});

const Ordinal* takeOrdinal(Scanner& scanner) {
  const auto* found = std::ranges::find_if(ordinals, [&](const Ordinal& one) { return scanner.take(one.word); });
  return found != ordinals.end() ? found : nullptr;
}

Seconds scanStart(Scanner& scanner, std::string_view example) {
  if (auto ahead = scanner; ahead.skipSpace().digits().empty()) {
    throw InputError("expected a 24-hour time HH:MM after the day",
                     fmt::format("write it like \"{}\", with 00:00-24:00 for the whole day", example));
  }
  const auto start = scanClock(scanner);
  if (!scanner.skipSpace().take("-")) expected("a dash and the end time", scanner);
  return start;
}

/// An end of 00:00 is the midnight that follows.
Seconds scanEndOnThatDay(Scanner& scanner, Seconds start) {
  const auto end = scanClock(scanner);
  return end < start && end == Seconds(0) ? oneDay : end;
}

bool dateComesNext(Scanner scanner) { return !scanner.skipSpace().digits().empty() && scanner.take("-"); }

DatedSpan parseMonthly(const Ordinal& ordinal, Scanner scanner, const Defaults& defaults) {
  if (ordinal.number == fifth)
    throw InputError("most months have no fifth of a weekday", "write first, second, third, fourth or last");
  const auto days = scanDays(scanner);
  if (!days) expected(fmt::format("a weekday after {}", ordinal.word), scanner);
  if (!days->bare) {
    throw InputError(
        fmt::format("it is not clear whether each of those days is the {} of its kind in the month, or only {} is",
                    ordinal.word, dayName(days->first)),
        fmt::format("write a span for each day, or one across days like \"{} {} 00:00-{} 24:00 UTC\"", ordinal.word,
                    shortName(days->first), shortName(days->last)));
  }
  const auto start = scanStart(scanner, "last Sat 08:00-20:00 Europe/Berlin");
  if (auto ahead = scanner; takeOrdinal(ahead.skipSpace()) != nullptr) {
    throw InputError("only the day on which a span starts is counted in the month",
                     "name the day on which it ends alone, like \"first Fri 18:00-Mon 08:00 UTC\"");
  }
  const auto endDay = scanDay(scanner);
  auto end = endDay ? ((*endDay - days->first) * oneDay) + scanClock(scanner) : scanEndOnThatDay(scanner, start);
  if (end < start && !endDay)
    refuseOvernight(fmt::format("{} {}", ordinal.word, shortName(days->first)), start, shortName(days->first + 1), end);
  if (end < start) end += oneWeek;

  const chrono::weekday weekday(static_cast<unsigned>(days->first) + 1);
  DatedSpan span{weekday[chrono::last], zoneOf(scanner, defaults), {start, end}};
  if (ordinal.number != lastOfTheMonth) span.day = weekday[ordinal.number];
  return span;
}

std::optional<DatedSpan> parseYearly(Scanner scanner, const Defaults& defaults) {
  const auto whole = scanner.rest();
  const auto month = scanner.number(1, 2);
  // A time like 8.00-18.00 is no date.
  if (auto ahead = scanner;
      month && !ahead.takeAnyOf("./").empty() && ahead.number(1, 2) && !ahead.skipSpace().rest().starts_with('-')) {
    throw InputError("it is not clear which of its numbers is the month",
                     fmt::format("write month-day, like \"{}\"", yearlyExample));
  }
  const auto day = month && scanner.take("-") ? scanner.number(1, 2) : std::nullopt;
  const auto written = whole.substr(0, whole.size() - scanner.rest().size());
  if (auto ahead = scanner; !day || (written.size() < 5 && ahead.skipSpace().digits().empty())) return std::nullopt;
  if (written.size() < 5) {
    throw InputError(fmt::format("it is not clear whether {} is a date or a range of weekdays", written),
                     fmt::format("write {:02}-{:02} for that month and day, or days like Mon-Fri", *month, *day));
  }
  if (scanner.rest().starts_with('-') || scanner.rest().starts_with(':')) return std::nullopt;
  if (scanner.rest().starts_with("..")) throw InputError("a span has one date", "for a range of days, use holidays");
  const auto date = chrono::month(static_cast<unsigned>(*month)) / *day;
  if (!date.ok()) throw InputError(fmt::format("no year has a day {}", written), "write the month first, like 12-24");

  const auto start = scanStart(scanner, yearlyExample);
  constexpr std::string_view oneForEachDay =
      "write a span for each day, like \"12-31 20:00-24:00 UTC, 01-01 00:00-06:00 UTC\"";
  if (dateComesNext(scanner))
    throw InputError("a span on a day of each year ends on that day", std::string(oneForEachDay));
  const auto end = scanEndOnThatDay(scanner, start);
  if (end < start) {
    throw InputError(fmt::format("it is not clear whether {} is on {} or the day after", formatClock(end), written),
                     std::string(oneForEachDay));
  }
  return DatedSpan{date, zoneOf(scanner, defaults), {start, end}};
}

/// A time with an offset, as in `2027-01-05 13:00-05:00-2027-01-06 13:00-05:00`, begins just as hours do.
bool hoursComeNext(Scanner scanner) {
  const auto takeClock = [&] { return scanner.skipSpace().number(1, 2) && scanner.take(":") && scanner.number(2, 2); };
  if (!takeClock() || !scanner.skipSpace().take("-")) return false;
  if (dateComesNext(scanner)) scanner.skipSpace().takeAnyOf("0123456789-");
  return takeClock() && (scanner.done() || !scanner.skipSpace().letters().empty());
}

}  // namespace

std::optional<DatedSpan> parseDated(Scanner scanner, const Defaults& defaults) {
  const auto* ordinal = takeOrdinal(scanner);
  return ordinal != nullptr ? parseMonthly(*ordinal, scanner, defaults) : parseYearly(scanner, defaults);
}

std::optional<AbsoluteSpan> parseOneDate(Scanner scanner, const Defaults& defaults) {
  if (auto ahead = scanner; !ahead.number(4, 4) || !ahead.take("-")) return std::nullopt;
  const chrono::sys_days day = scanDate(scanner);
  if (!hoursComeNext(scanner)) return std::nullopt;
  const auto start = scanStart(scanner, "2027-01-05 13:00-24:00 Europe/Berlin");
  const bool namesLastDay = dateComesNext(scanner);
  const chrono::sys_days lastDay = namesLastDay ? chrono::sys_days(scanDate(scanner.skipSpace())) : day;
  const auto end = namesLastDay ? scanClock(scanner) : scanEndOnThatDay(scanner, start);
  if (lastDay + end < day + start) {
    if (namesLastDay) throw InputError("a span ends before it starts", "put the earlier time first");
    const Day first(day.time_since_epoch());
    refuseOvernight(formatDay(first), start, formatDay(first + chrono::days(1)), end);
  }
  if (lastDay >= zoneHorizon)
    throw InputError("time zones are known only until the end of 2037", "choose an earlier date");
  const auto zone = zoneOf(scanner, defaults);
  const AbsoluteSpan span{zone.instantAt(day + start), zone.instantAt(lastDay + end)};
  if (span.start == span.end && day + start < lastDay + end)
    throw InputError("the clocks go forward on that date, and skip all of those hours", "choose others");
  return span;
}

}  // namespace downscaler::schedule
