#pragma once

#include <map>
#include <string>
#include <vector>

namespace downscaler::simulator {

/// A scheduler that spreads pods, and an autoscaler of equal nodes. It goes by cores alone, and a minute at a time.
class NodeAutoscaler {
 public:
  struct Settings {
    double nodeCores = 8;
    double daemonSetCores = 0;  ///< On each node.
    /// It drains only a node that is emptier. That is a half for the cluster autoscaler, and 1 for Karpenter.
    double threshold = 0.5;
  };
  /// The cores of each, by its name.
  using Pods = std::map<std::string, double>;

  explicit NodeAutoscaler(const Settings& settings);

  void passAMinute(const Pods& wanted);
  /// Those that have joined the cluster.
  [[nodiscard]] std::vector<int> nodes() const;

 private:
  struct Node {
    int number = 1;
    int minutesToJoin = 0;
    int minutesUnneeded = 0;
    Pods pods;
  };

  [[nodiscard]] double roomOn(const Node& node) const;
  void schedule(const std::string& pod, double cores);
  /// Returns whether its pods fit on the others. With `moves`, it puts them there.
  bool drain(const Node& node, bool moves);

  Settings settings_;
  std::vector<Node> nodes_;
  Pods placed_;
  int made_ = 1;
};

}  // namespace downscaler::simulator
