#pragma once

#include "downscaler/controller/single_pass.hpp"
#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

struct Restored {
  enum class Outcome : std::uint8_t { Everything, NotEverything, KeepsGoingBackToSleep };
  Outcome outcome = Outcome::Everything;
  std::uint64_t writes = 0;
};

/// Whoever uninstalls may not remember what the daemon included.
void includeEverything(workload::Kinds& kinds);

/// The planner's goal must be to restore everything. Throws ClusterError.
Restored restore(kube::Client& client, Settings& settings, controller::Tries tries);

}  // namespace downscaler::operations
