#pragma once

// What each operation needs to have read. These only add steps, which throw InputError or ClusterError. The operations
// themselves are pure functions of what has been loaded.

#include "downscaler/operations/override.hpp"
#include "downscaler/operations/status.hpp"

namespace downscaler::operations {

/// For `status` and `explain`. A step throws std::runtime_error for a name that is not found.
void loadTargets(kube::Pipeline& steps, Lookup& lookup, Instant at);
/// For the portal: the same, with the pods of every namespace.
void loadNamespaces(kube::Pipeline& steps, Lookup& lookup);
/// For `plan --diff`.
void loadWeek(kube::Pipeline& steps, Lookup& lookup);
/// For `report --unused`.
void loadActivity(kube::Pipeline& steps, Lookup& lookup);
/// With every kind, unless the daemon's are known.
void loadForOverride(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request);

/// The collections that may explain a unit's phase, with no namespace set.
kube::Collection podsAsEvidence();
kube::Collection eventsAsEvidence();
/// What one object of those tells; unset if nothing.
std::optional<plan::Evidence> evidenceIn(std::string_view kind, json::View object);
/// Reads them only where a unit needs it, and does without what it may not read.
void loadEvidence(kube::Pipeline& steps, const Source& source, const std::vector<UnitStatus>& units,
                  plan::Evidence& evidence);

}  // namespace downscaler::operations
