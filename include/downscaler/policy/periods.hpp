#pragma once

#include <cstdint>
#include <string>

#include "downscaler/policy/policy.hpp"
#include "downscaler/schedule/moment.hpp"

namespace downscaler::policy {

enum class Direction : std::uint8_t { Up, Down, Neither };

enum class Rule : std::uint8_t {
  Inside,
  Outside,
  ForcedByPod,
  BetweenPeriods,
  BothPeriods,
  Requested,
  RequestEnded,
  Holiday,
  Ahead,
  Activity,  ///< The planner's, which knows the neighbours.
};

/// What the schedules say at one instant, and which of them said it.
struct Verdict {
  Direction direction = Direction::Neither;
  Rule rule = Rule::BetweenPeriods;
  const Spans* spans = nullptr;  ///< Null where no one span decides.
  const schedule::Holiday* holiday = nullptr;

  /// Whether it outranks the schedules, holidays and activity.
  [[nodiscard]] bool isForced() const;
};

/// Forced up, forced down, waking ahead, holidays, periods, then uptime and not downtime. `podForcesUptime` gives way
/// to an annotation or a rule.
Verdict judge(const Policy& policy, bool podForcesUptime, schedule::Moment& moment);

/// Whether it would be down if nobody had asked for anything, forced it up or excluded it.
bool sleepsBySchedule(const Policy& policy, schedule::Moment& moment);

struct Period {
  Direction direction = Direction::Neither;
  Instant end;
};

/// Between periods: the one that ended last.
Period latestPeriod(const Policy& policy, Instant now);
/// The `wake` or `sleep` that ended last.
Period latestOverride(const Policy& policy, Instant now);

std::string describe(const Verdict& verdict, const Policy& policy, std::string_view forcingPod);

/// The first that matches.
const Spans* matching(const std::vector<Spans>& candidates, schedule::Moment& moment);

}  // namespace downscaler::policy
