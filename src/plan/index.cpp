// Keeping the Index up to date. What dependents ask for is in index_demands.cpp.
#include "index.hpp"

#include <algorithm>

#include "overrides.hpp"
#include "triggers.hpp"

namespace downscaler::plan {

using workload::ObjectKey;

void Index::catchUp(const workload::Inventory& inventory, const policy::Resolver& resolver,
                    const SharedDependencies& shared) {
  auto changes = inventory.takeChanges(id_);
  shared_ = &shared;
  if (changes.everything || inventory_ != &inventory || resolver_ != &resolver) {
    inventory_ = &inventory;
    resolver_ = &resolver;
    return rebuild();
  }
  if (changes.surroundings) {
    graph_.forgetAllDemands();
    outlooks.clear();
  }
  for (const auto& ns : changes.namespaces) {
    activities_.erase(ns);
    affected_.namespaces.insert(ns);
  }
  addNeighbours(changes);

  // Both what it woke after and what it now does are affected.
  for (const auto& key : changes.edited) {
    affected_.units.insert(key);
    if (auto* node = graph_.find(key)) forget(*node, true);
  }
  for (const auto& key : changes.edited) link(key);
  graph_.settle();

  changes.scaled.insert(changes.edited.begin(), changes.edited.end());
  std::set<Symbol> changedActivity;
  for (const auto& key : changes.scaled) update(key, changes.edited.contains(key), changedActivity);
  for (const auto& ns : changedActivity) {
    for (auto* node : graph_.nodesIn(ns)) forget(*node, true);
  }
}

void Index::rebuild() {
  const auto& ruleSet = resolver_->config().ruleSet;
  rulesHaveWakeAfter_ = ruleSet && !ruleSet->valuesOf(policy::Key::WakeAfter).empty();
  graph_ = {};
  activities_.clear();
  outlooks.clear();
  affected_ = {.all = true};
  affectedDependencies_.clear();
  inventory_->forEachUnitKey({}, [this](const ObjectKey& key) { link(key); });
  graph_.settle();
}

void Index::link(const ObjectKey& key) {
  if (!rulesHaveWakeAfter_ && !inventory_->hasWakeAfterIn(key.ns)) return graph_.link(key, {});
  const auto unit = inventory_->unit(key);
  graph_.link(key, unit.empty() ? std::vector<Dependency>() : dependenciesOf(plan::assess(unit, *resolver_)));
}

/// A list may now mean something else, if its namespace has changed, or an object that it names has come or gone.
void Index::addNeighbours(workload::Changes& changes) {
  for (const auto& ns : changes.namespaces) {
    for (const auto* node : graph_.nodesIn(ns)) changes.edited.insert(*node->key);
    if (rulesHaveWakeAfter_ || inventory_->hasWakeAfterIn(ns))
      inventory_->forEachUnitKey(ns, [&](const ObjectKey& key) { changes.edited.insert(key); });
  }
  for (const auto& key : changes.cameOrWent) {
    const auto* node = graph_.find(key);
    if (node == nullptr) continue;
    for (const auto& edge : node->dependents) changes.edited.insert(*edge.node->key);
  }
}

void Index::forget(Graph::Node& node, bool isEdited) {
  Graph::forgetDemands(node);
  // An edit may change when they next wake, which is noted on them.
  if (isEdited) Graph::addDependenciesOf(node, affectedDependencies_);
  for (const auto& edge : node.dependencies) affected_.units.insert(*edge.node->key);
}

void Index::update(const ObjectKey& key, bool isEdited, std::set<Symbol>& changedActivity) {
  if (auto* node = graph_.find(key)) {
    forget(*node, isEdited);
    for (const auto& edge : node->dependents) affected_.ifWaiting.insert(*edge.node->key);
  }
  const auto activity = activities_.find(key.ns);
  if (activity == activities_.end()) return;
  if (!key.ns.empty() && inventory_->findNamespace(key.ns) == nullptr && inventory_->find(key) == nullptr) {
    activities_.erase(activity);
    affected_.namespaces.insert(key.ns);
    return;
  }
  const auto concerns = activity->second.update(key, isEdited, lastAsked_);
  if (concerns == NamespaceActivity::Concerns::Nobody) return;
  (concerns == NamespaceActivity::Concerns::Everyone ? affected_.namespaces : affected_.sleepersIn).insert(key.ns);
  changedActivity.insert(key.ns);
}

Affected Index::takeAffected() {
  affected_.units.merge(std::exchange(affectedDependencies_, {}));
  return std::exchange(affected_, {});
}

Assessment Index::assess(const workload::Unit& unit, Instant now) {
  lastAsked_ = now;
  auto activity = activities_.find(unit.key.ns);
  if (activity == activities_.end() || now < activity->second.from())
    activity =
        activities_.insert_or_assign(unit.key.ns, NamespaceActivity(*inventory_, unit.key.ns, *resolver_, now)).first;

  auto assessment = plan::assess(unit, *resolver_);
  assessment.index = this;
  assessment.activity = &activity->second;
  assessment.observedAt = now;
  assessment.isSharedDependency = shared_->contains(unit);
  const auto* node = graph_.find(unit.key);
  assessment.goesByNeighbours = activity->second.isHeeded() || (node != nullptr && !node->dependents.empty());
  if (activity->second.isHeeded()) assessment.ownWakes = wakesTriggeredBy(assessment, now);
  std::erase_if(assessment.ownWakes, [](const auto& wake) { return wake.reach != TriggeredWake::Reach::Unit; });
  grantOverrides(assessment);
  return assessment;
}

}  // namespace downscaler::plan
