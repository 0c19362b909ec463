#pragma once

#include "downscaler/controller/controller.hpp"

namespace downscaler::controller {

/// For each write of a single pass. The daemon never gives up.
struct Tries {
  unsigned onConflict = 10;
  unsigned onThrottling = 10;
};

struct PassResult {
  bool failed = false;  ///< Something could not be read or written, or is invalid.
  bool interrupted = false;
  std::uint64_t writes = 0;
  std::map<Symbol, std::uint64_t> stranded;  ///< By namespace.
  std::vector<std::string> unread;           ///< Included resources.
  std::set<Symbol> listedTypes;
};

/// Drives a Controller until every decision is carried out or given up. It lists once, and watches only while a unit
/// waits for a neighbour. Throws ClusterError.
PassResult runOnce(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options,
                   Tries tries);

}  // namespace downscaler::controller
