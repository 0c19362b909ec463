#pragma once

// What the daemon makes of a `wake`, `sleep` or `pause` that has been written.

#include "downscaler/operations/override.hpp"
#include "downscaler/operations/status.hpp"

namespace downscaler::operations {

/// Whether the unit is meant to be what such an override asks for.
bool follows(policy::Action action, const plan::WorkloadView& unit);
std::string whyItDoesNotFollow(const plan::WorkloadView& unit);

struct DaemonAnswer {
  std::vector<plan::Warning> holdouts;  ///< They do not do what was asked. An error is a failure of the request.
  std::vector<plan::Warning> remarks;   ///< They do, but not at once, or at a price.
};

/// Adds the steps that wait for it, and note it in the objects too. The Lookup's source has to have statuses.
void awaitAnswer(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request, Seconds timeout,
                 std::vector<Annotated>& objects, DaemonAnswer& answer);

/// Of the units that follow a wake.
struct Readiness {
  std::size_t units = 0;
  std::vector<UnitStatus> notReady;
};

Readiness readinessOf(const Lookup& lookup, const std::vector<Annotated>& woken, const plan::Evidence& evidence,
                      Instant now);

}  // namespace downscaler::operations
