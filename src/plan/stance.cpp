#include "stance.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::plan {
namespace {

Permit permitOf(const Member& member, const policy::Policy& policy, schedule::Moment& moment) {
  Permit permit{.member = &member, .access = member.limit, .limitedBy = &member};
  if (member.limit == Access::None) return permit;
  permit.excludedBy = policy::matching(member.exclusion, moment);
  if (permit.excludedBy != nullptr) permit.access = policy.upscaleExcluded ? Access::Restore : Access::None;
  return permit;
}

void shield(Permit& autoscaler, const Permit& workload) {
  if (workload.member == nullptr || autoscaler.member->hasOwnSettings || workload.access >= autoscaler.access) return;
  autoscaler.access = workload.access;
  autoscaler.limitedBy = workload.limitedBy;
  autoscaler.excludedBy = workload.excludedBy;
}

State stateOf(policy::Direction direction) {
  if (direction == policy::Direction::Neither) return State::Hold;
  return direction == policy::Direction::Up ? State::Up : State::Down;
}

bool isAtPeak(const Stance& stance, const Assessment& assessment, schedule::Moment& moment) {
  const auto& policy = assessment.policy;
  if (policy.peakReplicas == 0 || !assessment.unit->unread.empty() || !moment.in(*policy.peak.schedule)) return false;
  return stance.state == State::Up || policy::latestPeriod(policy, moment.now()).direction != policy::Direction::Down;
}

}  // namespace

std::string Permit::reason() const { return excludedBy != nullptr ? excludedBy->describe() : limitedBy->limitReason; }

Stance stanceAt(const Assessment& assessment, schedule::Moment& moment) {
  const auto& policy = assessment.policy;
  Stance stance;
  if (assessment.workload) stance.workload = permitOf(*assessment.workload, policy, moment);
  for (const auto& member : assessment.autoscalers) {
    shield(stance.autoscalers.emplace_back(permitOf(member, policy, moment)), stance.workload);
  }

  const bool invalid = !assessment.invalid.empty();
  const auto managed = [&](const Permit& permit) {
    return permit.allows(Access::Manage) || (invalid && permit.access == Access::Manage);
  };
  if (!assessment.relevant || (!managed(stance.workload) && std::ranges::none_of(stance.autoscalers, managed)))
    return stance;
  if (invalid || moment.now() >= schedule::zoneHorizon) {
    stance.state = State::Invalid;
    return stance;
  }

  stance.verdict = policy::judge(policy, assessment.unit->forcingPod != nullptr, moment);
  stance.state = stateOf(stance.verdict.direction);
  if (stance.state != State::Down) {
    stance.peak = isAtPeak(stance, assessment, moment);
    return stance;
  }
  if (!assessment.unit->unread.empty()) {
    stance.delay = Delay::Unread;
  } else if (stance.verdict.rule != policy::Rule::Requested && moment.before(assessment.graceEnd)) {
    stance.delay = Delay::Grace;
  }
  if (stance.delay != Delay::None) stance.state = State::Hold;
  return stance;
}

std::string reasonFor(const Stance& stance, const Assessment& assessment) {
  const auto& unit = *assessment.unit;
  if (!assessment.relevant) return "its kind is not in --include-resources";
  if (stance.state == State::Invalid) {
    return assessment.invalid.empty() ? "the clock is past 2037, where the time zone files end" : assessment.invalid;
  }
  if (stance.state == State::Excluded) {
    const bool byWorkload = stance.workload.member != nullptr && stance.workload.access != Access::Manage;
    return (byWorkload || stance.autoscalers.empty() ? stance.workload : stance.autoscalers.front()).reason();
  }
  const auto pod =
      unit.forcingPod != nullptr ? fmt::format("{}/{}", unit.forcingPod->key.ns.view(), unit.forcingPod->key.name) : "";
  auto reason = policy::describe(stance.verdict, assessment.policy, pod);
  if (stance.peak) reason += "; inside " + assessment.policy.peak.describe();
  if (stance.delay == Delay::Grace)
    reason += fmt::format(", but in its grace period until {}", formatTimestamp(assessment.graceEnd));
  if (stance.delay == Delay::Unread)
    reason += fmt::format(", but {} could not be read and may hold an exclusion", unit.unread);
  return reason;
}

}  // namespace downscaler::plan
