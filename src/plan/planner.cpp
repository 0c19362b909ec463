#include "downscaler/plan/planner.hpp"

#include <algorithm>

#include "advice.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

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

}  // namespace

Decision Planner::decide(const workload::Unit& unit, Instant now, const Memory& memory, Instant caughtUpAt) const {
  const auto assessment = assess(unit, resolver_);
  if (goal_ == Goal::RestoreEverything) return restoreEverything(assessment);
  schedule::Moment moment(now);
  const auto stance = stanceAt(assessment, moment);
  const bool betweenPeriods = stance.state == State::Hold && stance.verdict.rule == policy::Rule::BetweenPeriods;
  const auto latest = betweenPeriods ? policy::latestPeriod(assessment.policy, now) : policy::Period{};
  if (latest.direction == policy::Direction::Down && latest.end > caughtUpAt) {
    auto owed = decide(unit, latest.end - Seconds(1), memory);
    owed.validUntil = moment.nextEdge();
    if (owed.state == State::Down && !owed.patches.empty()) return owed;
  }

  Decision decision{.state = stance.state,
                    .reason = reasonFor(stance, assessment),
                    .warnings = assessment.warnings,
                    .validUntil = moment.nextEdge(),

                    .relevant = assessment.relevant,
                    .memory = memory};

  Steps steps(assessment, stance, decision);
  if (stance.state == State::Down) {
    steps.lower();
  } else if (stance.state != State::Hold) {
    steps.restore();
  } else if (latest.direction == policy::Direction::Up) {
    decision.reason += "; the latest period was an upscale";
    steps.restore();
  } else {
    steps.hold();
  }
  steps.tidy();
  advise(assessment, stance, now, decision.warnings);
  return decision;
}

std::optional<Instant> Planner::nextChange(const workload::Unit& unit, Instant now) const {
  const auto assessment = assess(unit, resolver_);
  return schedule::firstChange(
      now, [&](schedule::Moment& moment) { return static_cast<int>(stanceAt(assessment, moment).state); });
}

}  // namespace downscaler::plan
