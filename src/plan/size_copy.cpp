#include "downscaler/plan/size_copy.hpp"

#include <algorithm>

namespace downscaler::plan {
namespace {

/// Without what differs from one workload to the next, so that many share one copy.
std::optional<workload::SavedState> essenceOf(workload::SavedState saved) {
  const auto applied = saved.applied();
  if (!applied) return std::nullopt;
  saved.set(workload::state::waitingSince, std::nullopt);
  saved.setApplied({.values = applied->values,
                    .targetReplicas = applied->targetReplicas,
                    .by = applied->by,
                    .listed = applied->listed});
  return saved;
}

bool recoverOrphan(Memory& memory, const workload::Unit& unit, const Memory::Orphaned& orphaned) {
  const auto& target = *unit.workload;
  if (target.hasOriginals() || !isAutoscalersDoing(target.field.writer) || orphaned.count <= target.count())
    return false;
  if (std::ranges::all_of(unit.autoscalers, &workload::Record::managedByKeda)) {
    memory.orphaned = orphaned;
    return true;
  }
  // The earlier daemon has lifted a pause, and ended before the target was up.
  const auto& autoscaler = *unit.autoscalers.front();
  if (!orphaned.mayBeAtZero || unit.autoscalers.size() > 1 || !autoscaler.saved.empty() ||
      !workload::isAbsent(autoscaler.field.value))
    return false;
  memory.sizeBeforePause = orphaned.count;
  return true;
}

}  // namespace

std::vector<SizeCopy> sizeCopiesOf(const workload::Unit& unit, const Decision& decision) {
  std::vector<SizeCopy> copies;
  const auto add = [&](const workload::Record& record, workload::SavedState saved,
                       std::optional<Memory::Orphaned> size) {
    SizeCopy copy{record.key.type, record.uid.data(), std::move(saved), size};
    if (std::ranges::count(copies, copy) == 0) copies.push_back(std::move(copy));
  };
  const auto addState = [&](const workload::Record& record, const workload::SavedState& saved) {
    auto essence = record.managedByKeda ? std::nullopt : essenceOf(saved);
    if (!essence) return;
    add(record, std::move(*essence), std::nullopt);
    if (!record.kind->isAutoscaler() || unit.workload == nullptr) return;
    if (const auto size = sizeOfTarget(record, saved)) add(*unit.workload, {}, size);
  };
  const auto& memory = decision.memory;
  for (const auto* record : unit.records()) {
    addState(*record, record->saved);
    if (memory.altered && memory.altered->object == record->key) addState(*record, memory.altered->saved);
    if (memory.erased && memory.erased->object == record->key) addState(*record, memory.erased->saved);
  }
  for (const auto* patches : {&decision.patches, &decision.afterTheWait}) {
    for (const auto& patch : *patches) addState(*patch.object, patch.saved);
  }
  if (unit.workload != nullptr && memory.undone) addState(*unit.workload, *memory.undone);
  if (unit.workload != nullptr && memory.orphaned) add(*unit.workload, {}, memory.orphaned);
  return copies;
}

bool recoverSize(Memory& memory, const workload::Unit& unit, const SizeCopy& copy) {
  for (const auto* record : unit.records()) {
    if (copy.uid != record->uid.data()) continue;
    if (copy.orphaned) return record == unit.workload && recoverOrphan(memory, unit, *copy.orphaned);
    auto saved = copy.saved;
    auto applied = saved.applied();
    if (!applied || saved.unreadableKey(*record->kind)) return false;
    applied->target = record->targetName.str();
    saved.setApplied(*applied);
    return rememberVanished(memory, *record, saved);
  }
  return false;
}

}  // namespace downscaler::plan
