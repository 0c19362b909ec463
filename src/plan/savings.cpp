#include "downscaler/plan/savings.hpp"

#include <algorithm>

namespace downscaler::plan {
namespace {

namespace state = workload::state;
using workload::Strategy;

bool hasOriginals(const workload::Record* record) {
  return record != nullptr && !record->managedByKeda && record->saved.hasOriginals();
}

}  // namespace

bool isAsleep(const workload::Unit& unit) {
  return hasOriginals(unit.workload) || std::ranges::any_of(unit.autoscalers, hasOriginals);
}

std::optional<std::int64_t> daytimeReplicas(const workload::Unit& unit) {
  if (unit.workload == nullptr || unit.workload->kind->strategy != Strategy::Count) return std::nullopt;
  if (const auto saved = unit.workload->saved.count(state::original)) return saved;
  for (const auto* autoscaler : unit.autoscalers) {
    if (!hasOriginals(autoscaler)) continue;
    if (const auto saved = autoscaler->saved.count(state::originalTarget)) return saved;
    if (const auto applied = autoscaler->saved.applied(); applied && applied->targetReplicas)
      return applied->targetReplicas;
    if (autoscaler->kind->strategy == Strategy::Bounds)
      return std::max(autoscaler->saved.count(state::original), unit.workload->count());
  }
  return unit.workload->count();
}

std::int64_t replicasFreed(const workload::Unit& unit, const std::vector<Patch>& patches) {
  const auto daytime = daytimeReplicas(unit);
  if (!daytime) return 0;
  auto replicas = unit.workload->count().value_or(0);
  for (const auto& patch : patches) {
    const auto& kind = *patch.object->kind;
    for (const auto& change : patch.changes) {
      // An HPA's max and KEDA's pause bind the count; a lowered floor only may.
      const bool binds = change.field == (kind.strategy == Strategy::Bounds ? &kind.secondField : &kind.field);
      const auto value = text::parseInteger(workload::textOf(change.to));
      if (binds && value) replicas = kind.strategy == Strategy::Bounds ? std::min(replicas, *value) : *value;
    }
  }
  return std::max<std::int64_t>(*daytime - replicas, 0);
}

}  // namespace downscaler::plan
