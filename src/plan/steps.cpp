#include "steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advice.hpp"

namespace downscaler::plan {
namespace {

namespace state = workload::state;
using workload::Strategy;

bool isHpa(const Permit& permit) { return permit.record().kind->strategy == Strategy::Bounds; }

}  // namespace

Steps::Steps(const Assessment& assessment, const Stance& stance, Decision& decision)
    : assessment_(assessment),
      policy_(assessment.policy),
      stance_(stance),
      workload_(stance.workload),
      decision_(decision),
      memory_(decision.memory),
      policyPrint_(policy_.fingerprint() + (stance.peak ? 1 : 0)) {
  const bool insisting = stance.state == State::Down || stance.peak;
  if (!insisting) memory_.erased.reset();
  if (!insisting || (memory_.standDown && memory_.standDown->policy != policyPrint_)) memory_.standDown.reset();
}

Draft Steps::draftOf(const Permit& permit) const {
  const auto& record = permit.record();
  if (memory_.erased && memory_.erased->object == record.key) return {record, memory_.erased->saved};
  if (&permit != &workload_) return {record, record.saved};
  auto saved = memory_.undone.value_or(record.saved);
  const bool orphaned = stance_.autoscalers.empty() && !saved.hasOriginals() && record.count() > 0;
  if (orphaned && memory_.orphanedCount > record.count()) saved.setCount(state::original, memory_.orphanedCount);
  return {record, std::move(saved)};
}

bool Steps::keepsMax(const Permit& hpa) const {
  return policy_.keepMaxReplicas ||
         (!policy_.maxReplicas && (hpa.record().included || !workload_.allows(Access::Manage)));
}

Limits Steps::limitsFor(const Permit& hpa) const {
  const auto min = std::max<std::int64_t>(policy_.replicas.number, 1);
  if (keepsMax(hpa)) return {.min = min};
  return {.min = min, .max = std::max(policy_.maxReplicas.value_or(min), min)};
}

bool Steps::hasPatchFor(const workload::Record& record) const {
  return std::ranges::find(decision_.patches, &record, &Patch::object) != decision_.patches.end();
}

void Steps::commit(const Draft& draft, Purpose purpose) {
  const auto* target = assessment_.unit->workload;
  auto outcome = draft.finish(purpose, target != nullptr ? target->podTemplate : 0, policyPrint_);
  if (outcome.patch) decision_.patches.push_back(std::move(*outcome.patch));
  if (outcome.fightingManager) {
    memory_.standDown = {.warning = fightWarning(draft.record(), *outcome.fightingManager), .policy = policyPrint_};
  }
}

void Steps::refuse(const workload::Record& record, const std::string& why) {
  decision_.warnings.push_back({.concern = Concern::Refusal,
                                .object = record.key,
                                .message = (stance_.peak ? "not raised for its peak: " : "not put down: ") + why});
}

void Steps::restore() { restoreWhere(false); }
void Steps::hold() { restoreWhere(true); }

void Steps::restoreWhere(bool excludedOnly) {
  const auto due = [&](const Permit& permit) {
    return permit.allows(Access::Restore) && !(excludedOnly && permit.allows(Access::Manage));
  };
  std::optional<Bounds> bounds;
  if (stance_.autoscalers.size() == 1 && isHpa(stance_.autoscalers.front())) {
    bounds = daytimeBounds(draftOf(stance_.autoscalers.front()), limitsFor(stance_.autoscalers.front()));
  }
  const auto wakeWorkload = [&] {
    if (!due(workload_)) return;
    auto draft = draftOf(workload_);
    restoreWorkload(draft, policy_.replicas, bounds);
    commit(draft, Purpose::Wake);
  };

  // A lowered max would cut the restored count, so the HPA goes first. But a min of 0 goes back last.
  const bool workloadFirst = bounds && bounds->min == 0;
  if (workloadFirst) wakeWorkload();
  for (const auto& autoscaler : stance_.autoscalers) {
    if (!due(autoscaler) || autoscaler.record().saved.empty()) continue;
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

void Steps::restoreKeda(const Permit& scaledObject) {
  auto draft = draftOf(scaledObject);
  const bool staysPaused = resumeScaledObject(draft, policy_.replicas.number);
  const auto count = draft.before().count(state::originalTarget).value_or(0);
  const auto* target = assessment_.unit->workload;
  const bool leftAtZero = !staysPaused && count > 0 && target != nullptr && target->count() == 0 &&
                          !target->saved.hasOriginals() && workload_.member->limit != Access::None;
  // The count stays saved until the target has it; the next decision then removes it.
  if (!leftAtZero) draft.saved() = {};
  commit(draft, Purpose::Wake);
  if (!leftAtZero) return;
  Draft wake(*target, target->saved);
  wake.set(Slot::First, count);
  commit(wake, Purpose::Wake);
}

std::optional<std::string> Steps::obstacle() const {
  const auto& autoscalers = stance_.autoscalers;
  if (autoscalers.size() > 1) {
    return fmt::format("both {} and {} scale it; remove one", autoscalers[0].record().key.describe(),
                       autoscalers[1].record().key.describe());
  }
  if (assessment_.kedaHpa && (autoscalers.empty() || isHpa(autoscalers.front()))) {
    return "KEDA scales it, and its ScaledObject was not found; let the downscaler list, watch and patch "
           "scaledobjects.keda.sh";
  }
  const auto* target = assessment_.unit->workload;
  const bool wouldShrink =
      target != nullptr && (target->count() > policy_.replicas.number || !autoscalers.empty() || stance_.peak);
  if (wouldShrink && target->deletesVolumes && !policy_.allowVolumeDeletion) {
    return "with persistentVolumeClaimRetentionPolicy.whenScaled: Delete, fewer replicas would delete its volumes; set "
           "that to "
           "Retain, or annotate it downscaler/allow-volume-deletion: \"true\"";
  }
  if (autoscalers.empty()) return std::nullopt;
  const auto& autoscaler = autoscalers.front();
  if (stance_.peak && !isHpa(autoscaler)) return "KEDA scales it; give its ScaledObject a cron trigger instead";
  if (autoscaler.allows(Access::Manage)) return std::nullopt;
  if (isHpa(autoscaler) && !stance_.peak && policy_.replicas.number == 0 &&
      daytimeBounds(draftOf(autoscaler), {}).min > 0)
    return std::nullopt;
  return fmt::format("{} would scale it back and is excluded ({}); include both, or exclude both",
                     autoscaler.record().key.describe(), autoscaler.reason());
}

void Steps::lower() {
  hold();
  const auto restored = decision_.patches.size();
  if (const auto why = obstacle()) {
    refuse(assessment_.unit->subject(), *why);
  } else if (stance_.autoscalers.empty() || !stance_.autoscalers.front().allows(Access::Manage)) {
    lowerAlone();
  } else if (const auto& autoscaler = stance_.autoscalers.front(); !isHpa(autoscaler)) {
    lowerThroughKeda(autoscaler);
  } else if (policy_.replicas.number == 0 && workload_.allows(Access::Manage)) {
    lowerToZeroUnder(autoscaler);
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
  if (stance_.autoscalers.empty()) {
    auto draft = draftOf(workload_);
    raiseWorkload(draft, policy_.replicas, policy_.peakReplicas);
    commit(draft, draft.saved().hasOriginals() ? Purpose::Peak : Purpose::Wake);
  } else {
    const auto& hpa = stance_.autoscalers.front();
    auto bounds = draftOf(hpa);
    const auto raised = raiseBounds(bounds, limitsFor(hpa), policy_.peakReplicas);
    if (workload_.member != nullptr) bounds.noteTarget(workload_.record());
    commit(bounds, bounds.saved().hasOriginals() ? Purpose::Peak : Purpose::Wake);
    if (workload_.allows(Access::Restore)) {
      auto draft = draftOf(workload_);
      restoreWorkload(draft, policy_.replicas, raised);
      commit(draft, Purpose::Wake);
    }
  }
  standDown(0);
}

void Steps::standDown(std::size_t firstPatch) {
  if (!memory_.standDown) return;
  decision_.patches.resize(firstPatch);
  decision_.warnings.push_back(memory_.standDown->warning);
  decision_.reason += "; standing down from a fight";
}

void Steps::lowerAlone() {
  auto draft = draftOf(workload_);
  if (const auto why = lowerWorkload(draft, policy_.replicas)) refuse(draft.record(), *why);
  commit(draft, Purpose::Sleep);
}

void Steps::lowerToZeroUnder(const Permit& hpa) {
  auto bounds = draftOf(hpa);
  const bool scalesToZero = daytimeBounds(bounds, {}).min == 0;
  parkBounds(bounds);

  auto draft = draftOf(workload_);
  if (const auto why = lowerWorkload(draft, policy_.replicas)) return refuse(draft.record(), *why);
  if (!draft.before().hasOriginals()) {
    const auto& applied = bounds.applied();
    // An HPA that chose zero would have woken it; ours is a zero that only we can undo.
    if (scalesToZero && draft.record().count() == 0) draft.saved().setCount(state::original, 1);
    // After a peak, or where T was above 0 earlier tonight, the present count is not the day's.
    const std::optional<std::int64_t> above = bounds.before().isRaised() ? 0 : draft.record().count();
    if (applied && applied->target == draft.record().key.name && applied->targetReplicas > above &&
        draft.record().count() > 0) {
      draft.saved().setCount(state::original, applied->targetReplicas);
    }
  }
  // Raising a min of 0 must come first; giving back lowered bounds must come last, or the HPA would scale up.
  const bool boundsFirst = hpa.record().count() == 0 && !hpa.record().saved.get(state::originalMax);
  if (boundsFirst) commit(bounds, Purpose::Sleep);
  commit(draft, Purpose::Sleep);
  if (!boundsFirst) commit(bounds, Purpose::Sleep);
}

void Steps::lowerThrough(const Permit& hpa) {
  const auto limits = limitsFor(hpa);
  auto bounds = draftOf(hpa);
  lowerBounds(bounds, limits);
  if (workload_.member != nullptr) bounds.noteTarget(workload_.record());
  commit(bounds, Purpose::Sleep);
  decision_.reason += describeCap(policy_, limits.max, hpa.record().included);

  // An HPA does nothing while its target is at the zero that we, or a peer, left it at.
  if (!workload_.allows(Access::Manage)) return;
  auto draft = draftOf(workload_);
  const auto count = replicasOf(draft, policy_.replicas.number);
  if (!count || count->current != 0 || !count->asSet()) return;
  draft.setCount(Slot::First, *count, count->atDowntime());
  commit(draft, Purpose::Sleep);
}

void Steps::lowerThroughKeda(const Permit& scaledObject) {
  const auto replicas = policy_.replicas.number;
  auto draft = draftOf(scaledObject);
  if (policy_.keepMaxReplicas || policy_.maxReplicas > replicas) {
    lowerScaledObjectFloor(draft, replicas);
  } else {
    const auto count = workload_.member != nullptr ? replicasOf(draftOf(workload_), replicas) : std::nullopt;
    const auto why = pauseScaledObject(draft, replicas, count ? std::optional(count->daytime()) : std::nullopt);
    if (why) refuse(draft.record(), *why);
  }
  commit(draft, Purpose::Sleep);
}

void Steps::tidy() {
  if (workload_.allows(Access::Restore) && memory_.undone && !hasPatchFor(workload_.record())) {
    commit(Draft(workload_.record(), *memory_.undone), Purpose::Wake);
  }
  if (workload_.member == nullptr || !hasPatchFor(workload_.record())) {
    memory_.undone.reset();
    memory_.orphanedCount.reset();
  }
  const auto disown = [&](const Permit& permit) {
    const bool wroteTarget = &permit == &workload_ && !stance_.autoscalers.empty() && permit.member != nullptr &&
                             permit.access != Access::None;
    if ((permit.allows(Access::Restore) || wroteTarget) && permit.record().conflictingEntry &&
        !hasPatchFor(permit.record())) {
      decision_.patches.push_back({.object = &permit.record(), .purpose = Purpose::Disown});
    }
  };
  disown(workload_);
  std::ranges::for_each(stance_.autoscalers, disown);
}

}  // namespace downscaler::plan
