#include "downscaler/survey/usual_hours.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::survey {
namespace {

constexpr std::size_t aDay = halfHoursInADay;
constexpr std::size_t aWeek = 7 * aDay;

/// A half hour is worth being up for if it is used on more than this share of its days.
constexpr double leastShareOfDays = 0.1;
/// A further span must cover so many more half hours of use in each week, or save as much.
constexpr double priceOfASpan = 0.75;
/// In half hours. Use so near to that of another week is regular, and so short a break is no time to sleep.
constexpr std::size_t nearby = 4;

/// The same hours on each of some days. Both are counted from the start of the first day, and may pass midnight.
struct Span {
  std::size_t start = 0;
  std::size_t end = 0;
  std::size_t days = 0;
};

/// Its worth is the use that it covers, less the price of its hours and of its spans.
struct Candidate {
  double worth = 0;
  std::vector<Span> spans;

  Candidate operator+(const Candidate& other) const {
    auto sum = *this;
    sum.worth += other.worth;
    sum.spans.insert(sum.spans.end(), other.spans.begin(), other.spans.end());
    return sum;
  }
};

void keepBetter(Candidate& best, Candidate other) {
  constexpr double roundingError = 1e-6;
  if (other.worth > best.worth + roundingError) best = std::move(other);
}

class Search {
 public:
  explicit Search(const WeekOfUse& week)
      : week_(week), spanPrice_(priceOfASpan * std::ranges::max(week, {}, &HalfHour::known).known()) {}

  /// Tries each way to part the week into runs of days. A day begins at that half hour.
  [[nodiscard]] Candidate withDaysFrom(std::size_t dayBreak) const {
    std::array<std::array<Candidate, 8>, 7> runs;
    for (std::size_t first = 0; first < 7; ++first) {
      for (std::size_t days = 1; days <= 7; ++days) runs.at(first).at(days) = forRun((first * aDay) + dayBreak, days);
    }
    Candidate best;
    for (std::size_t first = 0; first < 7; ++first) {
      std::array<Candidate, 8> upTo;
      for (std::size_t end = 1; end <= 7; ++end) {
        for (std::size_t start = 0; start < end; ++start)
          keepBetter(upTo.at(end), upTo.at(start) + runs.at((first + start) % 7).at(end - start));
      }
      keepBetter(best, std::move(upTo.back()));
    }
    return best;
  }

 private:
  [[nodiscard]] double worthOf(std::size_t time, std::size_t days) const {
    int used = 0;
    int known = 0;
    for (std::size_t day = 0; day < days; ++day) {
      const auto& halfHour = week_.at((time + (day * aDay)) % aWeek);
      used += halfHour.regular;
      known += halfHour.known();
    }
    // One late evening is no habit.
    return (used > 1 || used == known ? used : 0) - (leastShareOfDays * known);
  }

  /// The best spans that all of these days share.
  [[nodiscard]] Candidate forRun(std::size_t begin, std::size_t days) const {
    Candidate best;
    Candidate open{.worth = -2 * spanPrice_};  // The best one whose last span reaches up to here.
    for (auto time = begin; time < begin + aDay; ++time) {
      if (best.worth - spanPrice_ > open.worth) open = best + Candidate{-spanPrice_, {{time, time, days}}};
      open.worth += worthOf(time, days);
      open.spans.back().end = time + 1;
      if (open.worth > best.worth) best = open;
    }
    auto& spans = best.spans;
    for (auto index = spans.size(); index-- > 1;) {
      if (spans[index].start > spans[index - 1].end + nearby) continue;
      spans[index - 1].end = spans[index].end;
      spans.erase(spans.begin() + static_cast<std::ptrdiff_t>(index));
    }
    return best;
  }

  const WeekOfUse& week_;
  double spanPrice_;
};

/// The middle of the least used hours, so that a night shift is one day's work.
std::size_t quietestTimeOfDay(const WeekOfUse& week) {
  std::array<int, aDay> useAround{};
  for (std::size_t time = 0; time < aWeek; ++time) {
    for (auto near = aDay - nearby; near <= aDay + nearby; ++near)
      useAround.at((time + near) % aDay) += week.at(time).regular;
  }
  return static_cast<std::size_t>(std::ranges::min_element(useAround) - useAround.begin());
}

/// Runs of days that differ in one span may still share another, such as a job's in each night.
void joinNeighbouringDays(std::vector<Span>& spans) {
  for (auto span = spans.begin(); span != spans.end();) {
    const auto earlier = std::ranges::find_if(spans, [&](const Span& other) {
      return &other != &*span && (other.start + (other.days * aDay)) % aWeek == span->start &&
             other.end - other.start == span->end - span->start;
    });
    if (earlier == spans.end()) {
      ++span;
      continue;
    }
    earlier->days += span->days;
    span = spans.erase(span);
  }
  for (auto& [start, end, days] : spans) {
    const auto daysBefore = days == 7 ? start - (start % aDay) : 0;
    start -= daysBefore;
    end -= daysBefore;
  }
}

/// An overnight span would cover both ends of its first day, so one that passes midnight is written as two.
std::string describe(const std::vector<Span>& spans, const schedule::Zone& zone) {
  std::vector<Span> withinDays;
  for (auto [start, end, days] : spans) {
    for (auto until = start; until < end; start = until) {
      until = std::min(end, ((start / aDay) + 1) * aDay);
      const auto first = start % aWeek;
      withinDays.push_back({first, first + until - start, days});
    }
  }
  joinNeighbouringDays(withinDays);
  std::ranges::sort(withinDays, {}, &Span::start);
  std::vector<std::string> parts;
  for (const auto& [start, end, days] : withinDays) {
    const auto day = [](std::size_t index) { return schedule::shortName(static_cast<int>(index)); };
    const auto clock = [](std::size_t time) { return schedule::formatClock(halfAnHour * time); };
    const auto first = start / aDay;
    parts.push_back(fmt::format("{}{}{} {}-{} {}", day(first), days > 1 ? "-" : "",
                                days > 1 ? day(first + days - 1) : "", clock(start - (first * aDay)),
                                clock(end - (first * aDay)), zone.name()));
  }
  return text::join(parts, ", ");
}

std::string whyTooLittleIsKnown(const WeekOfUse& week) {
  constexpr std::ptrdiff_t mostSeenOnce = aDay;
  const auto seenFewerThan = [&](int times) {
    return std::ranges::count_if(week, [&](const HalfHour& halfHour) { return halfHour.known() < times; });
  };
  if (seenFewerThan(1) == aWeek) return "the query has no data for it";
  if (seenFewerThan(1) == 0 && seenFewerThan(2) <= mostSeenOnce) return "";
  const bool lacksTheSameHours = seenFewerThan(1) > 0 && seenFewerThan(3) < std::ptrdiff_t{aWeek};
  return fmt::format(
      "the data is too short, since {:g} hours of the week were not seen in at least two weeks{}",
      static_cast<double>(seenFewerThan(2)) / 2,
      lacksTheSameHours ? "; if its series exists only during use, let the query give 0 in between" : "");
}

std::string whyTheyDoNotFit(const std::vector<Span>& spans, const WeekOfUse& week) {
  constexpr std::size_t fewestHalfHoursAsleep = 24;
  constexpr std::size_t mostSpans = 7;
  std::bitset<aWeek> isUp;
  for (const auto& [start, end, days] : spans) {
    for (std::size_t day = 0; day < days; ++day) {
      for (auto time = start; time < end; ++time) isUp.set((time + (day * aDay)) % aWeek);
    }
  }
  struct {
    double busy = 0;
    double known = 0;
  } up, down;
  for (std::size_t time = 0; time < aWeek; ++time) {
    auto& side = isUp.test(time) ? up : down;
    side.busy += week.at(time).busy;
    side.known += week.at(time).known();
  }
  const auto busy = up.busy + down.busy;
  if (busy == 0) return "it showed no use, so `idle-after` may suit it better than hours";
  const bool hardlySleeps = aWeek - isUp.count() < fewestHalfHoursAsleep;
  if (hardlySleeps && busy > 0.8 * (up.known + down.known))
    return "its use is constant, as a monitor makes it; leave monitors out of the query";
  const bool standsOut = up.busy >= 2 * down.busy && up.busy * down.known >= 4 * down.busy * up.known;
  return standsOut && !hardlySleeps && spans.size() <= mostSpans
             ? ""
             : "its use has no weekly pattern, so `wake-on-request` may suit it better than hours";
}

}  // namespace

schedule::AbsoluteSpan Use::spanOf(std::size_t index) const {
  const Instant start = from + (step * static_cast<std::int64_t>(index));
  return {start, start + step};
}

schedule::Times Use::timesOf(Seen seen) const {
  schedule::Times times;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index] == seen) schedule::append(times, spanOf(index));
  }
  return times;
}

WeekOfUse weekOf(const Use& use, const schedule::Zone& zone, const schedule::Times& asleep) {
  // In a zone like Nepal's, a step lies in two half hours.
  const auto placesOf = [&](std::size_t index) {
    const auto sinceAMonday = zone.clockAt(use.spanOf(index).start).time_since_epoch() + (3 * schedule::oneDay);
    const auto first = static_cast<std::size_t>(sinceAMonday / halfAnHour);
    return std::pair(first, first + (sinceAMonday % halfAnHour == Seconds(0) ? 1 : 2));
  };
  WeekOfUse week;
  auto sleep = asleep.begin();
  for (std::size_t index = 0; index < use.steps.size(); ++index) {
    const auto span = use.spanOf(index);
    while (sleep != asleep.end() && sleep->end < span.end) ++sleep;
    const bool isAsleep = sleep != asleep.end() && sleep->start <= span.start;
    const auto seen = use.steps[index];
    if (seen == Seen::Nothing && !isAsleep) continue;
    const auto count = seen == Seen::Busy ? &HalfHour::busy : isAsleep ? &HalfHour::asleep : &HalfHour::quiet;
    for (auto [time, end] = placesOf(index); time < end; ++time) ++(week.at(time % aWeek).*count);
  }

  const auto isBusyNear = [&](std::size_t index) {
    const auto first = use.steps.begin() + static_cast<std::ptrdiff_t>(index - std::min(index, nearby));
    const auto last = use.steps.begin() + static_cast<std::ptrdiff_t>(std::min(index + nearby + 1, use.steps.size()));
    return std::find(first, last, Seen::Busy) != last;
  };
  for (std::size_t index = 0; index < use.steps.size(); ++index) {
    if (use.steps[index] != Seen::Busy) continue;
    bool comesAgain = false;
    for (auto other = index % aWeek; other < use.steps.size() && !comesAgain; other += aWeek)
      comesAgain = other != index && isBusyNear(other);
    for (auto [time, end] = placesOf(index); time < end; ++time) {
      auto& halfHour = week.at(time % aWeek);
      if (comesAgain || halfHour.known() == 1) ++halfHour.regular;
    }
  }
  return week;
}

UsualHours usualHoursOf(const WeekOfUse& week, const schedule::Zone& zone) {
  if (auto why = whyTooLittleIsKnown(week); !why.empty()) return {.why = std::move(why)};
  const Search search(week);
  auto best = search.withDaysFrom(0);
  keepBetter(best, search.withDaysFrom(quietestTimeOfDay(week)));
  if (auto why = whyTheyDoNotFit(best.spans, week); !why.empty()) return {.why = std::move(why)};
  return {.uptime = describe(best.spans, zone)};
}

}  // namespace downscaler::survey
