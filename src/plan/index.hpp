#pragma once

#include "activity.hpp"
#include "downscaler/plan/planner.hpp"
#include "graph.hpp"
#include "outlook.hpp"

namespace downscaler::plan {

/// What the planner has collected about one inventory, so that no unit has to be decided for the sake of another more
/// than once. It only saves work: a new one gives the same answers.
class Index {
 public:
  /// Replaces the parts that the inventory's changes have outdated. Call it before anything else, and after any change.
  void catchUp(const workload::Inventory& inventory, const policy::Resolver& resolver,
               const SharedDependencies& shared);
  /// For a change of the settings.
  void forgetAll() {
    inventory_ = nullptr;
    ++settingsRevision;
  }
  Affected takeAffected();

  /// With all that its neighbours add. It lasts until the next `catchUp`.
  Assessment assess(const workload::Unit& unit, Instant now);

  /// Null if it neither wakes after another, nor another after it.
  Graph::Node* nodeOf(const workload::ObjectKey& key) { return graph_.find(key); }
  /// `now` is the present, and the moment may be later.
  const Demand& demandOf(Graph::Node& node, schedule::Moment& moment, Instant now);
  std::optional<Hold> holdOfDependents(const Assessment& assessment, schedule::Moment& moment);

  Outlooks outlooks;
  std::uint64_t settingsRevision = 0;
  std::uint64_t evaluations = 0;

 private:
  void rebuild();
  void link(const workload::ObjectKey& key);
  void addNeighbours(workload::Changes& changes);
  void forget(Graph::Node& node, bool isEdited);
  void update(const workload::ObjectKey& key, bool isEdited, std::set<Symbol>& changedActivity);
  void workOutDemand(Graph::Node& node, schedule::Moment& payer, Instant now);

  const workload::Inventory* inventory_ = nullptr;
  const policy::Resolver* resolver_ = nullptr;
  const SharedDependencies* shared_ = nullptr;
  std::uint64_t id_ = newRevision();
  bool rulesHaveWakeAfter_ = false;
  Instant lastAsked_;
  Graph graph_;
  std::map<Symbol, NamespaceActivity> activities_;
  Affected affected_{.all = true};
  std::set<workload::ObjectKey> affectedDependencies_;  // With all of theirs.
};

}  // namespace downscaler::plan
