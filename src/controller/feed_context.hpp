#pragma once

#include "definitions.hpp"
#include "read_reporter.hpp"

namespace downscaler::controller {

/// What all the readers of one Mirror share.
struct FeedContext {
  kube::Client& client;
  kube::Discovery& discovery;
  Definitions& definitions;
  ReadReporter& reporter;
  Cache& cache;
  workload::Kinds& kinds;
  const MirrorOptions& options;
  /// With the namespace whose coverage has changed; empty for all.
  std::function<void(const Symbol& ns)> onCoverage;
  /// What was forbidden has been read.
  net::Task onGranted;
  /// An Informer of workloads or autoscalers has stopped or begun to be up to date.
  std::function<void(const Symbol& ns)> onConnection;
  bool mayReadClusterScoped = true;
};

}  // namespace downscaler::controller
