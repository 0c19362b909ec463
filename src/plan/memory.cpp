#include "downscaler/plan/memory.hpp"

#include <algorithm>
#include <utility>

namespace downscaler::plan {
namespace {

using workload::Record;

void rememberLeaving(Memory& memory, const Record& gone) {
  if (!gone.kind->isAutoscaler()) {
    memory = {};
  } else if (const auto size = sizeOfTarget(gone, gone.saved)) {
    memory.orphaned = size;
  }
}

/// Whether nothing shows that someone else has made the field what it is. A field has no manager once it is removed,
/// or once a second daemon has released it.
bool isOurDoing(const workload::Field& before, const workload::Field& after) {
  return after.writer.manager == workload::ownManager || after.writer.manager.empty() ||
         (after.value == before.value && after.writer.manager == before.writer.manager);
}

/// Whether the change can only be our latest write, as admission left it. Its reply may be late, or never come.
bool showsAlteration(const Attempt& attempt, const Record& before, const Record& after) {
  if (!isOurDoing(before.field, after.field) ||
      !std::ranges::equal(before.otherFields, after.otherFields, isOurDoing) || after.saved.hasOriginals())
    return false;
  const auto holds = [&](const Attempt::Snapshot& snapshot) { return after.values() == snapshot.values; };
  if (attempt.before.values == attempt.wanted.values)
    return attempt.wanted.saved.hasOriginals() && holds(attempt.wanted) && after.podTemplate == before.podTemplate;
  if (holds(attempt.before) == holds(attempt.wanted)) return false;
  return attempt.wanted.saved.hasOriginals() ? holds(attempt.wanted) : holds(attempt.before);
}

/// Someone has written new saved state over what admission left, which as a rule ends our part. But a second daemon
/// may have paused a ScaledObject before we had raised its target again, and so have saved a count of 0.
void rememberNewState(std::optional<Memory::Altered>& altered, const Record& after) {
  const auto count = altered->saved.count(workload::state::originalTarget);
  altered.reset();
  if (count.value_or(0) == 0 || after.saved.count(workload::state::originalTarget) != 0) return;
  auto saved = after.saved;
  saved.setCount(workload::state::originalTarget, count);
  altered =
      Memory::Altered{{after.key, std::move(saved)}, Effect::ValueChanged, Purpose::Wake, Attempt::Snapshot::of(after)};
}

void rememberAdmission(Memory& memory, const Record& before, const Record& after) {
  if (Attempt::Snapshot::of(before) == Attempt::Snapshot::of(after)) {
    // That is how a write of other annotations looks when it has landed as asked.
    auto& attempt = memory.attempt;
    if (attempt && attempt->object == after.key && attempt->before == attempt->wanted) attempt.reset();
    return;
  }
  auto& altered = memory.altered;
  if (altered && altered->object == after.key && after.saved != before.saved && after.saved != altered->left.saved)
    rememberNewState(altered, after);
  if (auto& rewound = memory.rewound;
      rewound && rewound->object == after.key && Attempt::Snapshot::of(after) == rewound->left)
    altered = std::exchange(rewound, std::nullopt);
  if (!memory.attempt || memory.attempt->object != after.key) return;
  // What the write left has been dealt with, so this is another write.
  const bool isOver = !altered && !before.saved.hasOriginals() && before.values() == after.values() &&
                      Attempt::Snapshot::of(before) != memory.attempt->before;
  if (!isOver && showsAlteration(*memory.attempt, before, after))
    return rememberAlteration(memory, *memory.attempt, after);
  // A patch that tests values, and not the version, may still land once they are back.
  if (Attempt::Snapshot::of(after) != memory.attempt->before) memory.attempt.reset();
}

}  // namespace

std::optional<Memory::Orphaned> sizeOfTarget(const Record& autoscaler, const workload::SavedState& saved) {
  namespace state = workload::state;
  const auto applied = saved.applied();
  if (!applied) return std::nullopt;
  const bool isHpa = autoscaler.kind->strategy == workload::Strategy::Bounds;
  auto count = isHpa ? saved.count(state::original)
                     : std::max(saved.count(state::originalTarget), saved.count(state::originalFloor));
  if (applied->targetReplicas && autoscaler.targetName == applied->target) count = applied->targetReplicas;
  if (!count) return std::nullopt;
  return Memory::Orphaned{.count = *count, .mayBeAtZero = !isHpa};
}

bool isAutoscalersDoing(const workload::Writer& writer) {
  const auto manager = writer.manager.view();
  if (manager.empty() || manager == workload::ownManager || manager.starts_with("keda")) return true;
  return writer.route == workload::Route::Scale && !manager.starts_with("kubectl");
}

bool rememberVanished(Memory& memory, const Record& record, const workload::SavedState& saved) {
  const auto applied = saved.applied();
  const bool isEarlier = record.revivedState && record.savedCount() != saved.count(workload::state::original);
  if (!applied || (record.saved.hasOriginals() && !isEarlier) || memory.altered) return false;
  bool isLowered = false;
  for (std::size_t slot = 0; slot < record.kind->slots(); ++slot) {
    const auto& [value, writer] = record.fieldAt(slot);
    if (value != applied->values.at(slot)) return false;
    // A field that we left as it was has its owner's manager, and one that we have disowned has none.
    isLowered = isLowered || (isAutoscalersDoing(writer) && !(writer.manager.empty() && workload::isAbsent(value)));
  }
  if (!isLowered) return false;
  if (!record.kind->isAutoscaler()) {
    if (record.kind->strategy == workload::Strategy::Count && saved.count(workload::state::original) == record.count())
      return false;
    memory.undone = saved;
  } else {
    memory.altered =
        Memory::Altered{{record.key, saved}, Effect::ValueChanged, Purpose::Wake, Attempt::Snapshot::of(record)};
  }
  return true;
}

void rememberAlteration(Memory& memory, const Attempt& attempt, const Record& result) {
  const auto effect = attempt.effectOn(result);
  auto saved = attempt.wanted.saved.hasOriginals() ? attempt.wanted.saved : attempt.before.saved;
  if (effect == Effect::AsAsked || !saved.hasOriginals()) return;
  auto applied = saved.applied().value_or(workload::Applied{});
  applied.values = result.values();
  applied.overruled = effect == Effect::ValueChanged && attempt.purpose == Purpose::Wake;
  saved.setApplied(applied);
  memory.altered =
      Memory::Altered{{result.key, std::move(saved)}, effect, attempt.purpose, Attempt::Snapshot::of(result)};
}

void forgetAttempt(Memory& memory, const Record* object) {
  memory.attempt.reset();
  auto altered = std::exchange(memory.altered, std::nullopt);
  if (!altered || object == nullptr) return;
  // Then someone else has removed the saved state.
  auto applied = altered->saved.applied().value_or(workload::Applied{});
  applied.overruled = false;
  altered->saved.setApplied(applied);
  rememberVanished(memory, *object, altered->saved);
}

void rewind(Memory& memory) {
  memory.undone.reset();
  memory.erased.reset();
  if (memory.altered) memory.rewound = std::exchange(memory.altered, std::nullopt);
}

void remember(Memory& memory, const Record& before, const Record* after) {
  if (before.managedByKeda) return;
  if (after == nullptr || after->uid != before.uid) return rememberLeaving(memory, before);
  const bool mayBeOurWrite = memory.attempt && memory.attempt->object == after->key;
  rememberAdmission(memory, before, *after);
  const bool sameValues = after->values() == before.values();
  if (!sameValues && !before.kind->isAutoscaler()) {
    memory.sizeBeforePause.reset();
    // Another daemon has woken it, and a list has skipped the steps in between.
    if (isOurDoing(before.field, after->field)) memory.undone.reset();
  }
  if (after->saved == before.saved) return;
  if (const auto size = before.saved.count(workload::state::originalTarget); size && after->saved.empty())
    memory.sizeBeforePause = size;

  const bool sameTemplate = after->podTemplate == before.podTemplate;
  // An undo swaps the annotations along with the template and never touches the count. A downscaler's write
  // that reaches us together with a deployment, as after a relist, fails one of these tests.
  if (!sameTemplate && sameValues && (after->saved.empty() || after->othersOwnSavedState)) {
    if (!memory.undone) memory.undone = before.saved;
    return;
  }

  if (!before.kind->isAutoscaler()) {
    memory.undone.reset();
    memory.orphaned.reset();
  }
  if (memory.erased && memory.erased->object == before.key) memory.erased.reset();
  // Someone has removed the annotations by hand.
  if (sameValues && !mayBeOurWrite && !before.kind->isAutoscaler() && rememberVanished(memory, *after, before.saved))
    return;
  const auto& writer = after->fieldAt(before.values().firstDifference(after->values())).writer;
  const bool byOthers = writer.route == workload::Route::Object && writer.manager != workload::ownManager;
  if (sameTemplate && !sameValues && byOthers && after->saved.empty() && before.saved.applied()) {
    memory.erased = {.object = before.key, .saved = before.saved};
  }
}

}  // namespace downscaler::plan
