#pragma once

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
    places_.emplace(key, queue_.emplace(priority, key));
  }
  void remove(const Key& key) {
    if (const auto place = places_.extract(key)) queue_.erase(place.mapped());
  }
  Key pop() {
    auto key = queue_.begin()->second;
    remove(key);
    return key;
  }

  [[nodiscard]] bool empty() const { return queue_.empty(); }
  [[nodiscard]] std::size_t size() const { return queue_.size(); }
  [[nodiscard]] Priority firstPriority() const { return queue_.begin()->first; }
  /// Unset if it is not in the queue.
  [[nodiscard]] std::optional<Priority> priorityOf(const Key& key) const {
    const auto place = places_.find(key);
    return place != places_.end() ? std::optional(place->second->first) : std::nullopt;
  }

  /// In place of any earlier back-off of that key.
  void backOff(const Key& key, net::Duration delay) {
    backoffs_[key] = loop_.after(delay, [this, key] { onRetry_(backoffs_.extract(key).key()); });
  }
  void endBackoff(const Key& key) { backoffs_.erase(key); }
  [[nodiscard]] bool isBackingOff(const Key& key) const { return backoffs_.contains(key); }
  [[nodiscard]] bool idle() const { return queue_.empty() && backoffs_.empty(); }

 private:
  using Queue = std::multimap<Priority, Key>;

  net::Loop& loop_;
  std::function<void(const Key&)> onRetry_;
  Queue queue_;
  std::map<Key, typename Queue::iterator> places_;
  std::map<Key, net::Handle> backoffs_;
};

}  // namespace downscaler::kube
