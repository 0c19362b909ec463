#pragma once

#include <list>
#include <utility>

#include "downscaler/net/loop.hpp"

namespace downscaler::net {

/// Those who wait for one piece of shared work. Each can leave by destroying its handle.
template <typename Result>
class Waiters {
 public:
  using Done = std::function<void(const Result&)>;

  [[nodiscard]] Handle add(Done done) {
    auto waiter = std::make_unique<Waiter>();
    waiter->done = std::make_shared<Done>(std::move(done));
    waiting_.emplace_back(waiter->done);
    return waiter;
  }

  /// One who is added meanwhile waits for the next result.
  void notify(const Result& result) {
    for (const auto& weak : std::exchange(waiting_, {})) {
      if (const auto done = weak.lock()) (*done)(result);
    }
  }

 private:
  struct Waiter final : Pending {
    std::shared_ptr<Done> done;
  };

  std::list<std::weak_ptr<Done>> waiting_;
};

}  // namespace downscaler::net
