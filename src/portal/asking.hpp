#pragma once

#include "cluster_watcher.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

/// Narrows a request to what the rights allow. Throws Refusal.
operations::Request permitted(Action action, operations::Request request, Rights rights, const Symbol& ns);

/// An errand: writes the request as the commands do, and returns their JSON with `holdouts`. Throws Refusal.
std::string carryOut(const ClusterWatcher& cluster, const Symbol& ns, const operations::Request& request);

}  // namespace downscaler::portal
