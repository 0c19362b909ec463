#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "downscaler/workload/backends.hpp"
#include "downscaler/workload/record.hpp"

namespace downscaler::workload {

class Inventory;

/// What could not be read and may hide a reason to stay up.
struct Unread {
  std::string_view what;         ///< Like `its Namespace`; empty if all is known.
  bool lacksObjects = false;     ///< Not even an earlier state of one of the unit's own objects is known.
  bool lacksSchedule = false;    ///< That may be the one with the schedule, and it should be readable soon.
  bool neighbours = false;       ///< Some other kind in its namespace, which matters only to activity.
  bool otherNamespaces = false;  ///< Some workloads elsewhere, which matters only to a shared dependency.
  bool jobs = false;             ///< Those of its namespace, which matters only to overtime.
};

/// A workload with whatever autoscales it. It points into the Inventory and lasts until that changes.
struct Unit {
  ObjectKey key;
  const Record* workload = nullptr;  ///< Null where an autoscaler's target is missing or unread.
  std::vector<const Record*> autoscalers;
  std::vector<const Record*> unpaired;  ///< Autoscalers of the workload that count something else.
  const Record* ns = nullptr;
  const Record* parent = nullptr;        ///< The CronJob of a Job.
  const Record* canary = nullptr;        ///< Of Flagger's primary: the workload that it is a copy of.
  const Record* volumeHolder = nullptr;  ///< See `Kind::volumesHeldBy`.
  const Record* forcingPod = nullptr;    ///< One of its own namespace, if there is one.
  const Record* control = nullptr;
  const Inventory* inventory = nullptr;  ///< For its neighbours.
  bool isCanary = false;                 ///< Flagger serves from a copy of it, and runs it only for a release.
  bool kindIncluded = false;
  bool volumeHolderUnread = false;
  Unread unread;

  [[nodiscard]] bool empty() const { return workload == nullptr && autoscalers.empty(); }
  /// Its autoscalers, and then its workload.
  [[nodiscard]] std::vector<const Record*> records() const;
  /// Of each of its pods, going by the template.
  [[nodiscard]] Resources podRequests() const;
  /// Whether an operator runs it for an object that sleeps as a whole, and that is counted in its place.
  [[nodiscard]] bool isPartOfItsOwner() const;
  /// The object that stands for the unit in logs and plans.
  [[nodiscard]] const Record& subject() const { return workload != nullptr ? *workload : *autoscalers.front(); }
};

/// What only a running daemon knows of activity.
struct Observations {
  struct Visit {
    Instant at;
    std::string visitor;  ///< Like `to Service web from 10.0.0.7`.
  };
  std::map<ObjectKey, Visit> visits;  ///< The latest request for each unit.
  std::map<Symbol, Instant> traffic;  ///< By namespace: when the activity query last showed some.
  std::set<Symbol> namedByQuery;      ///< The namespaces that it has ever had a series for.
  bool queryWorks = false;
  Instant queryWorkedUntil = endOfTime;  ///< Set if it did, and now fails.
  /// When it last failed or answered in part. An empty answer is no failure here.
  std::optional<Instant> queryFailedAt;
  bool awaitsQuery = false;  ///< Its first answer.

  std::set<ObjectKey> standingDown;  ///< The units that the daemon has given up putting down.

  std::set<std::string> ownNodeGroups;  ///< The names of the node pools and machine groups that the daemon runs in.
  bool awaitsOwnNode = false;
  bool seesOnlySomeNamespaces = false;  ///< Of those that the daemon does, as a command with `-n`.

  std::map<Symbol, Seconds> wakeAhead;  ///< By namespace: what `auto` has learnt.
  /// By namespace: what begins by then may have been woken for already, under a longer lead.
  std::map<Symbol, Instant> wokenUpTo;
  bool awaitsMornings = false;  ///< From which that is learnt.
};

/// What has changed in an Inventory, for a reader that keeps what it has worked out from it.
struct Changes {
  bool everything = false;    ///< The reader is new, or a kind is.
  bool surroundings = false;  ///< Something that any unit may go by, but no unit's settings.
  std::set<Symbol> namespaces;
  std::set<ObjectKey> edited;      ///< Units that were made, deleted, deployed, annotated or visited.
  std::set<ObjectKey> cameOrWent;  ///< Objects, and the units that gained or lost one.
  std::set<ObjectKey> scaled;      ///< Units of which anything else has changed, if only their pods.
};

/// The records of a cluster, or of some files, paired into units.
class Inventory {
 public:
  explicit Inventory(const Kinds& kinds) : kinds_(kinds), backends_(kinds) {}

  /// Returns the record that it replaces. Pods that matter to no decision, and ConfigMaps but the control, are not
  /// kept. `now` dates a change of the pod template that the server has not.
  std::optional<Record> put(Record record, Instant now = {});
  std::optional<Record> erase(const ObjectKey& key);
  /// They matter only to `wake-after`, so they are otherwise kept only where an annotation has that.
  void keepAllTerminatingPods(bool keep) { keepsAllTerminatingPods_ = keep; }

  [[nodiscard]] const Observations& observations() const { return observations_; }
  /// To be changed at once, for that namespace or with none for any.
  Observations& observe(const Symbol& ns = {});
  void noteVisit(const ObjectKey& unit, Observations::Visit visit);
  void noteStandingDown(const ObjectKey& unit, bool standsDown);
  /// To be changed at once.
  Backends& backends();
  [[nodiscard]] const Backends& backends() const { return backends_; }

  /// Since this reader's last call. Only the latest reader is remembered.
  [[nodiscard]] Changes takeChanges(std::uint64_t reader) const;
  [[nodiscard]] const Kinds& kinds() const { return kinds_; }
  [[nodiscard]] const Record* find(const ObjectKey& key) const;
  [[nodiscard]] const Record* findNamespace(const Symbol& name) const;
  [[nodiscard]] const Record* control() const { return control_; }
  /// One in that namespace, or else any.
  [[nodiscard]] const Record* forcingPod(const Symbol& ns = {}) const;
  [[nodiscard]] Unit unit(const ObjectKey& key) const;
  /// The workloads that run another downscaler.
  [[nodiscard]] const std::set<ObjectKey>& peers() const { return peers_; }
  [[nodiscard]] bool isCanary(const ObjectKey& key) const { return canaries_.contains(key); }
  /// Whether an object of that namespace has the annotation `wake-after`.
  [[nodiscard]] bool hasWakeAfterIn(const Symbol& ns) const;
  [[nodiscard]] bool hasTerminatingPods(const ObjectKey& unit) const { return terminatingPods_.contains(unit); }
  /// Differs after any deploy in that namespace.
  [[nodiscard]] std::uint64_t deployPrintOf(const Symbol& ns) const;

  /// In one namespace, or with an empty name in all.
  void forEachRecord(const Symbol& ns, const std::function<void(const Record&)>& visit) const;
  /// The same, but an empty name stands for the cluster-scoped.
  void forEachRecordIn(const Symbol& ns, const std::function<void(const Record&)>& visit) const;
  /// Once for each unit.
  void forEachUnitKey(const Symbol& ns, const std::function<void(const ObjectKey&)>& visit) const;

 private:
  struct ByKey {
    using is_transparent = void;
    bool operator()(const Record& left, const Record& right) const { return left.key < right.key; }
    bool operator()(const Record& left, const ObjectKey& right) const { return left.key < right; }
    bool operator()(const ObjectKey& left, const Record& right) const { return left < right.key; }
  };

  using Records = std::set<Record, ByKey>;

  Record take(Records::const_iterator found);
  void index(const Record& stored);
  [[nodiscard]] bool isWorthKeeping(const Record& record) const;
  /// Either may be null.
  void noteChange(const Record* before, const Record* after);
  void noteEdit(const Record& record);

  const Kinds& kinds_;
  Backends backends_;
  Records records_;
  std::multimap<ObjectKey, const Record*> autoscalersByTarget_;
  std::set<ObjectKey> forcingPods_;
  std::multimap<ObjectKey, ObjectKey> forcingPodsByObject_;  // Those that count for one object alone.
  std::set<ObjectKey> withWakeAfter_;
  std::set<ObjectKey> canaries_;
  std::set<ObjectKey> peers_;
  std::multiset<ObjectKey> terminatingPods_;  // The unit of each.
  std::map<Symbol, std::uint64_t> deployPrints_;
  std::set<Symbol> types_;
  bool keepsAllTerminatingPods_ = true;
  const Record* control_ = nullptr;
  Observations observations_;
  mutable std::uint64_t reader_ = 0;
  mutable Changes changes_{.everything = true};
};

}  // namespace downscaler::workload
