#pragma once

#include "downscaler/plan/decision.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

enum class Goal : std::uint8_t { FollowSchedules, RestoreEverything };

/// Decides what becomes of a unit. It does no I/O and is told the time.
class Planner {
 public:
  /// Throws InputError if a flag or variable is invalid.
  explicit Planner(policy::Config config, Goal goal = Goal::FollowSchedules)
      : resolver_(std::move(config)), goal_(goal) {}

  [[nodiscard]] const policy::Resolver& resolver() const { return resolver_; }

  /// `caughtUpAt` is when the unit last needed no write. A downscale period that ended since then is still carried
  /// out, so that one shorter than a wave of writes reaches every unit.
  [[nodiscard]] Decision decide(const workload::Unit& unit, Instant now, const Memory& memory = {},
                                Instant caughtUpAt = endOfTime) const;

  /// The next instant at which the state differs.
  [[nodiscard]] std::optional<Instant> nextChange(const workload::Unit& unit, Instant now) const;

 private:
  policy::Resolver resolver_;
  Goal goal_;
};

}  // namespace downscaler::plan
