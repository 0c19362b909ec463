#include "downscaler/plan/replicas.hpp"

#include <algorithm>

namespace downscaler::plan {
namespace {

namespace state = workload::state;
using workload::Strategy;

bool isLowered(const workload::Record* record) {
  return record != nullptr && record->hasOriginals() &&
         (record->kind->strategy == Strategy::Pause || !record->saved.isRaised());
}

/// Its target then wakes with one pod, which it did not have by day.
bool hadScaledToZero(const workload::Record* hpa) {
  if (hpa->kind->strategy != Strategy::Bounds || hpa->saved.count(state::original) != 0) return false;
  const auto applied = hpa->saved.applied();
  return applied && applied->targetReplicas == 0;
}

workload::Value valueAfter(const workload::Record& record, const workload::Path& path, workload::Value value,
                           const std::vector<Patch>& patches) {
  for (const auto& patch : patches) {
    for (const auto& change : patch.changes) {
      if (patch.object == &record && change.field == &path) value = change.to;
    }
  }
  return value;
}

/// What an autoscaler makes of a count, after the patches.
std::int64_t boundBy(const workload::Record& autoscaler, const std::vector<Patch>& patches, std::int64_t count) {
  const auto& kind = *autoscaler.kind;
  const auto valueAt = [&](std::size_t slot) {
    return valueAfter(autoscaler, kind.pathAt(slot), autoscaler.fieldAt(slot).value, patches);
  };
  const auto max = workload::integerOf(valueAt(kind.slots() - 1)).value_or(count);
  if (kind.strategy == Strategy::Pause)
    return text::parseInteger(workload::textOf(valueAt(0))).value_or(autoscaler.frozen ? count : std::min(count, max));
  return count == 0 ? 0 : std::min(std::max(count, workload::integerOf(valueAt(0)).value_or(1)), max);
}

std::int64_t boundByAutoscalers(const workload::Unit& unit, const std::vector<Patch>& patches, std::int64_t count) {
  for (const auto* autoscaler : unit.autoscalers) {
    if (!autoscaler->managedByKeda) count = boundBy(*autoscaler, patches, count);
  }
  return count;
}

/// For a kind that counts as one.
std::int64_t oneUnlessStopped(const workload::Record& record, const std::vector<Patch>& patches) {
  for (std::size_t slot = 0; slot < record.kind->slots(); ++slot) {
    if (record.kind->partAt(slot).isStoppedBy(
            valueAfter(record, record.kind->pathAt(slot), record.fieldAt(slot).value, patches)) &&
        record.kind->partAt(slot).strategy != Strategy::Count)
      return 0;
  }
  return record.stoppedByHand ? 0 : 1;
}

}  // namespace

bool isAsleep(const workload::Unit& unit) {
  return isLowered(unit.workload) || std::ranges::any_of(unit.autoscalers, isLowered);
}

workload::Note noteOn(const workload::Unit& unit) {
  for (const auto* record : unit.records()) {
    if (record->hasOriginals() && !record->note.empty()) return record->note;
  }
  return {};
}

std::optional<std::int64_t> daytimeReplicas(const workload::Unit& unit) {
  if (unit.workload != nullptr && unit.workload->kind->countsAsOne())
    return unit.workload->hasOriginals() ? 1 : oneUnlessStopped(*unit.workload, {});
  if (unit.workload == nullptr || unit.workload->kind->strategy != Strategy::Count) return std::nullopt;
  const auto savedCount = unit.workload->savedCount();
  if (savedCount == 1 && std::ranges::any_of(unit.autoscalers, hadScaledToZero)) return 0;
  if (savedCount) return savedCount;
  for (const auto* autoscaler : unit.autoscalers) {
    if (!autoscaler->hasOriginals()) continue;
    if (const auto saved = autoscaler->saved.count(state::originalTarget)) return saved;
    if (const auto applied = autoscaler->saved.applied(); applied && applied->targetReplicas)
      return applied->targetReplicas;
    const auto daytimeMin = autoscaler->kind->strategy == Strategy::Bounds ? state::original : state::originalFloor;
    if (const auto least = autoscaler->saved.count(daytimeMin)) return std::max(least, unit.workload->count());
  }
  // A manifest leaves the count to its autoscaler.
  auto count = unit.workload->count();
  if (!workload::isAbsent(unit.workload->field.value)) return count;
  for (const auto* autoscaler : unit.autoscalers) {
    const bool isHpa = autoscaler->kind->strategy == Strategy::Bounds;
    count = std::max(count, isHpa ? autoscaler->count() : workload::integerOf(autoscaler->second().value));
  }
  return count;
}

std::int64_t boundedCount(const workload::Unit& unit, const std::vector<Patch>& patches) {
  if (unit.workload != nullptr && unit.workload->kind->countsAsOne()) return oneUnlessStopped(*unit.workload, patches);
  if (unit.workload == nullptr || unit.workload->kind->strategy != Strategy::Count) return 0;
  const auto& target = *unit.workload;
  const auto count = workload::integerOf(valueAfter(target, target.kind->field, target.field.value, patches));
  return boundByAutoscalers(unit, patches, count.value_or(target.count().value_or(0)));
}

std::int64_t expectedCount(const workload::Unit& unit, const std::vector<Patch>& patches) {
  const auto count = boundedCount(unit, patches);
  // An HPA does nothing while its target is at zero.
  const auto choosesTheCount = [&](const workload::Record* autoscaler) {
    return !autoscaler->managedByKeda && (count > 0 || autoscaler->kind->strategy == Strategy::Pause);
  };
  if (std::ranges::none_of(unit.autoscalers, choosesTheCount)) return count;
  return boundByAutoscalers(unit, patches, daytimeReplicas(unit).value_or(0));
}

std::int64_t replicasAdded(const workload::Unit& unit, const std::vector<Patch>& patches) {
  return std::max<std::int64_t>(boundedCount(unit, patches) - boundedCount(unit), 0);
}

bool isReady(const workload::Unit& unit) {
  if (unit.workload == nullptr || !unit.workload->kind->reportsReady) return true;
  return unit.workload->status.readyReplicas >= std::max<std::int64_t>(boundedCount(unit), 1);
}

}  // namespace downscaler::plan
