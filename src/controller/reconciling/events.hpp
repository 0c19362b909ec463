#pragma once

#include <deque>
#include <map>

#include "downscaler/controller/mirror.hpp"
#include "downscaler/kube/retry.hpp"

namespace downscaler::controller {

/// Posts Events, one at a time and only while no scaling write is waiting.
class Events {
 public:
  struct Event {
    workload::ObjectKey object;
    std::string_view reason;  ///< A literal.
    Symbol message;
    Instant time;              ///< Set by `add`.
    std::optional<Code> code;  ///< Set for a warning.
    Symbol apiVersion;         ///< Set, with any `uid`, for an object that is not in the cache.
    Symbol uid;
  };

  Events(kube::Client& client, const Mirror& mirror, std::function<bool()> mayPost);

  void add(Event event);
  /// Call when `mayPost` may have become true.
  void pump();
  [[nodiscard]] bool idle() const { return request_ == nullptr && queue_.empty(); }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  void post(const Event& event, std::string_view apiVersion, std::string_view uid);
  void posted(const Event& event, const kube::Response& response);

  kube::Client& client_;
  const Mirror& mirror_;
  std::function<bool()> mayPost_;
  kube::Retry timer_;
  std::deque<Event> queue_;
  std::map<Symbol, net::TimePoint> refusedUntil_;  // By namespace.
  net::Handle request_;
  bool warned_ = false;
  std::uint64_t dropped_ = 0;
};

}  // namespace downscaler::controller
