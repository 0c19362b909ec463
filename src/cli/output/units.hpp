#pragma once

#include "downscaler/operations/status.hpp"

// How the commands word a unit.
#include "output/terminal.hpp"

namespace downscaler::cli {

std::string describeState(const operations::UnitStatus& unit);
Cell cellOf(plan::Phase phase);
/// Like `1/3`, or `-` where that is not known.
std::string describeReadiness(const operations::UnitStatus& unit);
/// Its reason, with what is in the way or still to do.
std::string describeReason(const operations::UnitStatus& unit);
/// The commonest reason, with the first workload that is not as the namespace's phase suggests.
std::string describeReason(const operations::NamespaceStatus& ns);
/// Like `2-10`. The autoscaler must have saved bounds.
std::string describeSavedBounds(const operations::AutoscalerStatus& hpa);

/// Logs each warning of the units once.
void logWarnings(const std::vector<operations::UnitStatus>& units);

}  // namespace downscaler::cli
