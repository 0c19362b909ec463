#pragma once

#include <map>
#include <set>

#include "downscaler/plan/view.hpp"
#include "downscaler/support/selector.hpp"
#include "downscaler/survey/backups.hpp"
#include "downscaler/survey/node_pool.hpp"
#include "downscaler/survey/routes.hpp"

// What `doctor` and `report` know of a cluster beyond its units. Nothing here does I/O or reads the clock.

namespace downscaler::survey {

using workload::ObjectKey;
using workload::Resources;

struct Pod {
  ObjectKey key;
  Tags labels;
  Symbol ownerType;  ///< Of its controller.
  Symbol ownerName;
  Symbol node;
  Resources requests;
  Tags unrequested;  ///< A resource, and a container that has no request for it.
  Instant created;
  Instant undisturbedUntil;  ///< By `karpenter.sh/do-not-disrupt`.
  std::int32_t priority = 0;
  std::optional<bool> safeToEvict;
  std::optional<Notice> trouble;  ///< Why it is not ready.
  bool staysUntilDone = false;    ///< By `safe-to-evict: on-completion`.
  bool ready = false;
  bool mirror = false;
  bool localStorage = false;
  bool runsToAnEnd = false;

  [[nodiscard]] bool belongsToNode() const { return mirror || ownerType.view().starts_with("DaemonSet"); }
};

/// Something that makes pods from a template.
struct Controller {
  ObjectKey key;
  Tags labels;  ///< Of its pods.
  Selector selector;
  std::optional<ObjectKey> owner;
  Tags unrequested;
  MountedClaims claims;
  std::int64_t replicas = 1;
  std::optional<std::int64_t> running;  ///< Unset where it has no status, as in a manifest.
};

struct Metric {
  std::string type;
  std::string name;
  std::string container;
  bool utilisation = false;
  double target = 0;
  std::optional<double> current;

  [[nodiscard]] bool isPerPod() const { return type != "External" && type != "Object"; }
};

struct Condition {
  bool holds = false;
  std::string reason;
  std::string message;
};

struct Hpa {
  ObjectKey key;
  ObjectKey target;
  std::int64_t maxReplicas = 1;
  std::vector<Metric> metrics;
  std::optional<Condition> ableToScale;
  std::optional<Condition> scalingActive;
};

struct Node {
  Resources allocatable;
  workload::Billing billing = workload::Billing::ByNode;
  bool controlPlane = false;
  bool ready = true;
  bool takesPods = true;  ///< False if it is cordoned, or not ready.
  bool scaleDownDisabled = false;
  bool doNotDisrupt = false;
  std::string karpenterPool;  ///< Empty where the cluster autoscaler is in charge.

  /// It is a machine that several pods may share.
  [[nodiscard]] bool isShared() const {
    return !controlPlane && (billing == workload::Billing::ByNode || billing == workload::Billing::ByPod);
  }
};

struct Budget {
  ObjectKey key;
  std::optional<Selector> selector;  ///< Unset matches nothing.
  workload::Value minAvailable;
  workload::Value maxUnavailable;
};

struct Event {
  std::string message;
  std::optional<Instant> last;
  std::int64_t count = 0;
};

/// Who last wrote an annotation, going by `managedFields`.
struct Author {
  std::string manager;
  std::string time;  ///< Of that manager's last write to the object.
};

struct Census {
  std::map<ObjectKey, Pod> pods;  ///< Without those that have ended or are ending.
  std::map<ObjectKey, Controller> controllers;
  std::map<ObjectKey, Hpa> hpas;
  std::map<ObjectKey, Budget> budgets;
  std::map<ObjectKey, Backup> backups;
  std::map<std::string, Node, std::less<>> nodes;
  std::map<std::string, NodePool, std::less<>> pools;
  std::map<std::pair<ObjectKey, std::string>, Event> events;  ///< The latest, by object and reason.
  std::map<std::string, Condition, std::less<>> apis;         ///< Whether each API group is available.
  std::set<std::pair<Symbol, Symbol>> defaultedRequests;  ///< A namespace, and a resource that its LimitRange fills in.
  std::map<std::pair<ObjectKey, std::string>, Author> authors;  ///< Of our settings, by object and annotation.
  std::set<ObjectKey> forcingPods;
  Routing routing;
  /// The kinds of which every object is here.
  std::set<std::string, std::less<>> kindsRead;

  /// Takes an object of any kind, and keeps what matters of it. Throws InputError.
  void add(std::string_view group, std::string_view kind, json::View object);

  /// The workload that a pod or a ReplicaSet belongs to, or else itself.
  [[nodiscard]] ObjectKey workloadOf(const Pod& pod) const;
  [[nodiscard]] ObjectKey workloadOf(const Controller& controller) const;
  /// Whether it matters for some node how long a downtime lasts.
  [[nodiscard]] bool hasTimedPools() const { return !pools.empty(); }
  /// What the pods and the daemon's Events add to the view.
  [[nodiscard]] plan::Evidence evidence() const;
  /// The latest event whose reason starts so, unless it is older than `since`.
  [[nodiscard]] const Event* latestEvent(const ObjectKey& object, std::string_view reason, Instant since) const;
};

}  // namespace downscaler::survey
