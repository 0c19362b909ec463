#pragma once

#include "role_bindings.hpp"
#include "savings.hpp"
#include "viewer.hpp"

namespace downscaler::portal {

net::HttpReply replyTo(const Refusal& refusal);

/// The routes under `/api/v1/`, and how much each user may ask of them.
class Api {
 public:
  Api(kube::Client& client, const Options& options, const ClusterWatcher& cluster, NamespaceList& list);

  /// `route` is the rest of the path. Throws Refusal.
  net::Handle handle(const Identity& identity, std::string_view route, const net::HttpRequest& request,
                     net::Responder& responder);

 private:
  class Call;
  struct Account {
    Account(kube::Client& client, const Identity& identity, std::string name);

    Viewer viewer;
    kube::TokenBucket reads;
    kube::TokenBucket writes;
    std::size_t calls = 0;
    std::size_t streams = 0;
    net::TimePoint lastSeen;
  };

  Account& accountOf(const Identity& identity);
  void tidy();

  void list(Call& call);
  void stream(Call& call, const net::HttpRequest& request);
  void preview(Call& call, const net::HttpRequest& request);
  /// Runs `step` once the user's rights in all of them are known. Throws Refusal if that would take too long.
  void afterReviewOfAll(Call& call, const std::vector<Symbol>& namespaces, const net::Task& step);
  void askAboutLikely(Viewer& viewer, Seconds mostAge) const;
  void savings(Call& call);
  void explain(Call& call, const Symbol& ns);
  void history(Call& call, const Symbol& ns);
  void write(Call& call, const Symbol& ns, Action action, const net::HttpRequest& request);
  Rights rightsToSee(const Call& call, const Symbol& ns) const;

  kube::Client& client_;
  const ClusterWatcher& cluster_;
  NamespaceList& list_;
  std::string ownName_;
  Savings savings_;
  std::optional<RoleBindings> roleBindings_;  // Behind a proxy.
  std::map<Identity, Account> accounts_;
  std::size_t streams_ = 0;
  net::Timer tidying_;
  std::list<kube::Pipeline> underWay_;  // A write goes on even if its caller has left.
};

}  // namespace downscaler::portal
