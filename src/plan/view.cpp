#include "downscaler/plan/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "downscaler/plan/replicas.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::plan {
namespace {

using workload::Strategy;
using workload::Unit;
using Due = Intent::Due;

/// The counts that an autoscaler is free to choose at present, as it was by day: above `above`, up to `upTo`.
struct AutoscalerRange {
  std::int64_t above = 0;
  std::int64_t upTo = 0;
};

AutoscalerRange autoscalerRangeOf(const Unit& unit) {
  namespace state = workload::state;
  for (const auto* autoscaler : unit.autoscalers) {
    if (autoscaler->managedByKeda) continue;
    const auto second = workload::integerOf(autoscaler->second().value);
    if (autoscaler->kind->strategy == Strategy::Bounds && boundedCount(unit) > 0)
      return {autoscaler->saved.count(state::original).value_or(autoscaler->count().value_or(1)), second.value_or(0)};
    if (autoscaler->kind->strategy == Strategy::Pause && workload::isAbsent(autoscaler->field.value))
      return {autoscaler->saved.count(state::originalFloor).value_or(second.value_or(0)),
              workload::integerOf(autoscaler->fieldAt(2).value).value_or(INT64_MAX)};
  }
  return {};
}

std::int64_t freedReplicasOf(const Unit& unit, std::int64_t daytime, std::int64_t running) {
  const auto own = autoscalerRangeOf(unit);
  const auto missing = std::max<std::int64_t>(daytime - running, 0);
  const auto removedByAutoscaler =
      std::max<std::int64_t>(std::min(daytime, own.upTo) - std::max(running, own.above), 0);
  return missing - removedByAutoscaler;
}

Phase phaseOf(const Unit& unit, const Intent& intent, const Observation& seen) {
  if (intent.paused) return Phase::Paused;
  if (intent.due == Due::Sleep) return Phase::FallingAsleep;
  const auto wanted = boundedCount(unit);
  if (seen.asleep) {
    // What is excluded and has no write coming is another instance's to wake.
    if (intent.wantsUp && (intent.due == Due::Wake || intent.state == State::Up)) return Phase::Waking;
    // We have stood down, and its saved state is all that is left of the sleep.
    if (intent.refused && seen.runningReplicas && wanted > intent.downtimeReplicas) return Phase::Awake;
    return seen.runningReplicas > wanted ? Phase::FallingAsleep : Phase::Asleep;
  }
  if (seen.runningReplicas == 0) return Phase::Asleep;
  if (!seen.runningReplicas && intent.state == State::Down && intent.downtimeReplicas == 0) return Phase::Asleep;
  return intent.wantsUp && seen.readyReplicas && seen.readyReplicas < wanted ? Phase::Waking : Phase::Awake;
}

/// What the running daemon has found to be wrong, while the objects still show it.
std::optional<Notice> failureIn(const Unit& unit, const WorkloadView& view, const Evidence& evidence) {
  for (const auto& warning : view.warnings) {
    const bool isOfAWrite = warning.code == Code::WriteFailed || warning.code == Code::Admission;
    if (isOfAWrite && view.due != Due::Nothing) return warning;
    // The daemon does not look at the pods.
    if (warning.code == Code::StillRunning && view.phase == Phase::FallingAsleep && view.due == Due::Nothing)
      return evidence.podTroubles.contains(unit.key) ? stillRunning(unit, evidence)
                                                     : static_cast<const Notice&>(warning);
  }
  return std::nullopt;
}

Notice whyNotReady(const Unit& unit, const WorkloadView& view, const Evidence& evidence) {
  const auto refused = [](std::string_view why) {
    const bool byQuota = why.find(" quota: ") != std::string_view::npos;
    return Notice{Code::NotReady, fmt::format("its pods cannot be created: {}", why),
                  byQuota ? "raise that ResourceQuota, or make room under it" : "change what that message names",
                  Severity::Error};
  };
  if (const auto& why = unit.workload->status.creationFailure; view.lacksPods && !why.empty())
    return refused(why.view());
  if (const auto found = evidence.podTroubles.find(unit.key); found != evidence.podTroubles.end()) return found->second;
  if (view.lacksPods && !view.hasUnreadyPods && evidence.creationFailures.contains(unit.key))
    return refused(evidence.creationFailures.at(unit.key));
  if (const auto& tests = unit.workload->kind->ready; !tests.empty()) {
    std::vector<std::string> awaited;
    std::ranges::transform(tests, std::back_inserter(awaited), &workload::StatusTest::describe);
    return {Code::NotReady, "its status does not show " + text::join(awaited, " and ") + " yet",
            "if this lasts, look at its status and its operator"};
  }
  const auto wanted = boundedCount(unit);
  if (unit.workload->status.replicas < wanted && !view.hasUnreadyPods)
    return {Code::NotReady, "some pods are not created yet", "if this lasts, look at its Events"};
  return {Code::NotReady, fmt::format("{} of {} replicas are ready", view.readyReplicas.value_or(0), wanted),
          "if this lasts, look at its pods"};
}

std::optional<Notice> obstacleOf(const Unit& unit, const WorkloadView& view, const Evidence& evidence) {
  constexpr const char* askTheDaemon = "if this lasts, run `downscaler doctor`";
  if (view.isStarting()) return whyNotReady(unit, view, evidence);
  if (view.phase == Phase::Waking) return Notice{Code::NotReady, "the daemon has not woken it yet", askTheDaemon};
  if (view.due == Due::Sleep) return Notice{Code::StillRunning, "the daemon has not put it down yet", askTheDaemon};
  if (view.phase == Phase::FallingAsleep) {
    auto notice = stillRunning(unit, evidence);
    notice.fix.insert(0, "if this lasts, ");
    return notice;
  }
  if (view.isStopped() && view.runningReplicas == 0 && unit.workload->kind->countsAsOne())
    return Notice{Code::NotReady, "it is stopped by day too, so the downscaler does not start it",
                  "start it if it should run"};
  if (view.isStopped() && view.runningReplicas == 0)
    return Notice{Code::NotReady, "it has 0 replicas by day too, so the downscaler does not start it",
                  "scale it up if it should run"};
  if (view.phase == Phase::Awake && view.state == State::Down)
    return Notice{Code::StillRunning,
                  fmt::format("downtime-replicas is {}, which leaves it as it is", view.downtimeReplicas)};
  return std::nullopt;
}

}  // namespace

std::string_view nameOf(Phase phase) {
  static constexpr std::array<std::string_view, 6> names{"awake",         "waking", "falling-asleep",
                                                         "partly-asleep", "asleep", "paused"};
  return names.at(static_cast<std::size_t>(phase));
}

Observation observe(const Unit& unit, const Intent& intent) {
  Observation seen{.asleep = isAsleep(unit), .daytimeReplicas = daytimeReplicas(unit)};
  if (seen.daytimeReplicas) {
    const auto& record = *unit.workload;
    seen.runningReplicas = std::max<std::int64_t>(boundedCount(unit), record.status.replicas);
    if (record.kind->reportsReady && record.hasStatus) seen.readyReplicas = record.status.readyReplicas;
    seen.hasUnreadyPods = record.status.replicas > record.status.readyReplicas && !record.kind->clusterScoped;
    seen.lacksPods = seen.readyReplicas && record.status.replicas < boundedCount(unit);
    if (seen.asleep) seen.freedReplicas = freedReplicasOf(unit, *seen.daytimeReplicas, *seen.runningReplicas);
  }
  seen.phase = phaseOf(unit, intent, seen);
  return seen;
}

workload::Resources ownCostOf(const Unit& unit, double hourlyCost) {
  workload::Resources cost;
  if (unit.workload == nullptr || daytimeReplicas(unit) == 0) return cost;
  const auto& record = *unit.workload;
  const bool isLoadBalancer =
      record.key.type == "Service" && (record.field.value == record.kind->onlyFrom || record.hasOriginals());
  if (isLoadBalancer) cost.add(workload::resource::loadBalancer, 1);
  cost.add(workload::resource::hourlyCost, hourlyCost);
  return cost;
}

Footprint footprintOf(const Unit& unit, const Intent& intent, const Observation& seen) {
  if (unit.isPartOfItsOwner()) return {};
  const auto pods = [perPod = unit.podRequests()](std::int64_t count) {
    return perPod * static_cast<double>(std::max<std::int64_t>(count, 0));
  };
  const auto own = ownCostOf(unit, intent.hourlyCost);
  Footprint footprint{
      .byDay = pods(seen.daytimeReplicas.value_or(0)) + own,
      .freed = pods(seen.freedReplicas),
      .couldBeFreed = pods(std::min(seen.runningReplicas, seen.daytimeReplicas).value_or(0) - intent.downtimeReplicas)};
  if (seen.asleep && seen.runningReplicas.value_or(0) == 0) {
    footprint.freed += own;
  } else if (intent.downtimeReplicas == 0) {
    footprint.couldBeFreed += own;
  }
  return footprint;
}

void Evidence::add(const workload::ObjectKey& workload, const Notice& trouble) {
  auto& known = podTroubles.try_emplace(workload, trouble).first->second;
  if (trouble.isError() && !known.isError()) known = trouble;
}

void Evidence::add(const Evidence& more) {
  for (const auto& [workload, trouble] : more.podTroubles) add(workload, trouble);
  for (const auto& [workload, failure] : more.creationFailures) creationFailures[workload] = failure;
}

WorkloadView viewOf(const Unit& unit, Verdict verdict, const Evidence& evidence) {
  auto seen = observe(unit, verdict);
  if (verdict.sleepsByAutoscaler && unit.autoscalers.empty()) {
    seen.asleep = true;
    if (!verdict.paused) seen.phase = verdict.wantsUp ? Phase::Waking : Phase::Asleep;
  }
  WorkloadView view{std::move(verdict), seen, unit.subject().key};
  if (view.obstacle) return view;
  view.obstacle = failureIn(unit, view, evidence);
  if (view.obstacle) view.obstacle->severity = Severity::Error;
  if (!view.obstacle) view.obstacle = obstacleOf(unit, view, evidence);
  return view;
}

Notice stillRunning(const Unit& unit, const Evidence& evidence) {
  if (unit.workload->kind->countsAsOne())
    return {Code::StillRunning, "it has been told to stop, but its status does not show that it has",
            "check that its operator is running"};
  const auto& status = unit.workload->status;
  const auto wanted = boundedCount(unit);
  const auto facts = fmt::format("it is set to {}, but still has {}", wanted,
                                 text::counted(static_cast<std::size_t>(status.replicas), "pod"));
  // The last pod that is unready is removed like any other, but not one that is to stay.
  const auto trouble = evidence.podTroubles.find(unit.key);
  const auto unready = status.replicas - status.readyReplicas;
  const bool isBlocked =
      trouble != evidence.podTroubles.end() ? unready > (wanted > 0 ? 0 : 1) : status.readyReplicas < wanted;
  if (unit.workload->shrinksInOrder && unit.workload->count() == wanted && isBlocked) {
    return {Code::StillRunning,
            fmt::format("{}, and under podManagementPolicy OrderedReady it does not shrink while a pod is not ready{}",
                        facts, trouble != evidence.podTroubles.end() ? ": " + trouble->second.message : ""),
            "get that pod ready, or use podManagementPolicy Parallel"};
  }
  std::string controller = "its controller";
  for (const auto* autoscaler : unit.autoscalers) {
    if (!autoscaler->hasOriginals() || unit.workload->count() == wanted) continue;
    controller = autoscaler->kind->strategy == Strategy::Pause ? "KEDA" : "its HPA";
  }
  return {Code::StillRunning, facts, fmt::format("check that {} is running and can scale it", controller)};
}

}  // namespace downscaler::plan
