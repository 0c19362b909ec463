#pragma once

#include <string>
#include <vector>

#include "simulation.hpp"

namespace downscaler::simulator {

/// Chooses the daemon's flags, and fills the cluster with objects that the API server would accept and that nobody
/// would mean: orphans, missing members, any annotation on any kind, and broken values.
void createOddCluster(Simulation& simulation);

/// Deletes some objects, and annotates others.
void disturb(Simulation& simulation);

/// All the objects, as a List in JSON.
std::string dumpOf(const Simulation& simulation);

}  // namespace downscaler::simulator
