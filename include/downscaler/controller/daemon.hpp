#pragma once

#include "downscaler/controller/options.hpp"
#include "downscaler/plan/planner.hpp"

namespace downscaler::controller {

/// Runs until SIGTERM or SIGINT. Throws std::runtime_error if it cannot start.
void runDaemon(kube::Client& client, workload::Kinds& kinds, plan::Planner& planner, const Options& options);

struct PassResult {
  bool failed = false;  ///< Something could not be read or written, or is invalid.
  bool interrupted = false;
  std::uint64_t writes = 0;
};

/// Lists once and carries out every decision; again only while a unit waits for a neighbour. Throws ClusterError.
PassResult runOnce(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options);

}  // namespace downscaler::controller
