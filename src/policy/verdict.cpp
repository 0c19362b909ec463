#include "downscaler/policy/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace downscaler::policy {
namespace {

Verdict inside(const Spans& spans, Direction direction) {
  return {.direction = direction, .rule = Rule::Inside, .spans = &spans};
}
Verdict outside(const Spans& spans, Direction direction) {
  return {.direction = direction, .rule = Rule::Outside, .spans = &spans};
}

Verdict judgePeriods(const Policy& policy, schedule::Moment& moment) {
  const bool up = moment.in(*policy.upscalePeriod.schedule);
  const bool down = moment.in(*policy.downscalePeriod.schedule);
  if (up == down) return {.rule = up ? Rule::BothPeriods : Rule::BetweenPeriods};
  return up ? inside(policy.upscalePeriod, Direction::Up) : inside(policy.downscalePeriod, Direction::Down);
}

}  // namespace

Verdict judge(const Policy& policy, bool podForcesUptime, schedule::Moment& moment) {
  if (moment.in(*policy.forceUptime.schedule)) return inside(policy.forceUptime, Direction::Up);
  if (podForcesUptime && !policy.forceUptime.source.isAnnotation())
    return {.direction = Direction::Up, .rule = Rule::ForcedByPod};
  if (moment.in(*policy.forceDowntime.schedule)) return inside(policy.forceDowntime, Direction::Down);
  if (policy.usesPeriods()) return judgePeriods(policy, moment);
  if (!moment.in(*policy.uptime.schedule)) return outside(policy.uptime, Direction::Down);
  if (moment.in(*policy.downtime.schedule)) return inside(policy.downtime, Direction::Down);
  const bool onlyDowntimeIsSet =
      policy.uptime.source.level == Level::Default && policy.downtime.source.level != Level::Default;
  return onlyDowntimeIsSet ? outside(policy.downtime, Direction::Up) : inside(policy.uptime, Direction::Up);
}

Period latestPeriod(const Policy& policy, Instant now) {
  const auto up = policy.upscalePeriod.schedule->lastEnd(now);
  const auto down = policy.downscalePeriod.schedule->lastEnd(now);
  if (up == down) return {};
  return {.direction = up > down ? Direction::Up : Direction::Down, .end = std::max(up, down).value_or(now)};
}

std::string describe(const Verdict& verdict, const Policy& policy, std::string_view forcingPod) {
  if (verdict.spans != nullptr) {
    if (verdict.spans->source.level == Level::Default) return "no schedule is set";
    return fmt::format("{} {}", verdict.rule == Rule::Inside ? "inside" : "outside", verdict.spans->describe());
  }
  if (verdict.rule == Rule::ForcedByPod) return fmt::format("force-uptime true, from pod {}", forcingPod);
  return fmt::format("{} {}, and {}", verdict.rule == Rule::BothPeriods ? "inside both" : "between",
                     policy.upscalePeriod.describe(), policy.downscalePeriod.describe());
}

const Spans* matching(const Exclusion& exclusion, schedule::Moment& moment) {
  const auto found = std::ranges::find_if(exclusion, [&](const Spans& spans) { return moment.in(*spans.schedule); });
  return found == exclusion.end() ? nullptr : &*found;
}

}  // namespace downscaler::policy
