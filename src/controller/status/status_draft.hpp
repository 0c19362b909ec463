#pragma once

#include "downscaler/controller/options.hpp"
#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller {

/// Differs where a decision does in more than the times and counts that it names.
std::uint32_t gistOf(const plan::Decision& decision, bool asleep);

struct KnownDetails {
  plan::Details details;
  std::size_t present = 0;  ///< A print of the decision and the surroundings at that time.
  Instant since;
  bool isInUse = false;  ///< It has been asked for since room was last made.
};

/// Those that were worked out lately. Units whose surroundings do not count share them.
using SharedDetails = std::map<std::uint64_t, KnownDetails>;

/// Each step of a wave or an outage changes a unit's surroundings. Its week may lag behind them for so long.
constexpr Seconds longestLagOfAWeek{30};

/// One namespace's status, gathered unit by unit. The coming week is worked out once for all that share it.
class StatusDraft {
 public:
  StatusDraft(const Mirror& mirror, const plan::Planner& planner, SharedDetails& weeks, const StatusOptions& options,
              const Symbol& ns, Instant now);

  /// Returns its copies of sizes.
  std::span<const plan::SizeCopy> add(const workload::Unit& unit, const plan::Decision& decision, Instant now);

  PublishedStatus status;
  std::vector<plan::SizeCopy> sizes;
  bool isWanted = false;  ///< Something has a schedule, an override or saved state.
  bool lags = false;      ///< A week may be out of date.

 private:
  [[nodiscard]] SharedDecision shared(const workload::Unit& unit, const plan::Decision& decision,
                                      plan::PrintOfFuture future, Instant now);

  const Mirror& mirror_;
  const plan::Planner& planner_;
  SharedDetails& weeks_;
  std::map<std::uint64_t, std::size_t> placesByPrint_;
};

}  // namespace downscaler::controller
