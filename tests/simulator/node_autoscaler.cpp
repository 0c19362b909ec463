#include "node_autoscaler.hpp"

#include <algorithm>

namespace downscaler::simulator {
namespace {

constexpr int minutesToStart = 3;
constexpr int minutesUnneededToGo = 10;

}  // namespace

NodeAutoscaler::NodeAutoscaler(const Settings& settings) : settings_(settings), nodes_(1) {}

double NodeAutoscaler::roomOn(const Node& node) const {
  double room = settings_.nodeCores - settings_.daemonSetCores;
  for (const auto& pod : node.pods) room -= pod.second;
  return room;
}

// A pod that fits on no node that has joined waits for a new one, and those are filled in turn.
void NodeAutoscaler::schedule(const std::string& pod, double cores) {
  auto home = std::ranges::max_element(nodes_, {},
                                       [&](const Node& node) { return node.minutesToJoin > 0 ? -1 : roomOn(node); });
  if (roomOn(*home) < cores || home->minutesToJoin > 0)
    home = std::ranges::find_if(nodes_, [&](const Node& node) { return roomOn(node) >= cores; });
  (home != nodes_.end() ? *home : nodes_.emplace_back(Node{++made_, minutesToStart})).pods[pod] = cores;
}

bool NodeAutoscaler::drain(const Node& node, bool moves) {
  std::vector<double> rooms;
  rooms.reserve(nodes_.size());
  for (const auto& other : nodes_) rooms.push_back(&other == &node || other.minutesToJoin > 0 ? 0 : roomOn(other));
  for (const auto& [pod, cores] : node.pods) {
    const auto room = std::ranges::find_if(rooms, [needed = cores](double left) { return left >= needed; });
    if (room == rooms.end()) return false;
    *room -= cores;
    if (moves) nodes_[static_cast<std::size_t>(room - rooms.begin())].pods[pod] = cores;
  }
  return true;
}

void NodeAutoscaler::passAMinute(const Pods& wanted) {
  if (wanted != placed_) {
    for (auto& node : nodes_) std::erase_if(node.pods, [&](const auto& pod) { return !wanted.contains(pod.first); });
    for (const auto& [pod, cores] : wanted) {
      if (!placed_.contains(pod)) schedule(pod, cores);
    }
    placed_ = wanted;
  }
  for (auto& node : nodes_) {
    node.minutesToJoin = std::max(node.minutesToJoin - 1, 0);
    const bool isUnneeded = 1 - (roomOn(node) / settings_.nodeCores) < settings_.threshold && drain(node, false);
    node.minutesUnneeded = isUnneeded ? node.minutesUnneeded + 1 : 0;
  }
  // Empty nodes go together, and of the others one a minute.
  bool hasDrained = false;
  for (auto node = nodes_.begin(); node != nodes_.end() && nodes_.size() > 1;) {
    const bool goes = node->minutesUnneeded >= minutesUnneededToGo &&
                      (node->pods.empty() || (!hasDrained && drain(*node, false) && drain(*node, true)));
    hasDrained = hasDrained || (goes && !node->pods.empty());
    node = goes ? nodes_.erase(node) : std::next(node);
  }
}

std::vector<int> NodeAutoscaler::nodes() const {
  std::vector<int> numbers;
  for (const auto& node : nodes_) {
    if (node.minutesToJoin == 0) numbers.push_back(node.number);
  }
  return numbers;
}

}  // namespace downscaler::simulator
