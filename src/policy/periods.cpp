#include "downscaler/policy/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::policy {
namespace {

using schedule::Moment;

Verdict inside(const Spans& spans, Direction direction) {
  return {.direction = direction, .rule = Rule::Inside, .spans = &spans};
}

Verdict outside(const Spans& spans, Direction direction) {
  return {.direction = direction, .rule = Rule::Outside, .spans = &spans};
}

Direction directionOf(const Spans& request) { return request.key == Key::WakeUntil ? Direction::Up : Direction::Down; }

std::optional<Verdict> judgeForces(const Policy& policy, bool podForcesUptime, Moment& moment) {
  const auto* request = matching(policy.overrides, moment);
  if (request != nullptr && directionOf(*request) == Direction::Up) {
    return Verdict{.direction = Direction::Up, .rule = Rule::Requested, .spans = request};
  }
  if (moment.in(*policy.forceUptime.schedule)) return inside(policy.forceUptime, Direction::Up);
  if (podForcesUptime && policy.forceUptime.source.level > Level::Rule) {
    return Verdict{.direction = Direction::Up, .rule = Rule::ForcedByPod};
  }
  if (request != nullptr) return Verdict{.direction = Direction::Down, .rule = Rule::Requested, .spans = request};
  if (moment.in(*policy.forceDowntime.schedule)) return inside(policy.forceDowntime, Direction::Down);
  return std::nullopt;
}

Verdict judgePeriods(const Policy& policy, Moment& moment) {
  const bool up = moment.in(*policy.upscalePeriod.schedule);
  const bool down = moment.in(*policy.downscalePeriod.schedule);
  if (up == down) return {.rule = up ? Rule::BothPeriods : Rule::BetweenPeriods};
  return up ? inside(policy.upscalePeriod, Direction::Up) : inside(policy.downscalePeriod, Direction::Down);
}

Verdict judgeUptime(const Policy& policy, Moment& moment) {
  if (!moment.in(*policy.uptime.schedule)) return outside(policy.uptime, Direction::Down);
  if (moment.in(*policy.downtime.schedule)) return inside(policy.downtime, Direction::Down);
  const bool onlyDowntimeIsSet =
      policy.uptime.source.level == Level::Default && policy.downtime.source.level != Level::Default;
  return onlyDowntimeIsSet ? outside(policy.downtime, Direction::Up) : inside(policy.uptime, Direction::Up);
}

Verdict judgeSchedules(const Policy& policy, Moment& moment) {
  const auto verdict = policy.usesPeriods() ? judgePeriods(policy, moment) : judgeUptime(policy, moment);
  if (verdict.direction == Direction::Down || policy.holidays == nullptr) return verdict;
  const auto* holiday = policy.holidays->at(moment, policy.holidayZone);
  return holiday != nullptr ? Verdict{.direction = Direction::Down, .rule = Rule::Holiday, .holiday = holiday}
                            : verdict;
}

/// The reason to be up that begins within `wake-ahead`, if there is one.
std::optional<Verdict> lookAhead(const Policy& policy, Moment& moment) {
  for (Moment later(moment.now());; later = Moment(later.nextEdge())) {
    const auto forced = judgeForces(policy, false, later);
    auto verdict = forced ? *forced : judgeSchedules(policy, later);
    if (verdict.direction == Direction::Up) {
      verdict.rule = Rule::Ahead;
      return verdict;
    }
    if (later.nextEdge() - policy.wakeAhead <= moment.now()) continue;
    if (later.nextFixedEdge() != endOfTime) moment.before(later.nextFixedEdge() - policy.wakeAhead);
    moment.noteRecurringEdge(later.nextEdge() - policy.wakeAhead);
    return std::nullopt;
  }
}

}  // namespace

bool Verdict::isForced() const {
  return rule == Rule::Requested || rule == Rule::ForcedByPod ||
         (rule == Rule::Inside && (spans->key == Key::ForceUptime || spans->key == Key::ForceDowntime));
}

Verdict judge(const Policy& policy, bool podForcesUptime, Moment& moment) {
  if (const auto forced = judgeForces(policy, podForcesUptime, moment)) return *forced;
  const auto verdict = judgeSchedules(policy, moment);
  if (verdict.direction == Direction::Up || policy.wakeAhead == Seconds(0)) return verdict;
  return lookAhead(policy, moment).value_or(verdict);
}

bool sleepsBySchedule(const Policy& policy, Moment& moment) {
  if (moment.in(*policy.forceDowntime.schedule)) return true;
  const auto direction = judgeSchedules(policy, moment).direction;
  if (direction == Direction::Neither) return latestPeriod(policy, moment.now()).direction == Direction::Down;
  return direction == Direction::Down;
}

Period latestPeriod(const Policy& policy, Instant now) {
  const auto up = policy.upscalePeriod.schedule->lastEnd(now);
  const auto down = policy.downscalePeriod.schedule->lastEnd(now);
  if (up == down) return {};
  return {.direction = up > down ? Direction::Up : Direction::Down, .end = std::max(up, down).value_or(now)};
}

Period latestOverride(const Policy& policy, Instant now) {
  Period latest;
  for (const auto& request : policy.overrides) {
    const auto end = request.schedule->lastEnd(now);
    if (end > latest.end) latest = {.direction = directionOf(request), .end = *end};
  }
  return latest;
}

std::string describe(const Verdict& verdict, const Policy& policy, std::string_view forcingPod) {
  switch (verdict.rule) {
    case Rule::Inside:
    case Rule::Outside:
      if (verdict.spans->source.level == Level::Default) return "no schedule is set";
      return fmt::format("{} {}", verdict.rule == Rule::Inside ? "inside" : "outside", verdict.spans->describe());
    case Rule::Requested:
      return verdict.spans->describeOverride();
    case Rule::RequestEnded:
      return "a wake-up has ended, and no upscale period has come since the last downscale";
    case Rule::Activity:
      return "by its activity";
    case Rule::Ahead:
      return fmt::format("{}; uptime is about to begin", policy.entry(Key::WakeAhead)->describe());
    case Rule::Holiday:
      return fmt::format("{} in {}", verdict.holiday->name.empty() ? "a day" : text::quote(verdict.holiday->name),
                         policy.entry(Key::Holidays)->describe());
    case Rule::ForcedByPod:
      return fmt::format("force-uptime true, from pod {}", forcingPod);
    case Rule::BetweenPeriods:
    case Rule::BothPeriods:
      break;
  }
  return fmt::format("{} {}, and {}", verdict.rule == Rule::BothPeriods ? "inside both" : "between",
                     policy.upscalePeriod.describe(), policy.downscalePeriod.describe());
}

const Spans* matching(const std::vector<Spans>& candidates, Moment& moment) {
  const auto found = std::ranges::find_if(candidates, [&](const Spans& spans) { return moment.in(*spans.schedule); });
  return found == candidates.end() ? nullptr : &*found;
}

}  // namespace downscaler::policy
