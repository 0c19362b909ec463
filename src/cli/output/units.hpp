#pragma once

#include "downscaler/operations/status.hpp"

// How the commands word a unit.
namespace downscaler::cli {

/// Like `deployment/web`.
std::string shortNameOf(const workload::ObjectKey& key);
std::string describeState(const operations::UnitStatus& unit);
/// Like `2-10`. The autoscaler must have saved bounds.
std::string describeSavedBounds(const operations::AutoscalerStatus& hpa);

/// Logs each warning of the units once.
void logWarnings(const std::vector<operations::UnitStatus>& units);

}  // namespace downscaler::cli
