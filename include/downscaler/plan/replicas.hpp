#pragma once

#include "downscaler/plan/decision.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

/// Whether any object of the unit has been put down.
bool isAsleep(const workload::Unit& unit);

/// What the daemon left on a sleeping unit for people to read.
workload::Note noteOn(const workload::Unit& unit);

/// The workload's count by day: the saved one, wherever it is kept, or else the present one.
std::optional<std::int64_t> daytimeReplicas(const workload::Unit& unit);

/// The count that the workload comes to under its autoscaler's bounds, once the patches have taken effect.
std::int64_t boundedCount(const workload::Unit& unit, const std::vector<Patch>& patches = {});
std::int64_t replicasAdded(const workload::Unit& unit, const std::vector<Patch>& patches);
/// Whether it has replicas and all are ready. A kind that does not say always is.
bool isReady(const workload::Unit& unit);
/// The count that the patches lead to, if the load stays what it was by day.
std::int64_t expectedCount(const workload::Unit& unit, const std::vector<Patch>& patches);

}  // namespace downscaler::plan
