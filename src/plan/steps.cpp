#include "steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advice.hpp"
#include "companions.hpp"
#include "hazards.hpp"

namespace downscaler::plan {
namespace {

namespace state = workload::state;
using workload::Strategy;

bool isHpa(const ObjectAccess& object) { return object.record().kind->strategy == Strategy::Bounds; }

}  // namespace

Steps::Steps(const Assessment& assessment, const DesiredState& desired, Decision& decision)
    : assessment_(assessment),
      policy_(*assessment.policy),
      desired_(desired),
      workload_(desired.workload),
      decision_(decision),
      memory_(decision.memory),
      policyPrint_(policy_.fingerprint + (desired.peak() ? 1 : 0)) {
  const bool insisting =
      desired.is<outcome::Down>() || desired.peak() || desired.waitsForUnreadObjects() || desired.is<outcome::Paused>();
  if (!insisting) memory_.erased.reset();
  if (!insisting) memory_.seenPaused = false;
  auto& standDown = memory_.standDown;
  if (!insisting ||
      (standDown && (standDown->policy != policyPrint_ || standDown->autoscalers != desired.autoscalers.size())))
    standDown.reset();
  // Each further try would restart its pods, to the same end.
  const auto& altered = memory_.altered;
  if (insisting && altered && (altered->effect == Effect::StateDropped || altered->purpose == Purpose::Sleep))
    memory_.standDown = {admissionWarning(*altered), policyPrint_, desired_.autoscalers.size()};
}

void Steps::take() {
  if (memory_.altered && memory_.altered->effect == Effect::StateDropped) {
    restore();
    standDown(decision_.patches.size());
  } else if (desired_.action() == Action::Lower) {
    lower();
  } else if (desired_.action() == Action::Raise) {
    raise();
  } else if (desired_.action() == Action::Restore) {
    restore();
  } else if (desired_.action() == Action::RestoreOnlyExcluded) {
    restoreOnlyExcluded();
  }
  repairAltered();
  tidy();
}

void Steps::repairAltered() {
  if (!memory_.altered) return;
  const auto* record = assessment_.unit->inventory->find(memory_.altered->object);
  // Where this decision leaves the object alone, its saved state must not stay in our memory only.
  const bool leftAlone =
      memory_.standDown || desired_.action() == Action::None || desired_.action() == Action::RestoreOnlyExcluded;
  if (record != nullptr && memory_.altered->effect == Effect::ValueChanged && !hasPatchFor(*record) && leftAlone)
    commit(Draft(*record, memory_.altered->saved), Purpose::Wake);
  auto& patches = decision_.patches;
  const auto repair = std::ranges::find(patches, record, &Patch::object);
  if (repair == patches.end()) return memory_.altered.reset();
  // We remember one alteration, and admission may alter the other writes too.
  if (repair->changes.empty() && repair->purpose == Purpose::Sleep) std::rotate(patches.begin(), repair, repair + 1);
}

Draft Steps::draftOf(const ObjectAccess& object) const {
  const auto& record = object.record();
  if (memory_.altered && memory_.altered->object == record.key) return {record, memory_.altered->saved};
  if (memory_.erased && memory_.erased->object == record.key) return {record, memory_.erased->saved};
  if (!isWorkload(object)) return {record, record.saved};
  auto saved = memory_.undone.value_or(record.saved);
  if (const auto& orphaned = memory_.orphaned; orphaned && desired_.autoscalers.empty() && !saved.hasOriginals() &&
                                               orphaned->count > record.count() &&
                                               (record.count() > 0 || orphaned->mayBeAtZero))
    saved.setCount(state::original, orphaned->count);
  forgetNodePorts(saved, *record.kind, memory_.takenPorts);
  return {record, std::move(saved)};
}

bool Steps::keepsMax(const ObjectAccess& hpa) const {
  return policy_.keepMaxReplicas ||
         (!policy_.maxReplicas && (hpa.record().included || !desired_.workloadAllows(Access::Manage)));
}

Limits Steps::limitsFor(const ObjectAccess& hpa) const {
  const auto min = std::max<std::int64_t>(policy_.replicas.number, 1);
  if (keepsMax(hpa)) return {.min = min};
  return {.min = min, .max = std::max(policy_.maxReplicas.value_or(min), min)};
}

bool Steps::hasPatchFor(const workload::Record& record) const {
  return std::ranges::find(decision_.patches, &record, &Patch::object) != decision_.patches.end();
}

void Steps::commit(const Draft& draft, Purpose purpose) {
  const auto* target = assessment_.unit->workload;
  // A release applies all its objects, so a deploy of any of them may have undone our change.
  const auto circumstances = policyPrint_ + assessment_.unit->inventory->deployPrintOf(assessment_.unit->key.ns);
  auto outcome =
      draft.finish(purpose, target != nullptr ? target->podTemplate : 0, circumstances, assessment_.config->filters);
  if (outcome.patch) decision_.patches.push_back(std::move(*outcome.patch));
  if (outcome.fightingManager) {
    memory_.standDown = {fightWarning(draft.record(), *outcome.fightingManager), policyPrint_,
                         desired_.autoscalers.size()};
  }
}

void Steps::refuse(const workload::Record& record, Notice why) {
  why.message.insert(0, desired_.peak() ? "not raised for its peak: " : "not put down: ");
  decision_.refuse({why, record.key}, ", but " + why.message);
}

void Steps::restoreWhere(bool excludedOnly) {
  const auto due = [&](const ObjectAccess& object) {
    return object.allows(Access::Restore) && !(excludedOnly && object.allows(Access::Manage));
  };
  std::optional<Bounds> bounds;
  if (desired_.autoscalers.size() == 1 && isHpa(desired_.autoscalers.front())) {
    bounds = daytimeBounds(draftOf(desired_.autoscalers.front()), limitsFor(desired_.autoscalers.front()));
  }
  const auto wakeWorkload = [&] {
    if (!workload_ || !due(*workload_)) return;
    auto draft = draftOf(*workload_);
    restoreWorkload(draft, policy_.replicas, bounds);
    commit(draft, Purpose::Wake);
  };

  // A lowered max would cut the restored count, so the HPA goes first. But a min of 0 goes back last.
  const bool workloadFirst = bounds && bounds->min == 0;
  if (workloadFirst) wakeWorkload();
  for (const auto& autoscaler : desired_.autoscalers) {
    if (!due(autoscaler) || (autoscaler.record().saved.empty() && draftOf(autoscaler).before().empty())) continue;
    if (isHpa(autoscaler)) {
      auto draft = draftOf(autoscaler);
      restoreBounds(draft, limitsFor(autoscaler));
      commit(draft, Purpose::Wake);
    } else {
      restoreKeda(autoscaler);
    }
  }
  if (!workloadFirst) wakeWorkload();
}

// KEDA leaves a target at zero, and under someone's freeze it leaves it wherever it is.
bool Steps::mayStayDownUnderKeda(const workload::Record& scaledObject) const {
  const bool resumesItself = !scaledObject.frozen && text::parseInteger(workload::textOf(scaledObject.field.value)) > 0;
  if (resumesItself) return false;
  if (!workload_) return assessment_.unit->unread.lacksObjects;
  return !workload_->record().saved.hasOriginals() && workload_->member().limit != Access::None;
}

void Steps::restoreKeda(const ObjectAccess& scaledObject) {
  const auto& record = scaledObject.record();
  const auto* target = assessment_.unit->workload;
  auto draft = draftOf(scaledObject);
  const bool staysPaused = resumeScaledObject(draft, policy_.replicas.number);
  const auto count = draft.before().count(state::originalTarget).value_or(0);
  if (staysPaused || count == 0 || !mayStayDownUnderKeda(record)) {
    draft.saved() = {};
    return commit(draft, Purpose::Wake);
  }
  if (target == nullptr) return commit(draft, Purpose::Wake);

  const bool lifted = workload::isAbsent(record.field.value);
  const bool stuck = target->count() && target->count() < (record.frozen ? count : 1);
  // The count stays saved until the pause is lifted and the target is then seen to run.
  const bool seenRunning = lifted && !stuck;
  if (seenRunning) draft.saved() = {};

  // Once the pause is lifted the target goes first, since admission may never let our notes be written.
  if (!lifted) commit(draft, Purpose::Wake);
  if (stuck) {
    Draft wake(*target, target->saved);
    wake.set(Slot::First, count);
    commit(wake, Purpose::Wake);
  }
  if (lifted) commit(draft, Purpose::Wake);
  if (!seenRunning) return;

  // Our view of the target may lag, so the count is given up only after a fresh read. If admission has dropped it
  // from the object, there is no write for that read to go with.
  if (!hasPatchFor(record) && memory_.altered && memory_.altered->object == record.key)
    decision_.patches.push_back({.object = &record, .purpose = Purpose::Verify, .saved = record.saved});
  if (hasPatchFor(record)) decision_.patches.back().recheck = target;
}

std::optional<Notice> Steps::obstacle() const {
  const auto& autoscalers = desired_.autoscalers;
  if (autoscalers.size() > 1) {
    return Notice{Code::TwoAutoscalers,
                  fmt::format("both {} and {} scale it", autoscalers[0].record().key.describe(),
                              autoscalers[1].record().key.describe()),
                  "remove one"};
  }
  if (assessment_.kedaHpa && (autoscalers.empty() || isHpa(autoscalers.front()))) {
    return Notice{Code::MissingScaledObject, "KEDA scales it, and its ScaledObject was not found",
                  "let the downscaler list, watch and patch scaledobjects.keda.sh"};
  }
  if (auto why = hazardOf(*assessment_.unit, policy_, desired_.peak())) return why;
  if (autoscalers.empty()) return std::nullopt;
  const auto& autoscaler = autoscalers.front();
  if (desired_.peak() && !isHpa(autoscaler))
    return Notice{Code::PeakUnderKeda, "KEDA scales it", "give its ScaledObject a cron trigger instead"};
  if (autoscaler.allows(Access::Manage)) return std::nullopt;
  if (isHpa(autoscaler) && !desired_.peak() && policy_.replicas.number == 0 &&
      daytimeBounds(draftOf(autoscaler), {}).min > 0)
    return std::nullopt;
  return Notice{Code::ExcludedAutoscaler,
                fmt::format("{} would scale it back and is excluded ({})", autoscaler.record().key.describe(),
                            autoscaler.reason()),
                "include both, or exclude both"};
}

void Steps::lower() {
  restoreOnlyExcluded();
  const auto restored = decision_.patches.size();
  if (const auto why = obstacle()) {
    refuse(assessment_.unit->subject(), *why);
  } else if (desired_.autoscalers.empty() || !desired_.autoscalers.front().allows(Access::Manage)) {
    if (desired_.workloadAllows(Access::Manage)) lowerAlone(*workload_);
  } else if (const auto& autoscaler = desired_.autoscalers.front(); !isHpa(autoscaler)) {
    lowerThroughKeda(autoscaler);
  } else if (policy_.replicas.number == 0 && desired_.workloadAllows(Access::Manage)) {
    lowerToZeroUnder(autoscaler, *workload_);
  } else {
    lowerThrough(autoscaler);
  }
  standDown(restored);
}

void Steps::raise() {
  if (const auto why = obstacle()) {
    refuse(assessment_.unit->subject(), *why);
    return restore();
  }
  if (desired_.autoscalers.empty()) {
    if (!workload_) return;
    auto draft = draftOf(*workload_);
    raiseWorkload(draft, policy_.replicas, policy_.peakReplicas);
    commit(draft, draft.saved().hasOriginals() ? Purpose::Peak : Purpose::Wake);
  } else {
    const auto& hpa = desired_.autoscalers.front();
    auto bounds = draftOf(hpa);
    const auto raised = raiseBounds(bounds, limitsFor(hpa), policy_.peakReplicas);
    if (workload_) bounds.noteTarget(workload_->record());
    commit(bounds, bounds.saved().hasOriginals() ? Purpose::Peak : Purpose::Wake);
    if (desired_.workloadAllows(Access::Restore)) {
      auto draft = draftOf(*workload_);
      restoreWorkload(draft, policy_.replicas, raised);
      commit(draft, Purpose::Wake);
    }
  }
  standDown(0);
}

void Steps::standDownWith(Warning warning) {
  memory_.standDown = {std::move(warning), policyPrint_, desired_.autoscalers.size()};
  standDown(0);
}

void Steps::standDown(std::size_t firstPatch) {
  if (!memory_.standDown) return;
  decision_.patches.resize(firstPatch);
  const auto& warning = memory_.standDown->warning;
  if (decision_.obstacle && decision_.obstacle->message == warning.message) return;
  decision_.refuse(
      warning, warning.code == Code::Fight ? "; standing down from a fight" : "; admission changes the daemon's patch");
}

void Steps::lowerAlone(const ObjectAccess& target) {
  auto draft = draftOf(target);
  if (const auto why = lowerWorkload(draft, policy_.replicas)) refuse(draft.record(), *why);
  commit(draft, Purpose::Sleep);
}

void Steps::lowerToZeroUnder(const ObjectAccess& hpa, const ObjectAccess& target) {
  auto bounds = draftOf(hpa);
  const bool scalesToZero = daytimeBounds(bounds, {}).min == 0;
  // From Kubernetes 1.36 an HPA that chose zero stays active, and would start a pod to meet a higher min.
  const bool staysActive = hpa.record().scaledToZero;
  if (!staysActive) parkBounds(bounds);
  auto draft = draftOf(target);
  if (const auto why = lowerWorkload(draft, policy_.replicas)) return refuse(draft.record(), *why);
  if (!draft.before().hasOriginals()) {
    const auto& applied = bounds.applied();
    const auto& kind = *draft.record().kind;
    // An HPA that chose zero would have woken it; ours is a zero that only we can undo.
    if (scalesToZero && !staysActive && draft.record().count() == 0) {
      bounds.noteTarget(draft.record());
      draft.saved().setOriginalOf(kind, 0, "1");
    }
    // After a peak, or where T was above 0 earlier tonight, the present count is not the day's.
    const std::optional<std::int64_t> above = bounds.before().isRaised() ? 0 : draft.record().count();
    if (applied && applied->target == draft.record().key.name && applied->targetReplicas > above &&
        draft.record().count() > 0) {
      draft.saved().setOriginalOf(kind, 0, std::to_string(*applied->targetReplicas));
    }
  }
  // Raising a min of 0 must come first; giving back lowered bounds must come last, or the HPA would scale up.
  const bool boundsFirst = hpa.record().count() == 0 && !hpa.record().saved.get(state::originalMax);
  if (boundsFirst) commit(bounds, Purpose::Sleep);
  commit(draft, Purpose::Sleep);
  if (!boundsFirst) commit(bounds, Purpose::Sleep);
}

void Steps::lowerThrough(const ObjectAccess& hpa) {
  const auto limits = limitsFor(hpa);
  auto bounds = draftOf(hpa);
  lowerBounds(bounds, limits);
  if (workload_) bounds.noteTarget(workload_->record());
  commit(bounds, Purpose::Sleep);
  decision_.reason += describeCap(policy_, limits.max, hpa.record().included);

  // An HPA does nothing while its target is at the zero that we, or a peer, left it at.
  if (!desired_.workloadAllows(Access::Manage)) return;
  auto draft = draftOf(*workload_);
  const auto count = replicasOf(draft, policy_.replicas.number);
  if (!count || count->current != 0 || !count->asSet()) return;
  draft.setCount(Slot::First, *count, count->atDowntime());
  commit(draft, Purpose::Sleep);
}

void Steps::lowerThroughKeda(const ObjectAccess& scaledObject) {
  const auto replicas = policy_.replicas.number;
  auto draft = draftOf(scaledObject);
  if (policy_.keepMaxReplicas || policy_.maxReplicas > replicas) {
    lowerScaledObject(draft, replicas, policy_.maxReplicas);
    if (workload_ && policy_.maxReplicas) draft.noteTarget(workload_->record());
  } else {
    const auto count = workload_ ? replicasOf(draftOf(*workload_), replicas) : std::nullopt;
    auto byDay = count ? std::optional(count->daytime()) : std::nullopt;
    // After a very short day, the target still has the last night's count.
    if (byDay && *byDay <= replicas) byDay = std::max(byDay, memory_.sizeBeforePause);
    if (const auto why = pauseScaledObject(draft, replicas, byDay)) refuse(draft.record(), *why);
  }
  commit(draft, Purpose::Sleep);
  // So low a count may be a stale view of the last night, and the target's own version does not guard this patch.
  const auto saved = draft.saved().count(state::originalTarget);
  const bool savesNightCount = saved && *saved <= replicas && !draft.before().get(state::originalTarget);
  if (savesNightCount && hasPatchFor(scaledObject.record()))
    decision_.patches.back().recheck = assessment_.unit->workload;
  if (!hasPatchFor(scaledObject.record())) lowerUnderPause(scaledObject.record());
}

// KEDA scales a paused target once, and leaves whatever is written afterwards.
void Steps::lowerUnderPause(const workload::Record& scaledObject) {
  const auto level = text::parseInteger(workload::textOf(scaledObject.field.value));
  if (!level || !scaledObject.saved.get(state::original) || !workload_ || workload_->access != Access::Manage) return;
  const bool isAbove = workload_->record().count() > level;
  // An older KEDA does not report the pause.
  if (!isAbove && !scaledObject.pausedByKeda) memory_.seenPaused = true;
  if (!isAbove || assessment_.kedaHpa || !(scaledObject.pausedByKeda || memory_.seenPaused)) return;
  auto draft = draftOf(*workload_);
  if (!workload_->member().writable) {
    draft.set(Slot::First, *level);
    return commit(draft, Purpose::Sleep);
  }
  // With its size by day, the usual rules tell a new size from a passing one, and count the reverts.
  auto saved = draft.before();
  // After a very short day, the count that the pause has saved may be the last night's.
  if (const auto byDay = scaledObject.saved.count(state::originalTarget); !saved.hasOriginals() && byDay > level)
    saved.setCount(state::original, byDay);
  Draft known(workload_->record(), std::move(saved));
  lowerWorkload(known, {.number = *level});
  // The status may be about someone else's pause by day, and then KEDA has yet to act.
  const bool pausedByDay = scaledObject.frozen || scaledObject.saved.get(state::original) != "-1";
  // After a very short day, KEDA's status may still show the last pause. Our own wake is no revert.
  const bool wokenByUs = workload_->record().field.writer.manager == workload::ownManager;
  if ((pausedByDay || wokenByUs) && !draft.before().hasOriginals()) known.countNoRevert();
  commit(known, Purpose::Sleep);
}

void Steps::restoreUnpaired() {
  for (const auto& member : assessment_.unpaired) {
    if (!member.writable || member.limit == Access::None) continue;
    Draft draft(*member.record, member.record->saved);
    if (member.record->kind->strategy == Strategy::Bounds) {
      restoreBounds(draft, {});
    } else {
      resumeScaledObject(draft, policy_.replicas.number);
    }
    draft.saved() = {};
    commit(draft, Purpose::Wake);
  }
}

void Steps::keepItsSize(const ObjectAccess& target) {
  auto draft = draftOf(target);
  if (target.allows(Access::Restore)) return commit(draft, Purpose::Wake);
  // Its kind slept only through its autoscaler, so no morning will come for it.
  if (!memory_.orphaned || target.access == Access::None || !target.record().saved.empty()) return;
  restoreWorkload(draft, policy_.replicas, std::nullopt);
  commit(draft, Purpose::Wake);
}

void Steps::tidy() {
  if (workload_ && (memory_.undone || memory_.orphaned) && !hasPatchFor(workload_->record())) keepItsSize(*workload_);
  if (!workload_ || !hasPatchFor(workload_->record())) {
    memory_.undone.reset();
    memory_.orphaned.reset();
    memory_.takenPorts.clear();
  }
  if (assessment_.kedaHpa || desired_.autoscalers.empty()) memory_.sizeBeforePause.reset();
  for (const auto port : memory_.takenPorts) {
    decision_.warnings.push_back(
        {{Code::PortTaken, fmt::format("its node port {} was taken overnight, so it wakes with another", port),
          "update what relies on that port, or free it and set it again"},
         workload_->record().key});
  }
  if (desired_.action() != Action::None) restoreUnpaired();
  desired_.forEachObject([&](const ObjectAccess& object) {
    const bool wroteTarget = isWorkload(object) && !desired_.autoscalers.empty() && object.access != Access::None;
    if ((object.allows(Access::Restore) || wroteTarget) && object.record().conflictingEntry &&
        !hasPatchFor(object.record())) {
      decision_.patches.push_back({.object = &object.record(), .purpose = Purpose::Disown});
    }
  });
}

}  // namespace downscaler::plan
