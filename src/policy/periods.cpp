#include "downscaler/policy/periods.hpp"

#include <algorithm>

namespace downscaler::policy {

Period latestPeriod(const Policy& policy, Instant now) {
  const auto up = policy.upscalePeriod.schedule->lastEnd(now);
  const auto down = policy.downscalePeriod.schedule->lastEnd(now);
  if (up == down) return {};
  return {.direction = up > down ? Direction::Up : Direction::Down, .end = std::max(up, down).value_or(now)};
}

Period latestOverride(const Policy& policy, Instant now) {
  Period latest;
  for (const auto& spans : policy.overrides) {
    const auto end = spans.schedule->lastEnd(now);
    if (end > latest.end) latest = {spans.key == Key::WakeUntil ? Direction::Up : Direction::Down, *end};
  }
  return latest;
}

const Spans* matching(const std::vector<Spans>& candidates, schedule::Moment& moment) {
  const auto found = std::ranges::find_if(candidates, [&](const Spans& spans) { return moment.in(*spans.schedule); });
  return found == candidates.end() ? nullptr : &*found;
}

}  // namespace downscaler::policy
