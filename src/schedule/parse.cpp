#include "downscaler/schedule/parse.hpp"

#include <fmt/core.h>

#include "dated_spans.hpp"
#include "downscaler/support/error.hpp"
#include "span_parts.hpp"

namespace downscaler::schedule {
namespace {

using text::Scanner;

void addStretch(WeeklySpan& span, Seconds start, Seconds end) {
  if (start < end) span.stretches.push_back({.start = start, .end = end});
}

void addAcrossDays(WeeklySpan& span, Seconds start, Seconds end) {
  if (end < start) addStretch(span, Seconds(0), end);
  addStretch(span, start, end < start ? oneWeek : end);
}

void addEachDay(WeeklySpan& span, Days days, Seconds start, Seconds end) {
  if (end < start && end == Seconds(0)) end = oneDay;
  span.overnight = end < start;
  if (span.overnight && days.bare) refuseOvernight(shortName(days.first), start, shortName(days.first + 1), end);
  for (int day = days.first;; day = (day + 1) % 7) {
    const auto midnight = day * oneDay;
    if (span.overnight) addStretch(span, midnight, midnight + end);
    addStretch(span, midnight + start, midnight + (span.overnight ? oneDay : end));
    if (day == days.last) return;
  }
}

WeeklySpan parseWeekly(Scanner scanner, const Defaults& defaults) {
  const auto written = scanDays(scanner);
  const auto start = scanClock(scanner);
  if (!scanner.skipSpace().take("-")) expected("a dash and the end time", scanner);
  const auto endDay = scanDay(scanner);
  const auto end = scanClock(scanner);

  WeeklySpan span{.zone = zoneOf(scanner, defaults)};
  if (endDay) {
    if (!written || !written->bare)
      throw InputError("a span across days starts on one day, like \"Fri 20:00-Mon 08:00 UTC\"");
    addAcrossDays(span, written->first * oneDay + start, *endDay * oneDay + end);
  } else if (const auto days = written ? written : defaults.days) {
    addEachDay(span, *days, start, end);
  } else {
    throw InputError("a span has no days", "add them, like Mon-Fri, or set DEFAULT_WEEKFRAME");
  }
  return span;
}

Instant scanEnd(Scanner& scanner) {
  const auto timestamp = scanTimestamp(scanner);
  if (!timestamp.hasOffset) {
    throw InputError(fmt::format("a date needs a time and an offset from UTC, like {} or ...+01:00",
                                 formatTimestamp(timestamp.instant)),
                     "or give it hours and a zone, like \"2027-01-05 13:00-24:00 Europe/Berlin\"");
  }
  return timestamp.instant;
}

std::optional<AbsoluteSpan> parseAbsolute(Scanner scanner) {
  AbsoluteSpan span;
  if (const bool from = scanner.take("from"); from || scanner.take("until")) {
    scanner.skipSpace().take("-");
    (from ? span.start : span.end) = scanEnd(scanner);
  } else if (auto ahead = scanner; ahead.number(4, 4) && ahead.take("-")) {
    span.start = scanEnd(scanner);
    if (!scanner.skipSpace().take("-"))
      throw InputError("an absolute span is two times joined by a dash, \"from TIME\" or \"until TIME\"");
    span.end = scanEnd(scanner);
  } else {
    return std::nullopt;
  }
  if (!scanner.done()) expected("a comma", scanner);
  if (span.end < span.start) throw InputError("a span ends before it starts", "put the earlier time first");
  return span;
}

}  // namespace

void requireShortValue(std::string_view text) {
  if (text.size() > maxValueBytes)
    throw InputError(fmt::format("it is longer than the limit of {} bytes", maxValueBytes));
}

Days parseDays(std::string_view text) {
  const auto plain = text::plainPunctuation(text);
  Scanner scanner(plain);
  const auto days = scanDays(scanner);
  if (!days || !scanner.done()) throw InputError("it is not a range of days", "write one like Mon-Fri");
  return *days;
}

Schedule parse(std::string_view text, const Defaults& defaults) {
  requireShortValue(text);
  if (text.find('*') != std::string_view::npos) refuse("cron expressions are not spans");
  const auto plain = text::plainPunctuation(text);
  const auto items = text::items(plain);
  if (items.empty()) refuse("it has no span");

  Schedule schedule;
  for (const auto item : items) {
    const auto word = text::lower(item);
    if (word == "never" || word == "false") continue;
    if (word == "always" || word == "true") {
      schedule.absolute.emplace_back();
    } else if (const auto dated = parseDated(Scanner(item), defaults)) {
      schedule.dated.push_back(*dated);
    } else if (const auto once = parseOneDate(Scanner(item), defaults)) {
      schedule.absolute.push_back(*once);
    } else if (const auto span = parseAbsolute(Scanner(item))) {
      schedule.absolute.push_back(*span);
    } else {
      schedule.weekly.push_back(parseWeekly(Scanner(item), defaults));
    }
  }
  return schedule;
}

}  // namespace downscaler::schedule
