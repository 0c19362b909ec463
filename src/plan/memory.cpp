#include "downscaler/plan/decision.hpp"

namespace downscaler::plan {
namespace {

using workload::Record;

void rememberLeaving(Memory& memory, const Record& gone) {
  if (!gone.kind->isAutoscaler()) {
    memory = {};
  } else if (const auto applied = gone.saved.applied(); applied && gone.kind->strategy == workload::Strategy::Bounds) {
    const bool knowsCount = applied->targetReplicas && gone.targetName == applied->target;
    memory.orphanedCount = knowsCount ? applied->targetReplicas : gone.saved.count(workload::state::original);
  }
}

}  // namespace

void remember(Memory& memory, const Record& before, const Record* after) {
  if (before.managedByKeda) return;
  if (after == nullptr || after->uid != before.uid) return rememberLeaving(memory, before);
  if (after->saved == before.saved) return;

  const bool sameValues = after->field.value == before.field.value && after->second.value == before.second.value;
  const bool sameTemplate = after->podTemplate == before.podTemplate;
  // An undo swaps the annotations along with the template and never touches the count. A downscaler's write
  // that reaches us together with a deployment, as after a relist, fails one of these tests.
  if (!sameTemplate && sameValues && (after->saved.empty() || after->othersOwnSavedState)) {
    if (!memory.undone) memory.undone = before.saved;
    return;
  }

  if (!before.kind->isAutoscaler()) {
    memory.undone.reset();
    memory.orphanedCount.reset();
  }
  if (memory.erased && memory.erased->object == before.key) memory.erased.reset();
  const auto& writer = (after->field.value != before.field.value ? after->field : after->second).writer;
  const bool byOthers = writer.route == workload::Route::Object && writer.manager != workload::ownManager;
  if (sameTemplate && !sameValues && byOthers && after->saved.empty() && before.saved.applied()) {
    memory.erased = {.object = before.key, .saved = before.saved};
  }
}

}  // namespace downscaler::plan
