#pragma once

#include "downscaler/operations/status.hpp"

// One namespace, for someone who only wants to know whether they can use it.
namespace downscaler::operations {

struct Overview {
  NamespaceStatus status;
  Tags labels;
  std::optional<plan::PlacedOverride> request;  ///< The strongest.
  std::vector<plan::Warning> holdouts;          ///< What does not follow it.
  std::vector<plan::PlacedOverride> wakes;      ///< Named or not, in force or booked.
  std::optional<Seconds> limit;                 ///< On the length of a wake.
  std::size_t warnings = 0;
  bool needsPods = false;  ///< As evidence.
  bool needsEvents = false;
  Instant validUntil = endOfTime;  ///< Unless an object changes.
};

/// Unset if no such namespace has been read.
std::optional<Overview> overviewOf(const Lookup& lookup, const plan::Evidence& evidence, const Symbol& ns, Instant at);

/// The end of a pause of the whole cluster that is in force.
std::optional<Instant> clusterPausedUntil(const Lookup& lookup, Instant at);

}  // namespace downscaler::operations
