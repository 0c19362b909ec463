#include "downscaler/plan/mornings.hpp"

#include <algorithm>
#include <ranges>

namespace downscaler::plan {

bool addMorning(Mornings& mornings, Morning morning) {
  const auto known = std::ranges::lower_bound(mornings, morning.dueAt, {}, &Morning::dueAt);
  if (known == mornings.end() || known->dueAt != morning.dueAt) {
    mornings.insert(known, std::move(morning));
    return true;
  }
  // A daemon that took over half-way has seen only a part of it.
  auto whole = morning.readyAt >= known->readyAt ? morning : *known;
  whole.began = std::min(morning.began, known->began);
  if (whole.cause.empty()) whole.cause = std::max(morning.cause, known->cause);
  return std::exchange(*known, whole) != whole;
}

Seconds wakeAheadFrom(const Mornings& mornings, Instant now) {
  Seconds slowest{};
  std::size_t counted = 0;
  for (const auto& morning : mornings | std::views::reverse) {
    if (!morning.readyAt || std::max(*morning.readyAt, morning.dueAt) > now) continue;
    slowest = std::max(slowest, *morning.readyAt - morning.began);
    if (++counted == morningsLearntFrom) break;
  }
  if (counted == 0) return usualWakeAhead;
  return std::clamp<Seconds>((slowest * 5 + Seconds(3)) / 4, std::chrono::minutes(2), longestWakeAhead);
}

Lead leadFrom(const Mornings& mornings, Instant now) {
  Lead lead{wakeAheadFrom(mornings, now)};
  for (const auto& morning : mornings) {
    const auto countsFrom = std::max(morning.readyAt.value_or(endOfTime), morning.dueAt);
    if (countsFrom > now) continue;
    const auto reached = countsFrom + wakeAheadFrom(mornings, countsFrom - Seconds(1));
    if (reached > now + lead.length) lead.wokenUpTo = std::max(lead.wokenUpTo, reached);
  }
  return lead;
}

MorningSummary summaryOf(const Mornings& mornings) {
  MorningSummary summary{.wakes = mornings.size()};
  std::vector<Seconds> lengths;
  for (const auto& morning : mornings) {
    if (morning.readyAt) lengths.push_back(*morning.readyAt - morning.began);
    if (morning.isLate()) ++summary.late;
    if (!morning.isLate() && summary.late > 0) continue;
    summary.dueAt = morning.dueAt;
    summary.lastWorkload = morning.lastWorkload;
    summary.cause = morning.cause;
  }
  if (lengths.empty()) return summary;
  std::ranges::sort(lengths);
  summary.median = (lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2;
  summary.slowest = lengths.back();
  return summary;
}

}  // namespace downscaler::plan
