#pragma once

#include <memory>
#include <stdexcept>

#include "downscaler/controller/cache.hpp"
#include "downscaler/kube/store.hpp"
#include "downscaler/policy/policy.hpp"

namespace downscaler::controller {

using kube::Coverage;
using kube::Namespaces;

/// A command cannot go on, because the API server cannot be reached or refuses it.
class ClusterError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

ClusterError unreachable(const kube::Client& client, const kube::Response& response);

struct MirrorOptions {
  /// False is for commands: everything is listed once, and what keeps failing is given up.
  bool watch = true;
  bool podForceUptime = true;
  bool backends = true;               ///< Read which workloads serve webhooks and APIs, and so must not be put down.
  bool jobs = true;                   ///< Read CronJobs for `wake-on-job` and, where anything has `overtime`, Jobs.
  bool needsNamespaces = true;        ///< Their settings count. Else one that we may not read is no failure.
  bool podsOfNamespacesOnly = false;  ///< Of `namespaces`, though a pod anywhere in the daemon's view may count.
  std::string controlNamespace;       ///< Empty not to read the control ConfigMap.
  bool controlQuietly = false;
  bool keepLabels = false;
  bool keepPodLabels = false;
  bool quiet = false;        ///< No warnings about what cannot be read.
  bool fewerRights = false;  ///< For a command: the daemon may well read what we may not.
  Seconds namespacePollInterval{30};
  /// The plurals of kinds to read although they are not included.
  std::set<std::string> alsoRead;
  bool alsoReadQuietly = false;
  std::set<std::string> named;  ///< The plurals of those that a command's operands name.
  /// If set, these need no discovery, and no other kind is read but those in `alsoRead`.
  std::optional<std::vector<kube::Resource>> onlyThese;
  /// Read only these, whatever the filters let in.
  Namespaces namespaces;
};

/// Keeps the cache equal to the parts of the cluster that decisions depend on, and knows what it could not read.
class Mirror {
 public:
  struct Listener {
    Cache::OnChange onChange = [](const workload::Record*, const workload::Record*) {};
    Cache::OnStatus onStatus = [](const workload::Record&) {};
    /// What can be read has changed in that namespace, or with an empty one in all, so decisions may have.
    std::function<void(const Symbol&)> onCoverage = [](const Symbol&) {};
    /// The same for `isUpToDate`, which changes no decision.
    std::function<void(const Symbol&)> onConnection = [](const Symbol&) {};
  };

  /// What the cache held of an object when a request about it was sent.
  struct CachedVersion {
    workload::ObjectKey key;
    std::string version;
    std::optional<std::uint16_t> listing;  ///< Unset where the reply counts even if a list has begun since.
  };

  Mirror(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, const MirrorOptions& options,
         Listener listener);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  /// For a command that has listed, and now waits for changes.
  void follow();
  /// Call when the policy file has changed.
  void readWhatRulesNeed();

  /// Whether the unit's own objects or its policy are still coming in, so that it must not be decided yet.
  [[nodiscard]] bool isPending(const workload::ObjectKey& unit) const;
  /// Whether we would hear of a change to any of its objects at once.
  [[nodiscard]] bool isUpToDate(const workload::Unit& unit) const;
  [[nodiscard]] bool isAnythingUpToDate() const;
  /// Whether nothing holds decisions back any more, and some included kind is accounted for.
  [[nodiscard]] bool synced() const;
  /// The resources that were never read, for another cause than a missing right.
  [[nodiscard]] std::vector<std::string> failing() const;
  /// The included kinds that cannot be read everywhere, for whatever cause.
  [[nodiscard]] std::vector<const workload::Kind*> unread() const;
  /// Those that it has asked for, and was nowhere refused.
  [[nodiscard]] std::set<Symbol> listedTypes() const;
  /// Whether that namespace may have objects of that type which we have not seen.
  [[nodiscard]] bool mayLack(const Symbol& type, const Symbol& ns) const;
  /// Whether something that was read, or is included, cannot be read now for another cause than a missing right.
  [[nodiscard]] bool stale() const;
  /// For a command: whether everything is listed or given up. Throws ClusterError if the server is out of reach.
  [[nodiscard]] bool finished() const;
  /// Whether something that was asked for could not be read.
  [[nodiscard]] bool incomplete() const;

  [[nodiscard]] const Cache& cache() const;
  [[nodiscard]] const workload::Inventory& inventory() const { return cache().inventory(); }
  [[nodiscard]] workload::Unit unit(const workload::ObjectKey& key) const;
  [[nodiscard]] const kube::Resource& resourceOf(const workload::Kind& kind) const;

  /// To be changed at once, for that namespace or with none for any.
  workload::Observations& observe(const Symbol& ns = {});
  void noteStandingDown(const workload::ObjectKey& unit, bool standsDown);
  void noteVisit(const workload::ObjectKey& unit, std::string visitor);

  [[nodiscard]] CachedVersion cachedVersionOf(const workload::Record& record) const;
  /// Takes in the object of a reply, unless something newer is known; unset for one that a list by name lacks.
  void replied(const CachedVersion& cached, std::optional<workload::Record> record);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace downscaler::controller
