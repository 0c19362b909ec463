#pragma once

#include <map>

#include "feed.hpp"

namespace downscaler::controller {

/// Fetches Namespaces by name where we may not list them, which is all that a Role can allow.
class NamespacePoller {
 public:
  NamespacePoller(const FeedContext& context, const Feed& namespaces, Seconds interval);

  /// Starts polling it, if the feed cannot read it.
  void want(const Symbol& ns);
  [[nodiscard]] bool pending() const { return unanswered_ > 0; }

 private:
  struct Poll {
    std::unique_ptr<kube::Timer> timer;
    bool answered = false;
    bool refused = false;
    unsigned failures = 0;
  };

  void fetch(const Symbol& ns);
  void fetched(const workload::ObjectKey& key, const std::string& sentAtVersion, const kube::Response& response);

  FeedContext context_;
  const Feed& feed_;
  Seconds interval_;
  std::map<Symbol, Poll> polls_;
  std::size_t unanswered_ = 0;
};

}  // namespace downscaler::controller
