#pragma once

#include "cluster_watcher.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

/// Narrows a request to what the rights allow. Throws Refusal.
operations::OverrideRequest permitted(Action action, operations::OverrideRequest request, Rights rights,
                                      const Symbol& ns);

/// Adds the steps that write it and await the daemon's answer, as the commands do. `answer` gets their JSON. Throws
/// Refusal, as do the steps, beside what those of the commands throw.
void carryOut(kube::Pipeline& steps, const ClusterWatcher& cluster, const Symbol& ns,
              const operations::OverrideRequest& request, std::string& answer);

}  // namespace downscaler::portal
