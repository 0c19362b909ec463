#pragma once

#include "downscaler/survey/nodes.hpp"

namespace downscaler::survey {

/// The disruption budget that a pod is under.
struct Cover {
  const Budget* budget = nullptr;
  bool exhausted = false;
  const Budget* second = nullptr;
};

/// What keeps one node at the quietest time, by the default rules of Karpenter or of the cluster autoscaler from 1.33.
class Eviction {
 public:
  Eviction(const Census& census, const Node& node, const Forecast& week)
      : census_(census), node_(node), platform_(week.platform), at_(week.quietest) {}

  [[nodiscard]] bool isKarpenters() const { return !node_.karpenterPool.empty(); }
  /// Whether the pod neither blocks the node nor counts towards its load.
  [[nodiscard]] bool ignores(const Pod& pod) const;
  [[nodiscard]] std::optional<Blocker> blockerOfNode() const;
  [[nodiscard]] std::optional<Blocker> blockerOf(const Pod& pod, Cover cover) const;

 private:
  [[nodiscard]] std::optional<Blocker> underKarpenter(const Pod& pod) const;
  [[nodiscard]] std::optional<Blocker> underClusterAutoscaler(const Pod& pod, Cover cover) const;
  [[nodiscard]] Blocker blocker(const Pod& pod, std::string_view why, std::string_view fix) const;

  const Census& census_;
  const Node& node_;
  const std::set<ObjectKey>& platform_;
  Instant at_;
};

}  // namespace downscaler::survey
