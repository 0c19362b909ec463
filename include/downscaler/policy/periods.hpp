#pragma once

#include <vector>

#include "downscaler/policy/policy.hpp"
#include "downscaler/schedule/moment.hpp"

namespace downscaler::policy {

enum class Direction : std::uint8_t { Up, Down, Neither };

struct Period {
  Direction direction = Direction::Neither;
  Instant end;
};

/// Between periods: the one that ended last.
Period latestPeriod(const Policy& policy, Instant now);
inline bool followsDownscale(const Policy& policy, Instant now) {
  return latestPeriod(policy, now).direction == Direction::Down;
}
/// The `wake` or `sleep` that ended last.
Period latestOverride(const Policy& policy, Instant now);

/// The first that matches.
const Spans* matching(const std::vector<Spans>& candidates, schedule::Moment& moment);

}  // namespace downscaler::policy
