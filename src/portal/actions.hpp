#pragma once

#include "cluster_watcher.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

/// Narrows a request to what the rights allow. Throws Refusal.
operations::Override permitted(Action action, operations::Override request, Rights rights, const Symbol& ns);

/// An errand: writes the request as the commands do, and returns their JSON with `holdouts`. Throws Refusal.
std::string carryOut(const ClusterWatcher& cluster, const Symbol& ns, const operations::Override& request);

}  // namespace downscaler::portal
