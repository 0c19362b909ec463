#include "downscaler/plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "advice.hpp"
#include "downscaler/plan/savings.hpp"
#include "order.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

using policy::Direction;
using policy::Rule;

// Whatever the name and namespace flags let us touch is restored, excluded or not.
Stance restoringStance(const Assessment& assessment) {
  const auto permitOf = [](const Member& member) {
    return Permit{.member = &member, .access = member.limit, .limitedBy = &member};
  };
  Stance stance{.state = State::Up};
  if (assessment.workload) stance.workload = permitOf(*assessment.workload);
  std::ranges::transform(assessment.autoscalers, std::back_inserter(stance.autoscalers), permitOf);
  return stance;
}

Decision restoreEverything(const Assessment& assessment) {
  Decision decision{.state = State::Up, .reason = "restoring everything", .relevant = assessment.relevant};
  for (const auto& warning : assessment.warnings) {
    if (warning.concern != Concern::UnreadableState) continue;
    decision.state = State::Invalid;
    decision.warnings.push_back(warning);
  }
  const auto stance = restoringStance(assessment);
  Steps steps(assessment, stance, decision);
  steps.restore();
  steps.tidy();
  return decision;
}

/// `restoreBecause` says why a unit that is between periods is restored, if it is.
Decision follow(const Assessment& assessment, const Stance& stance, Instant now, const Memory& memory,
                std::string_view restoreBecause = "") {
  Decision decision{.state = stance.state,
                    .peak = stance.peak,
                    .reason = reasonFor(stance, assessment).append(restoreBecause),
                    .warnings = assessment.warnings,
                    .relevant = assessment.relevant,
                    .memory = memory};
  Steps steps(assessment, stance, decision);
  if (stance.state == State::Down) {
    steps.lower();
  } else if (stance.peak) {
    steps.raise();
  } else if (stance.state != State::Hold || !restoreBecause.empty()) {
    steps.restore();
  } else {
    steps.hold();
  }
  steps.tidy();
  advise(assessment, stance, now, decision.warnings);
  if (stance.verdict.rule == Rule::Requested && assessment.policy.usesPeriods()) {
    decision.memory.requested = stance.state;
  } else if (stance.state != State::Hold && stance.verdict.rule != Rule::RequestEnded) {
    decision.memory.requested.reset();
  }
  return decision;
}

/// Nothing changes between periods, except to finish what a period or a request left undone.
Decision betweenPeriods(const Assessment& assessment, Stance stance, Instant now, Memory memory, Instant caughtUpAt) {
  const auto& unit = *assessment.unit;
  const auto period = policy::latestPeriod(assessment.policy, now);
  auto requested = std::exchange(memory.requested, std::nullopt);
  if (period.direction == Direction::Up)
    return follow(assessment, stance, now, memory, "; the latest period was an upscale");

  // The annotation tells of a request that expired unseen; memory, of one that was cancelled.
  const auto request = policy::latestRequest(assessment.policy, now);
  if (request.end > std::max(period.end, unit.subject().created)) {
    if (request.direction == Direction::Down) requested = State::Down;
    if (request.direction == Direction::Up && !isAsleep(unit)) requested = State::Up;
  }
  if (requested == State::Down && assessment.policy.upscalePeriod.schedule->isNever()) {
    memory.requested = isAsleep(unit) ? requested : std::nullopt;
    return follow(assessment, stance, now, memory, "; a sleep has ended");
  }
  const auto held = stance;
  auto owedMemory = memory;
  if (requested == State::Up && unit.unread.empty()) {
    stance.state = State::Down;
    stance.verdict = {.direction = Direction::Down, .rule = Rule::RequestEnded};
    owedMemory.requested = requested;
  } else if (period.direction == Direction::Down && period.end > caughtUpAt) {
    schedule::Moment then(period.end - Seconds(1));
    stance = stanceAt(assessment, then);
  }
  if (stance.state == State::Down) {
    if (auto owed = follow(assessment, stance, now, owedMemory); !owed.patches.empty()) return owed;
  }
  return follow(assessment, held, now, memory);
}

Decision decideAlone(const Assessment& assessment, Instant now, const Memory& memory, Instant caughtUpAt) {
  schedule::Moment moment(now);
  const auto stance = stanceAt(assessment, moment);
  const bool between = stance.state == State::Hold && stance.verdict.rule == Rule::BetweenPeriods && !stance.peak;
  auto decision =
      between ? betweenPeriods(assessment, stance, now, memory, caughtUpAt) : follow(assessment, stance, now, memory);
  decision.validUntil = moment.nextEdge();
  return decision;
}

bool sleepsIn(const Stance& stance, const Assessment& assessment, Instant now) {
  if (stance.state != State::Hold || stance.verdict.rule != Rule::BetweenPeriods) return stance.state == State::Down;
  return policy::latestPeriod(assessment.policy, now).direction == Direction::Down;
}

/// What the patches that the phase calls for would make of the unit as it is now.
void measure(Phase& phase, const Assessment& assessment, Stance stance) {
  const auto& unit = *assessment.unit;
  const auto daytime = phase.replicas = daytimeReplicas(unit);
  if (!phase.asleep && !phase.peak) return;
  if (phase.asleep) stance.state = State::Down;
  Decision decision;
  Steps steps(assessment, stance, decision);
  phase.asleep ? steps.lower() : steps.raise();
  const auto count = boundedCount(unit, decision.patches);
  if (daytime) phase.replicas = phase.asleep ? std::min(count, *daytime) : std::max(count, *daytime);
  const bool written = isAsleep(unit) ||
                       std::ranges::any_of(decision.patches, [](const Patch& patch) { return !patch.changes.empty(); });
  phase.lowered = phase.asleep && (daytime ? phase.replicas < daytime : written);
}

}  // namespace

Decision Planner::decide(const workload::Unit& unit, Instant now, const Memory& memory, Instant caughtUpAt) const {
  const auto assessment = assess(unit, resolver_);
  if (goal_ == Goal::RestoreEverything) return restoreEverything(assessment);
  auto decision = decideAlone(assessment, now, memory, caughtUpAt);
  Order(assessment, resolver_, [&](const Assessment& other) {
    return decideAlone(other, now, {}, caughtUpAt);
  }).impose(decision, now);
  return decision;
}

std::optional<Instant> Planner::nextChange(const workload::Unit& unit, Instant now) const {
  const auto assessment = assess(unit, resolver_);
  const auto next = schedule::firstChange(now, [&](schedule::Moment& moment) {
    const auto stance = stanceAt(assessment, moment);
    return stance.peak ? -1 : static_cast<int>(stance.state);
  });
  const auto timeout = decide(unit, now).waitsUntil;
  return timeout ? std::min(*timeout, next.value_or(endOfTime)) : next;
}

std::vector<Phase> Planner::timeline(const workload::Unit& unit, Instant from, Instant until) const {
  const auto assessment = assess(unit, resolver_);
  std::vector<Phase> phases;
  for (schedule::Moment moment(from); moment.now() < until; moment = schedule::Moment(moment.nextEdge())) {
    const auto stance = stanceAt(assessment, moment);
    Phase phase{.start = moment.now(),
                .end = std::min(moment.nextEdge(), until),
                .state = stance.state,
                .peak = stance.peak,
                .asleep = sleepsIn(stance, assessment, moment.now())};
    const auto looks = [](const Phase& one) { return std::tuple(one.state, one.peak, one.asleep); };
    if (!phases.empty() && looks(phases.back()) == looks(phase)) {
      phases.back().end = phase.end;
      continue;
    }
    phase.reason = reasonFor(stance, assessment);
    measure(phase, assessment, stance);
    phases.push_back(std::move(phase));
  }
  return phases;
}

std::vector<policy::Entry> Planner::settingsOf(const workload::Unit& unit) const {
  const auto assessment = assess(unit, resolver_);
  auto entries = assessment.policy.entries;
  auto members = assessment.autoscalers;
  if (assessment.workload) members.push_back(*assessment.workload);
  for (const auto& member : members) {
    for (const policy::Entry& entry : member.exclusion) {
      const auto same = [&](const policy::Entry& other) { return other.describe() == entry.describe(); };
      if (std::ranges::none_of(entries, same)) entries.push_back(entry);
    }
  }
  for (const auto& entry : policy::defaultEntries()) {
    if (assessment.policy.entry(entry.key) == nullptr) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, {}, &policy::Entry::key);
  return entries;
}

}  // namespace downscaler::plan
