#include "desired_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "activity_rules.hpp"

namespace downscaler::plan {
namespace {

Permit permitOf(const Member& member, const Assessment& assessment, schedule::Moment& moment) {
  Permit permit(member);
  if (member.limit == Access::None) return permit;
  permit.excludedBy = policy::matching(member.exclusion, moment);
  if (permit.excludedBy != nullptr) permit.access = assessment.restoresExcluded() ? Access::Restore : Access::None;
  return permit;
}

void shield(Permit& autoscaler, const Permit& workload) {
  if (autoscaler.member().hasOwnSettings || workload.access >= autoscaler.access) return;
  autoscaler.access = workload.access;
  autoscaler.limitedBy = workload.limitedBy;
  autoscaler.excludedBy = workload.excludedBy;
}

State stateOf(policy::Direction direction) {
  if (direction == policy::Direction::Neither) return State::Hold;
  return direction == policy::Direction::Up ? State::Up : State::Down;
}

bool isAtPeak(const DesiredState& desired, const Assessment& assessment, schedule::Moment& moment) {
  const auto& policy = assessment.policy;
  if (policy.peakReplicas == 0 || assessment.unit->unread.lacksObjects || !moment.in(*policy.peak.schedule))
    return false;
  return desired.state == State::Up || policy::latestPeriod(policy, moment.now()).direction != policy::Direction::Down;
}

bool isInGrace(const Assessment& assessment, schedule::Moment& moment) {
  // Under a lock, a deployment time far ahead must not serve as an exclusion.
  const auto earliest = assessment.graceEnd - assessment.policy.gracePeriod - std::chrono::minutes(5);
  return moment.before(assessment.graceEnd) && (assessment.matchedRules.lock == nullptr || !moment.before(earliest));
}

std::string_view whatIsUnread(const Assessment& assessment) {
  const auto& unread = assessment.unit->unread;
  return unread.what.empty() && unread.neighbours && assessment.activity != nullptr ? "its neighbours" : unread.what;
}

DesiredState bySchedules(const Assessment& assessment, schedule::Moment& moment) {
  const auto& policy = assessment.policy;
  DesiredState desired;
  if (assessment.workload) desired.workload.emplace(permitOf(*assessment.workload, assessment, moment));
  for (const auto& member : assessment.autoscalers) {
    auto& autoscaler = desired.autoscalers.emplace_back(permitOf(member, assessment, moment));
    if (desired.workload) shield(autoscaler, *desired.workload);
  }
  const auto anyPermit = [&](const auto& holds) {
    return (desired.workload && holds(*desired.workload)) || std::ranges::any_of(desired.autoscalers, holds);
  };

  const auto inReach = [](const Permit& permit) { return permit.member().limit != Access::None; };
  if (assessment.relevant && anyPermit(inReach)) desired.pause = policy::matching(policy.pauses, moment);
  if (desired.pause != nullptr) {
    desired.state = State::Hold;
    desired.delay = Delay::Pause;
    return desired;
  }
  const bool invalid = !assessment.invalid.empty();
  const auto managed = [&](const Permit& permit) {
    return permit.allows(Access::Manage) || (invalid && permit.access == Access::Manage);
  };
  if (!assessment.relevant || !anyPermit(managed)) return desired;
  if (invalid || moment.now() >= schedule::zoneHorizon) {
    desired.state = State::Invalid;
    return desired;
  }

  desired.verdict = policy::judge(policy, assessment.forcingPod != nullptr, moment);
  heedActivity(desired, assessment, moment);
  desired.state = stateOf(desired.verdict.direction);
  if (desired.state != State::Down) {
    desired.peak = isAtPeak(desired, assessment, moment);
    return desired;
  }
  if (!whatIsUnread(assessment).empty()) {
    desired.delay = Delay::Unread;
  } else if (desired.verdict.rule != policy::Rule::Requested && isInGrace(assessment, moment)) {
    desired.delay = Delay::Grace;
  }
  if (desired.delay != Delay::None) desired.state = State::Hold;
  return desired;
}

/// Whether it would wake only because nothing that we have seen says otherwise.
bool isUpByDefault(const DesiredState& desired) {
  const auto* spans = desired.verdict.spans;
  if (desired.state == State::Up) return spans != nullptr && spans->source.level == policy::Level::Default;
  const auto* exclusion = desired.exclusion();
  return desired.state == State::Excluded && exclusion != nullptr && !exclusion->source.isAnnotation();
}

Action actionFor(const DesiredState& desired) {
  if (desired.pause != nullptr) return Action::None;
  if (desired.state == State::Down) return Action::Lower;
  if (desired.peak) return Action::Raise;
  return desired.state == State::Hold ? Action::RestoreOnlyExcluded : Action::Restore;
}

}  // namespace

std::string_view nameOf(State state) {
  static constexpr std::array<std::string_view, 6> names{"up", "down", "hold", "excluded", "invalid", "unknown"};
  return names.at(static_cast<std::size_t>(state));
}

std::string Permit::reason() const { return excludedBy != nullptr ? excludedBy->describe() : limitedBy->limitReason; }

const Permit* DesiredState::managed() const {
  if (workloadAllows(Access::Manage)) return &*workload;
  const auto found = std::ranges::find_if(autoscalers, [](const Permit& one) { return one.allows(Access::Manage); });
  return found == autoscalers.end() ? nullptr : &*found;
}

void DesiredState::forEachPermit(const std::function<void(const Permit&)>& visit) const {
  if (workload) visit(*workload);
  std::ranges::for_each(autoscalers, visit);
}

const policy::Spans* DesiredState::exclusion() const {
  if (workload) return workload->excludedBy;
  return autoscalers.empty() ? nullptr : autoscalers.front().excludedBy;
}

DesiredState desiredAt(const Assessment& assessment, schedule::Moment& moment) {
  auto desired = bySchedules(assessment, moment);
  desired.action = actionFor(desired);
  if (assessment.unit->unread.lacksSchedule && isUpByDefault(desired)) {
    desired.state = State::Hold;
    desired.action = Action::None;
    desired.delay = Delay::Unread;
  }
  return desired;
}

DesiredState everythingUp(const Assessment& assessment) {
  DesiredState desired{.state = State::Up};
  if (assessment.workload) desired.workload.emplace(*assessment.workload);
  for (const auto& member : assessment.autoscalers) desired.autoscalers.emplace_back(member);
  return desired;
}

bool sleepsIn(const DesiredState& desired, const Assessment& assessment, Instant now) {
  if (!desired.isBetweenPeriods()) return desired.state == State::Down;
  return policy::latestPeriod(assessment.policy, now).direction == policy::Direction::Down;
}

std::string ruleFor(const DesiredState& desired, const Assessment& assessment) {
  if (desired.pause != nullptr) return desired.pause->describeOverride();
  if (const auto* wake = desired.wake)
    return fmt::format("{}: {}; up until {}", wake->setting, wake->describe(), formatTimestamp(wake->until));
  if (desired.idleSince != nullptr)
    return fmt::format("{}: no activity since {}", assessment.policy.entry(policy::Key::IdleAfter)->describe(),
                       desired.idleSince->describe());
  const auto* pod = assessment.forcingPod;
  return policy::describe(desired.verdict, assessment.policy,
                          pod != nullptr ? fmt::format("{}/{}", pod->key.ns.view(), pod->key.name) : "");
}

std::string reasonFor(const DesiredState& desired, const Assessment& assessment) {
  const auto& unit = *assessment.unit;
  if (!assessment.relevant) return "its kind is not in --include-resources";
  if (desired.action == Action::None && desired.pause == nullptr)
    return fmt::format("{} could not be read and may hold its schedule", unit.unread.what);
  if (desired.state == State::Invalid) {
    return assessment.invalid.empty() ? "the clock is past 2037, where the time zone files end" : assessment.invalid;
  }
  if (desired.state == State::Excluded) {
    const bool byWorkload =
        desired.workload && (desired.workload->access != Access::Manage || desired.autoscalers.empty());
    return (byWorkload ? *desired.workload : desired.autoscalers.front()).reason();
  }
  auto reason = ruleFor(desired, assessment);
  if (desired.peak) reason += "; inside " + assessment.policy.peak.describe();
  if (desired.delay == Delay::Grace)
    reason += fmt::format(", but in its grace period until {}", formatTimestamp(assessment.graceEnd));
  if (desired.delay == Delay::Unread)
    reason += fmt::format(", but {} could not be read and may hold an exclusion", whatIsUnread(assessment));
  if (desired.delay == Delay::Unconfirmed) reason += ", but the daemon's activity query may know of more";
  return reason.append(desired.note);
}

}  // namespace downscaler::plan
