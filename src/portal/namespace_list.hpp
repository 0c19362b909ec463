#pragma once

#include <list>

#include "downscaler/net/waiters.hpp"
#include "downscaler/operations/overview.hpp"
#include "evidence.hpp"
#include "links.hpp"

namespace downscaler::portal {

/// Every namespace as the page shows it, worked out once for all viewers when something in it changes.
class NamespaceList {
 public:
  struct Entry {
    Symbol name;
    std::uint64_t revision = 0;        ///< Each change to the list has the next.
    std::optional<json::Packed> item;  ///< Unset for a namespace that has just gone.
    plan::Phase phase = plan::Phase::Awake;
    Instant since;  ///< When that phase was first seen.
    Instant validUntil = endOfTime;
  };

  NamespaceList(kube::Client& client, const ClusterWatcher& cluster, const controller::Namespaces& namespaces);

  /// An empty name is all of them.
  void reconsider(const Symbol& ns);

  [[nodiscard]] bool ready() const { return ready_; }
  /// The cluster's, and `lost`.
  [[nodiscard]] json::Node condition() const { return cluster_.condition().set("lost", behind_ || cluster_.lost()); }
  /// Null for one that is not there.
  [[nodiscard]] const Entry* find(const Symbol& ns) const;
  [[nodiscard]] std::vector<Symbol> names() const;
  [[nodiscard]] plan::Evidence evidenceIn(const Symbol& ns) const { return evidence_.in(ns); }
  /// The entry that changed next after that revision; null if none has.
  [[nodiscard]] const Entry* changedAfter(std::uint64_t revision) const;
  /// After the next change, or within a second.
  [[nodiscard]] net::Handle onNews(net::Task task) {
    return listeners_.add([task = std::move(task)](bool) { task(); });
  }

 private:
  void work();
  void update(const Symbol& ns, Instant now);
  void tick();
  void announce();
  void noteNeeds(const Symbol& ns, const std::optional<operations::Overview>& overview, bool firstSeen, Instant now);

  kube::Client& client_;
  const ClusterWatcher& cluster_;
  std::map<Symbol, Entry> entries_;
  std::map<std::uint64_t, const Entry*> byRevision_;
  std::uint64_t revision_ = 0;
  std::set<Symbol> due_;
  bool allDue_ = false;
  bool ready_ = false;
  bool behind_ = false;
  net::Waiters<bool> listeners_;
  net::Timer work_;
  net::Timer tick_;
  Instant lastTick_;
  Links links_;
  EvidenceReader evidence_;
};

}  // namespace downscaler::portal
