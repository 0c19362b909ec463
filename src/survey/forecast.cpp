#include "downscaler/survey/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "downscaler/plan/replicas.hpp"
#include "downscaler/plan/view.hpp"

namespace downscaler::survey {
namespace {

using std::chrono::hours;

struct Running {
  std::int64_t pods = 0;
  Resources requests;
};

double hoursIn(Instant start, Instant end, Instant from, Instant until) {
  return std::chrono::duration<double, hours::period>(
             std::max(std::min(end, until) - std::max(start, from), Seconds(0)))
      .count();
}

/// Adds up what begins and ends, in order of time.
class Sweep {
 public:
  struct Level {
    int sleepers = 0;
    Resources freed;
  };

  void add(Instant start, Instant end, const Resources& freed) {
    for (const auto& [time, sign] : {std::pair(start, 1), std::pair(end, -1)}) {
      steps_[time].sleepers += sign;
      steps_[time].freed += freed * sign;
    }
  }

  /// Only the stretches in which something sleeps.
  void forEachStretch(const std::function<void(Instant, Instant, const Level&)>& visit) const {
    Level level;
    Instant since;
    for (const auto& [time, step] : steps_) {
      if (level.sleepers > 0) visit(since, time, level);
      level.sleepers += step.sleepers;
      level.freed += step.freed;
      since = time;
    }
  }

 private:
  std::map<Instant, Level> steps_;
};

WorkloadForecast forecastOf(const Subject& subject, const Running& running, const Forecast& week) {
  // A rollout that is under way is taken to end, so neither does it keep the workload up, nor do its old pods count.
  auto unit = subject.unit;
  auto settled = *unit.workload;
  const bool usesPods = running.pods > 0 && !settled.kind->countsAsOne() && !settled.rollingOut;
  settled.rollingOut = settled.rolloutIsStuck;
  unit.workload = &settled;
  // Real pods have what admission adds to the template, such as sidecars.
  WorkloadForecast forecast{
      .subject = &subject,
      .perPod = usesPods ? running.requests * (1.0 / static_cast<double>(running.pods)) : unit.podRequests(),
      .ownCost = plan::ownCostOf(unit, subject.planner->policyOf(unit)->hourlyCost),
      .daytimeReplicas = plan::daytimeReplicas(unit).value_or(running.pods)};
  // What is in use at the start is taken to stay so. The first hour is drawn whole, as things stand then.
  auto entries =
      subject.planner->timeline(unit, week.start, week.start + schedule::oneWeek, SIZE_MAX, plan::Use::GoesOn);
  entries.front().start = week.firstHour;
  for (const auto& entry : entries) {
    const auto replicas = entry.replicas.value_or(entry.lowered ? 0 : forecast.daytimeReplicas);
    forecast.stretches.push_back(
        {.start = entry.start, .end = entry.end, .replicas = replicas, .asleep = entry.lowered});
    if (!entry.lowered) continue;
    const auto length = hoursIn(entry.start, entry.end, week.start, endOfTime);
    forecast.freed.hoursAsleep += length;
    forecast.freed.hours += forecast.freedAt(replicas) * length;
  }
  if (forecast.freed.hoursAsleep > 0) return forecast;
  const auto asleep = std::ranges::find(entries, true, &plan::TimelineEntry::asleep);
  const auto refused = std::ranges::find(entries, true, &plan::TimelineEntry::refused);
  forecast.whyAwake = (refused != entries.end() ? *refused : entries.back()).reason;
  if (asleep != entries.end() && !asleep->whyNotLowered.empty()) forecast.whyAwake = asleep->whyNotLowered;
  return forecast;
}

void addHours(std::array<double, hoursInAWeek>& series, const WorkloadForecast::Stretch& stretch, double cores,
              Instant firstHour) {
  for (auto hour = static_cast<std::size_t>((stretch.start - firstHour) / hours(1)); hour < hoursInAWeek; ++hour) {
    const Instant start = firstHour + hours(hour);
    if (start >= stretch.end) return;
    series.at(hour) += cores * hoursIn(stretch.start, stretch.end, start, start + hours(1));
  }
}

}  // namespace

Forecast forecastWeek(const std::vector<Subject>& subjects, const Census& census, Instant start, Instant firstHour) {
  std::map<ObjectKey, Running> running;
  std::set<ObjectKey> platform;
  for (const auto& [key, pod] : census.pods) {
    if (workload::platformComponentOf(pod.labels) != nullptr) platform.insert(census.workloadOf(pod));
    auto& total = running[census.workloadOf(pod)];
    ++total.pods;
    total.requests += pod.requests;
  }
  Forecast week{.start = start,
                .firstHour = firstHour,
                .quietest = start,
                .quietUntil = start + schedule::oneWeek,
                .platform = std::move(platform)};
  std::map<Symbol, Sweep> sweeps;  // The empty name is the whole cluster.
  for (const auto& subject : subjects) {
    const auto& key = subject.unit.key;
    // Services and the like are read for their saved state, but count only where they are included.
    const auto* record = subject.unit.workload;
    if (record == nullptr || subject.unit.isPartOfItsOwner() ||
        (!record->included && !plan::daytimeReplicas(subject.unit) && running[key].pods == 0))
      continue;
    if (record->platform != nullptr || !subject.unit.inventory->backends().callersOf(*record).empty())
      week.platform.insert(key);
    const auto& forecast = week.workloads[key] = forecastOf(subject, running[key], week);
    auto& ns = week.namespaces[key.namespaceOrCluster()];
    ++ns.workloads;
    ns.sleepers += forecast.whyAwake.empty() ? 1 : 0;
    ns.daytime += forecast.daytime();
    ns.freed.hours += forecast.freed.hours;
    for (const auto& stretch : forecast.stretches) {
      addHours(ns.cores, stretch, forecast.perPod.cores * static_cast<double>(stretch.replicas), firstHour);
      if (!stretch.asleep) continue;
      const auto freed = forecast.freedAt(stretch.replicas);
      addHours(ns.coresAsleep, stretch, freed.cores, firstHour);
      if (stretch.end <= start) continue;
      for (const auto& name : {key.namespaceOrCluster(), Symbol()})
        sweeps[name].add(std::max(stretch.start, start), stretch.end, freed);
    }
  }
  for (auto& [name, forecast] : week.namespaces) {
    sweeps[name].forEachStretch([&ns = forecast](Instant from, Instant until, const Sweep::Level& level) {
      ns.freed.hoursAsleep += hoursIn(from, until, from, until);
      ns.mostFreed = larger(ns.mostFreed, level.freed);
    });
  }
  std::pair<long, int> most;
  sweeps[Symbol()].forEachStretch([&](Instant from, Instant until, const Sweep::Level& level) {
    const std::pair depth(std::lround(level.freed.cores * 1000), level.sleepers);
    // Of equal nights the longest counts, since it gives an autoscaler the most time.
    if (depth > most || (depth == most && until - from > week.quietUntil - week.quietest && census.hasTimedPools())) {
      week.quietest = from;
      week.quietUntil = until;
    }
    most = std::max(most, depth);
  });
  return week;
}

}  // namespace downscaler::survey
