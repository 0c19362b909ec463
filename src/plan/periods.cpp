#include "periods.hpp"

#include "downscaler/plan/savings.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

using policy::Direction;
using policy::Rule;

/// The annotation tells of a request that expired unseen; memory, of one that was cancelled.
std::optional<State> endedOverride(const Assessment& assessment, const Memory& memory, Instant periodEnd, Instant now) {
  const auto& unit = *assessment.unit;
  const auto request = policy::latestOverride(assessment.policy, now);
  if (request.end <= std::max(periodEnd, unit.subject().created)) return memory.overriddenTo;
  if (request.direction == Direction::Down) return State::Down;
  return isAsleep(unit) ? memory.overriddenTo : State::Up;
}

bool callsForSleep(const Assessment& assessment, const DesiredState& desired, const Memory& memory) {
  if (desired.action != Action::Lower) return false;
  Decision trial{.memory = memory};
  Steps(assessment, desired, trial).take();
  return !trial.patches.empty() || trial.memory.altered;
}

void restore(DesiredState& desired, std::string_view because) {
  desired.action = Action::Restore;
  desired.note = because;
}

}  // namespace

void finishPeriods(const Assessment& assessment, DesiredState& desired, Memory& memory, Instant now,
                   Instant caughtUpAt) {
  if (!desired.isBetweenPeriods() || desired.peak) {
    if (desired.verdict.rule == Rule::Requested && assessment.policy.usesPeriods()) {
      memory.overriddenTo = desired.verdict.direction == Direction::Up ? State::Up : State::Down;
    } else if (desired.verdict.rule == Rule::Activity && assessment.policy.usesPeriods()) {
      // What was already so, perhaps by hand, stays so afterwards.
      if (desired.state != State::Hold && isAsleep(*assessment.unit) == (desired.state == State::Up))
        memory.overriddenTo = desired.state;
    } else if (desired.state != State::Hold) {
      memory.overriddenTo.reset();
    }
    return;
  }

  const auto& unit = *assessment.unit;
  const auto period = policy::latestPeriod(assessment.policy, now);
  const auto request = endedOverride(assessment, memory, period.end, now);
  memory.overriddenTo.reset();
  if (period.direction == Direction::Up) return restore(desired, "; the latest period was an upscale");
  if (request == State::Down && assessment.policy.upscalePeriod.schedule->isNever()) {
    if (isAsleep(unit)) memory.overriddenTo = request;
    return restore(desired, "; a sleep has ended");
  }

  if (request == State::Up) {
    auto asleep = desired;
    asleep.state = State::Down;
    asleep.action = Action::Lower;
    asleep.verdict = {.direction = Direction::Down, .rule = Rule::RequestEnded};
    if (!callsForSleep(assessment, asleep, memory)) return;
    memory.overriddenTo = request;
    if (unit.unread.what.empty()) desired = asleep;
  } else if (period.direction == Direction::Down && period.end > caughtUpAt) {
    schedule::Moment lastSecond(period.end - Seconds(1));
    if (auto then = desiredAt(assessment, lastSecond); callsForSleep(assessment, then, memory))
      desired = std::move(then);
  }
}

}  // namespace downscaler::plan
