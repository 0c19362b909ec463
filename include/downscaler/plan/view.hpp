#pragma once

// The one view of a workload: what we intend, what the cluster shows, why they differ, and what that has freed.
// Whatever tells a person what is asleep, ready or saved reads it.

#include <map>

#include "downscaler/plan/verdict.hpp"

namespace downscaler::plan {

/// What the cluster shows, where a State says what we intend.
enum class Phase : std::uint8_t { Awake, Waking, FallingAsleep, PartlyAsleep, Asleep, Paused };
/// Like `falling-asleep`.
std::string_view nameOf(Phase phase);

/// The counts are unset for a kind that has none.
struct Observation {
  Phase phase = Phase::Awake;  ///< Only a namespace is partly asleep.
  bool asleep = false;         ///< We have lowered one of its objects, whether or not the pods have gone.
  std::optional<std::int64_t> daytimeReplicas;
  std::optional<std::int64_t> runningReplicas;  ///< The larger of what it is set to and what its status has.
  std::optional<std::int64_t> readyReplicas;    ///< Also unset where the object does not say, as in a manifest.
  bool hasUnreadyPods = false;
  bool lacksPods = false;  ///< Fewer exist than it is set to.
  /// The pods that we have removed and that are gone.
  std::int64_t freedReplicas = 0;

  /// A pause hides that from the phase.
  [[nodiscard]] bool lacksReadyPods() const { return !asleep && readyReplicas && readyReplicas < runningReplicas; }
  /// Its owner or its autoscaler has it at zero, and not we.
  [[nodiscard]] bool isStopped() const { return phase == Phase::Asleep && !asleep; }
};

Observation observe(const workload::Unit& unit, const Intent& intent);

/// What an object costs beside its pods: a load balancer, and its `hourly-cost`.
workload::Resources ownCostOf(const workload::Unit& unit, double hourlyCost);

struct Footprint {
  workload::Resources byDay;
  workload::Resources freed;         ///< Every saving is this, times its hours.
  workload::Resources couldBeFreed;  ///< Of what runs, by putting it down.
};

Footprint footprintOf(const workload::Unit& unit, const Intent& intent, const Observation& seen);

/// What a reader has found beside the unit's own objects. Without any, an obstacle only says less.
struct Evidence {
  /// Of one of its pods. The first failure counts.
  void add(const workload::ObjectKey& workload, const Notice& trouble);

  void add(const Evidence& more);
  [[nodiscard]] bool empty() const { return podTroubles.empty() && creationFailures.empty(); }
  bool operator==(const Evidence&) const = default;

  std::map<workload::ObjectKey, Notice> podTroubles;
  /// From Events, since the status of a StatefulSet does not say why it cannot create a pod.
  std::map<workload::ObjectKey, std::string> creationFailures;
};

/// Its `obstacle` says why the phase is not what the state calls for.
struct WorkloadView : Verdict, Observation {
  workload::ObjectKey key;

  /// Whether that sort of evidence may tell more. Other kinds say in their status why no pod can be created.
  [[nodiscard]] bool needsEvents() const {
    return isStarting() && lacksPods && !hasUnreadyPods && key.kind() == "StatefulSet";
  }
  [[nodiscard]] bool needsPods() const {
    return hasUnreadyPods && (isStarting() || (phase == Phase::FallingAsleep && due == Due::Nothing));
  }

  [[nodiscard]] bool isStarting() const { return phase == Phase::Waking && !asleep; }
};

WorkloadView viewOf(const workload::Unit& unit, Verdict verdict, const Evidence& evidence = {});

/// For a unit that is lowered, and whose pods have not gone.
Notice stillRunning(const workload::Unit& unit, const Evidence& evidence = {});
}  // namespace downscaler::plan
