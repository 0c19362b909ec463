#include "downscaler/schedule/schedule.hpp"

#include <algorithm>

#include "downscaler/schedule/moment.hpp"

namespace downscaler::schedule {
namespace {

Seconds withinWeek(Seconds time) { return ((time % oneWeek) + oneWeek) % oneWeek; }

// The epoch was a Thursday.
Seconds sinceMonday(Instant instant, Seconds offset) {
  return withinWeek(instant.time_since_epoch() + offset + 3 * oneDay);
}

namespace chrono = std::chrono;

/// The first on or after `from`.
template <typename Weekday>
chrono::sys_days nextDay(Weekday weekday, chrono::sys_days from) {
  const chrono::year_month_day date(from);
  const auto month = date.year() / date.month();
  const chrono::sys_days day = month / weekday;
  return day >= from ? day : chrono::sys_days((month + chrono::months(1)) / weekday);
}

chrono::sys_days nextDay(chrono::month_day day, chrono::sys_days from) {
  auto year = chrono::year_month_day(from).year();
  while (!(year / day).ok() || chrono::sys_days(year / day) < from) ++year;
  return year / day;
}

/// The first that ends after that time, all on the wall clock.
AbsoluteSpan occurrenceOf(const DatedSpan& span, Instant clock) {
  const auto from = chrono::floor<chrono::days>(clock - span.stretch.end) + chrono::days(1);
  const auto day = std::visit([&](auto rule) { return nextDay(rule, from); }, span.day);
  return {day + span.stretch.start, day + span.stretch.end};
}

/// Looks back that far.
template <typename Span>
std::optional<Instant> lastEndOf(const Span& span, Instant now, Seconds length) {
  std::optional<Instant> last;
  for (Instant at = now - length; at < now;) {
    const auto edge = span.nextEdge(at);
    if (edge <= now && span.contains(at)) last = edge;
    at = edge;
  }
  return last;
}

}  // namespace

bool WeeklySpan::contains(Instant instant) const {
  const auto time = sinceMonday(instant, zone.offsetAt(instant).fromUtc);
  return std::ranges::any_of(stretches, [&](auto stretch) { return stretch.start <= time && time < stretch.end; });
}

Instant WeeklySpan::nextEdge(Instant after) const {
  if (stretches.empty()) return endOfTime;
  const auto& offset = zone.offsetAt(after);
  const auto time = sinceMonday(after, offset.fromUtc);
  Seconds wait = oneWeek;
  for (const auto stretch : stretches) {
    for (const auto edge : {stretch.start, stretch.end}) {
      if (const auto until = withinWeek(edge - time); until > Seconds(0)) wait = std::min(wait, until);
    }
  }
  return std::min(after + wait, offset.until);
}

bool DatedSpan::contains(Instant instant) const {
  const auto clock = zone.clockAt(instant);
  return occurrenceOf(*this, clock).contains(clock);
}

Instant DatedSpan::nextEdge(Instant after) const {
  const auto& offset = zone.offsetAt(after);
  const auto clock = after + offset.fromUtc;
  return std::min(occurrenceOf(*this, clock).nextEdge(clock) - offset.fromUtc, offset.until);
}

Instant AbsoluteSpan::nextEdge(Instant after) const {
  if (after < start) return start;
  return after < end ? end : endOfTime;
}

bool Schedule::isAlways() const {
  return std::ranges::any_of(absolute, [](auto span) { return span.start == Instant::min() && span.end == endOfTime; });
}

bool Schedule::hasEmptySpan() const {
  return std::ranges::any_of(weekly, [](const auto& span) { return span.stretches.empty(); }) ||
         std::ranges::any_of(dated, [](const auto& span) { return span.stretch.start == span.stretch.end; }) ||
         std::ranges::any_of(absolute, [](auto span) { return span.start == span.end; });
}

bool Schedule::contains(Instant instant) const {
  const auto matches = [&](const auto& span) { return span.contains(instant); };
  return std::ranges::any_of(absolute, matches) || std::ranges::any_of(weekly, matches) ||
         std::ranges::any_of(dated, matches);
}

std::optional<Instant> Schedule::nextChange(Instant after) const {
  return firstEdgeWhere(after,
                        [this, present = contains(after)](Moment& moment) { return moment.in(*this) != present; });
}

std::optional<Instant> Schedule::lastEnd(Instant now) const {
  std::optional<Instant> last;
  for (const auto span : absolute) {
    if (span.start < span.end && span.end <= now) last = std::max(last, std::optional(span.end));
  }
  // Two weeks, since a clock change can skip one occurrence.
  for (const auto& span : weekly) last = std::max(last, lastEndOf(span, now, 2 * oneWeek + oneDay));
  for (const auto& span : dated) last = std::max(last, lastEndOf(span, now, 54 * oneWeek));
  return last;
}

}  // namespace downscaler::schedule
