#include "downscaler/operations/diff.hpp"

#include <algorithm>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::operations {
namespace {

using Week = std::vector<plan::TimelineEntry>;

std::map<workload::ObjectKey, Week> weeksOf(const Lookup& lookup, Instant at) {
  std::map<workload::ObjectKey, Week> weeks;
  for (const auto& [unit, settings] : lookup.choices()) {
    if (settings->planner.decide(unit, at).relevant)
      weeks[unit.subject().key] = settings->planner.timeline(unit, at, at + schedule::oneWeek);
  }
  return weeks;
}

double hoursAsleepIn(const Week& week) {
  std::chrono::duration<double, std::chrono::hours::period> sum{};
  for (const auto& entry : week) sum += entry.asleep ? entry.end - entry.start : Seconds(0);
  return sum.count();
}

std::optional<WeekChange> compare(const Week& before, const Week& after) {
  for (auto old = before.begin(), next = after.begin(); old != before.end() && next != after.end();) {
    const bool sameLook = old->asleep == next->asleep && old->peak == next->peak;
    if (!sameLook || ((old->asleep || old->peak) && old->replicas != next->replicas)) {
      const auto sideOf = [&](const Week& week, const plan::TimelineEntry& entry) {
        return WeekChange::Side{hoursAsleepIn(week), entry.state, sameLook ? entry.replicas : std::nullopt,
                                entry.reason};
      };
      return WeekChange{.firstDifference = std::max(old->start, next->start),
                        .before = sideOf(before, *old),
                        .after = sideOf(after, *next)};
    }
    const auto end = std::min(old->end, next->end);
    if (old->end == end) ++old;
    if (next->end == end) ++next;
  }
  return std::nullopt;
}

auto lookOf(const WeekChange& change) {
  const auto& [ns, workloads, first, before, after] = change;
  return std::tuple(ns, first, before.hoursAsleep, before.replicas, before.reason, after.hoursAsleep, after.replicas,
                    after.reason);
}

}  // namespace

Diff diff(const Lookup& before, const Lookup& after, Instant at) {
  auto old = weeksOf(before, at);
  auto next = weeksOf(after, at);
  const Week leftOut{{.start = at,
                      .end = at + schedule::oneWeek,
                      .state = plan::State::Excluded,
                      .reason = "its kind is not in --include-resources"}};
  for (const auto& entry : old) next.try_emplace(entry.first, leftOut);

  std::set<Symbol> namespaces;
  std::map<decltype(lookOf({})), WeekChange> groups;
  for (const auto& [key, week] : next) {
    namespaces.insert(key.ns);
    auto change = compare(old.try_emplace(key, leftOut).first->second, week);
    if (!change) continue;
    change->ns = key.ns;
    groups.try_emplace(lookOf(*change), *change).first->second.workloads.push_back(key);
  }
  Diff result{.at = at, .namespaces = namespaces.size(), .failed = before.incomplete() || after.incomplete()};
  for (auto& entry : groups) result.changes.push_back(std::move(entry.second));
  return result;
}

}  // namespace downscaler::operations
