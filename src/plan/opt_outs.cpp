// The part of the Planner that tells who is not following their schedule.
#include "desired_state.hpp"
#include "downscaler/plan/planner.hpp"

namespace downscaler::plan {

const policy::CentralRule* Planner::limitOf(const workload::Unit& unit) const {
  return matchedRulesOf(unit, resolver_).limit;
}

std::vector<OptOut> Planner::optOutsOf(const workload::Unit& unit, Instant now) const {
  const auto assessment = assess(unit, resolver_);
  const auto& policy = assessment.policy;
  schedule::Moment moment(now);
  const auto desired = desiredAt(assessment, moment);
  std::vector<OptOut> found;
  const auto add = [&](const policy::Spans* spans) {
    if (spans == nullptr || !spans->source.isAnnotation()) return;
    found.push_back({.object = warningOf({.source = spans->source}, unit).object,
                     .key = spans->key,
                     .value = std::string(spans->text),
                     .requester = std::string(spans->requester),
                     .reason = std::string(spans->reason)});
  };
  add(desired.pause);
  if (desired.pause != nullptr || !assessment.relevant || !policy.hasSchedule()) return found;

  // Anyone can give a workload such a label.
  const bool byLabel = assessment.staysUpAsEssential() && !assessment.essential->label.empty();
  if (byLabel && assessment.matchedRules.lock != nullptr && desired.exclusion() == nullptr &&
      desired.workload->member().limitReason == assessment.essential->reason())
    found.push_back({.object = unit.key, .label = assessment.essential->label});

  const auto isForLong = [&](const policy::Spans* spans) {
    return spans != nullptr && spans->schedule->contains(now) &&
           spans->schedule->nextChange(now).value_or(endOfTime) > now + schedule::oneDay;
  };
  if (desired.state == State::Excluded && isForLong(desired.exclusion())) add(desired.exclusion());
  const auto* reason = desired.verdict.spans;
  if (desired.state == State::Up && isForLong(reason) &&
      (reason->key == policy::Key::WakeUntil || reason->key == policy::Key::ForceUptime))
    add(reason);
  if (desired.state == State::Up && desired.verdict.rule == policy::Rule::ForcedByPod)
    found.push_back({.object = assessment.forcingPod->key, .key = policy::Key::ForceUptime, .value = "true"});
  return found;
}

}  // namespace downscaler::plan
