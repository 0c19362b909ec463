#pragma once

#include "downscaler/survey/forecast.hpp"

namespace downscaler::survey {

/// A node at the quietest time of the week.
struct NodeForecast {
  struct Tenant {
    ObjectKey workload;
    double share = 0;         ///< Of the node's fuller resource.
    bool couldSleep = false;  ///< It does not, and a schedule for it is worth suggesting.
  };
  std::string name;
  std::string_view resource;  ///< The fuller one.
  double share = 0;
  double daemonSetShare = 0;
  bool karpenter = false;  ///< Else it is the cluster autoscaler's.
  bool overThreshold = false;
  std::vector<Tenant> tenants;  ///< Largest first, with the DaemonSets.
  std::vector<Blocker> blockers;
  bool couldEmpty = false;
  bool couldEmptyAwake = false;  ///< Even if nothing slept.
  std::set<Symbol> pinnedBy;     ///< The namespaces of the pods that block it or fill it.

  [[nodiscard]] bool pinned() const { return overThreshold || !blockers.empty(); }
};

inline constexpr std::string_view nodeEstimateMethod =
    "At the quietest time of the week, a node counts if the rules of the cluster autoscaler or of Karpenter let it go, "
    "and its remaining pods fit on the schedulable nodes that stay, by requests alone. "
    "Affinity, taints, volumes and node group minimums are not considered.";

/// Without the control plane's nodes, and virtual ones. `threshold` is from 0 to 1.
std::vector<NodeForecast> nodesAtNight(const Census& census, const Forecast& week, double threshold);

}  // namespace downscaler::survey
