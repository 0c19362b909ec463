#pragma once

#include "downscaler/controller/history.hpp"
#include "downscaler/kube/store.hpp"
#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

/// What the daemons have said in some namespaces. An empty namespace stands for what is cluster-scoped.
class Statuses {
 public:
  struct Options {
    Namespaces namespaces;  ///< Empty for all.
    std::string daemon;     ///< Only that of this namespace; empty for any.
    bool live = false;
    bool withHistory = false;
    std::function<void(const Symbol&)> onChange = [](const Symbol&) {};
  };

  /// Begins to read.
  Statuses(kube::Client& client, Options options);
  explicit Statuses(const Manifests& manifests);
  Statuses(const Statuses&) = delete;
  Statuses& operator=(const Statuses&) = delete;

  /// Reads the status of the cluster-scoped too.
  void addDaemonIn(const std::string& ns);
  /// Whether all is read or given up. Throws ClusterError if the server is out of reach.
  [[nodiscard]] bool loaded() const;
  /// Keeps them up to date, while the loop runs.
  void follow();
  /// For when their watches may have gone silent.
  void listAgain();
  [[nodiscard]] std::uint64_t changes() const { return changes_; }

  /// One for each daemon, the latest first. They last until the loop runs again.
  [[nodiscard]] std::vector<const controller::PublishedStatus*> in(const Symbol& ns) const;
  [[nodiscard]] bool mayRead(const Symbol& ns) const;
  /// Why none can be shown there, and what would help; empty if there is one.
  [[nodiscard]] std::string whyNoneIn(const Symbol& ns) const;
  /// By namespace.
  [[nodiscard]] std::map<Symbol, controller::History> histories() const;

  /// Null if no daemon names the unit.
  [[nodiscard]] const controller::SharedDecision* decisionOn(const workload::Unit& unit, Instant now) const;

 private:
  struct Content {
    std::string version;
    std::vector<controller::PublishedStatus> statuses;
    controller::History history;

    bool operator==(const Content& other) const { return version == other.version; }
  };

  [[nodiscard]] Content decode(json::View configMap, bool ofCluster) const;
  void read(std::map<Symbol, kube::Store<Content>>& stores, const kube::Collection& collection, bool ofCluster);
  [[nodiscard]] const kube::Store<Content>* storeOf(const Symbol& ns) const;
  void forEachIn(const Symbol& ns, const std::function<void(const Content&)>& visit) const;

  kube::Client* client_ = nullptr;
  Options options_;
  std::uint64_t changes_ = 0;
  std::optional<kube::Response> failure_;
  std::map<Symbol, kube::Store<Content>> stores_;         // By namespace, or one for all.
  std::map<Symbol, kube::Store<Content>> clusterStores_;  // By the daemon's namespace.
  std::multimap<Symbol, Content> fromFiles_;
};

/// The daemon's decision as it stands at that time, given what has become of the unit's objects since.
plan::Verdict verdictNow(const controller::SharedDecision& decision, const workload::Unit& unit, Instant now);

/// Settings that serve only to read the workloads that the statuses name. Unset unless each of the namespaces has one
/// that is whole.
std::optional<SettingsInForce> settingsFrom(const Statuses& statuses, const Namespaces& namespaces);

}  // namespace downscaler::operations
