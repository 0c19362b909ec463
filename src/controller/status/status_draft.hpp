#pragma once

#include "downscaler/controller/options.hpp"
#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller {

/// Differs where a decision does in more than the times and counts that it names.
std::uint32_t gistOf(const plan::Decision& decision, bool asleep);

/// Those that were worked out lately, by a print of all that they follow from.
using SharedDetails = std::map<std::uint64_t, plan::Details>;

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

 private:
  [[nodiscard]] SharedDecision shared(const workload::Unit& unit, const plan::Decision& decision, std::uint64_t future,
                                      Instant now) const;

  const Mirror& mirror_;
  const plan::Planner& planner_;
  SharedDetails& weeks_;
  std::map<std::uint64_t, std::size_t> placesByPrint_;
};

}  // namespace downscaler::controller
