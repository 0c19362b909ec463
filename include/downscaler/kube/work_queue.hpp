#pragma once

#include <list>
#include <map>
#include <optional>

#include "downscaler/net/loop.hpp"

namespace downscaler::kube {

/// The keys that need a write, each at most once. The lowest priority goes first, and equal ones keep their order.
template <typename Key, typename Priority = int>
class WorkQueue {
 public:
  /// `onRetry` gets a key whose back-off has ended, and may put it in again.
  WorkQueue(net::Loop& loop, std::function<void(const Key&)> onRetry) : loop_(loop), onRetry_(std::move(onRetry)) {}

  /// A key keeps its place if its priority stays the same.
  void put(const Key& key, Priority priority = {}) {
    if (priorityOf(key) == priority) return;
    remove(key);
    auto& lane = lanes_[priority];
    places_.emplace(key, Place{priority, lane.insert(lane.end(), key)});
  }
  void remove(const Key& key) {
    const auto place = places_.extract(key);
    if (!place) return;
    const auto lane = lanes_.find(place.mapped().priority);
    lane->second.erase(place.mapped().inLane);
    if (lane->second.empty()) lanes_.erase(lane);
  }
  Key pop() {
    auto key = lanes_.begin()->second.front();
    remove(key);
    return key;
  }

  [[nodiscard]] bool empty() const { return places_.empty(); }
  [[nodiscard]] std::size_t size() const { return places_.size(); }
  [[nodiscard]] Priority firstPriority() const { return lanes_.begin()->first; }
  /// Unset if it is not in the queue.
  [[nodiscard]] std::optional<Priority> priorityOf(const Key& key) const {
    const auto place = places_.find(key);
    return place != places_.end() ? std::optional(place->second.priority) : std::nullopt;
  }

  /// In place of any earlier back-off of that key.
  void backOff(const Key& key, net::Duration delay) {
    backoffs_[key] = loop_.after(delay, [this, key] { onRetry_(backoffs_.extract(key).key()); });
  }
  void endBackoff(const Key& key) { backoffs_.erase(key); }
  [[nodiscard]] bool isBackingOff(const Key& key) const { return backoffs_.contains(key); }
  [[nodiscard]] bool idle() const { return empty() && backoffs_.empty(); }

 private:
  struct Place {
    Priority priority;
    typename std::list<Key>::iterator inLane;
  };

  net::Loop& loop_;
  std::function<void(const Key&)> onRetry_;
  std::map<Priority, std::list<Key>> lanes_;
  std::map<Key, Place> places_;
  std::map<Key, net::Handle> backoffs_;
};

}  // namespace downscaler::kube
