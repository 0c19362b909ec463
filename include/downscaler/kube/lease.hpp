#pragma once

#include "downscaler/kube/client.hpp"

namespace downscaler::kube {

struct LeaseOptions {
  std::string ns;
  std::string name = "downscaler-lease";
  std::string identity;
  Seconds duration{15};
  Seconds renewDeadline{10};
  Seconds renewEvery{2};
  Seconds lookEvery{1};  ///< While standing by.
};

/// Leader election on a Lease, by the same rules as client-go, so that the two can share one.
class Election {
 public:
  /// `onChange` runs when `leading` has changed.
  Election(Client& client, LeaseOptions options, net::Task onChange);

  /// Hands the lease back, if we hold it, and takes no further part.
  void resign(net::Task done);

  /// Turns false at the renew deadline, whether or not the loop has had a turn since.
  [[nodiscard]] bool leading() const { return loop_.now() < leadingUntil_; }

 private:
  void attempt();
  void observe(const Response& response);
  void claim();
  void release();
  void write(std::string method, std::string body, std::function<void(const Response&)> done);
  bool remember(const Response& response);
  void failed(const Response& response);
  void next(Seconds delay);
  void announce();

  Client& client_;
  net::Loop& loop_;
  LeaseOptions options_;
  net::Task onChange_;
  net::Task onResigned_;
  net::Timer timer_;
  net::Timer deadline_;
  net::Handle request_;
  std::string lease_;  // As last read; empty if there is none.
  std::string record_;
  std::string holder_;
  std::int64_t transitions_ = 0;
  net::TimePoint expiry_;  // Counted from when we saw the record change; its own times are another clock's.
  net::TimePoint leadingUntil_;
  bool announcedLeading_ = false;
  bool busy_ = false;
  std::string lastError_;
};

}  // namespace downscaler::kube
