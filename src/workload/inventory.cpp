#include "downscaler/workload/inventory.hpp"

#include <algorithm>
#include <utility>

#include "downscaler/workload/decode.hpp"

namespace downscaler::workload {
namespace {

bool isWorkload(const Record& record) {
  return !record.kind->isAutoscaler() && record.kind->strategy != Strategy::ReadOnly;
}

/// A change that only removes fields moves no date, or takes the latest away with its manager's entry.
bool isUndatedChange(const Record& before, const Record& after) {
  if (after.templateDated == before.templateDated) return true;
  return after.templateDated < before.templateDated &&
         text::parseInteger(after.resourceVersion) > text::parseInteger(before.resourceVersion);
}

bool isEdit(const Record& before, const Record& after) {
  return before.uid != after.uid || before.settings != after.settings || before.labels != after.labels ||
         before.optOutsWritten != after.optOutsWritten || before.deployed != after.deployed ||
         before.targetName != after.targetName || before.targetType != after.targetType ||
         before.ownerName != after.ownerName || before.cron != after.cron;
}

/// Unset unless it is a primary of Flagger's.
std::optional<ObjectKey> canaryOf(const Record& record) {
  constexpr std::string_view suffix = "-primary";
  const auto& [ns, type, name] = record.key;
  if (!record.belongsToFlagger() || !isWorkload(record) || !name.ends_with(suffix)) return std::nullopt;
  return ObjectKey{ns, type, name.substr(0, name.size() - suffix.size())};
}

}  // namespace

std::vector<const Record*> Unit::records() const {
  auto all = autoscalers;
  if (workload != nullptr) all.push_back(workload);
  return all;
}

Resources Unit::podRequests() const {
  if (workload == nullptr) return {};
  const auto* source = workload->targetName.empty()
                           ? nullptr
                           : inventory->find({key.ns, workload->targetType, workload->targetName.str()});
  return (source != nullptr ? source : workload)->podRequests;
}

bool Unit::isPartOfItsOwner() const {
  const auto* owner = workload != nullptr && inventory != nullptr && !workload->ownerType.empty()
                          ? inventory->kinds().find(workload->ownerType)
                          : nullptr;
  return owner != nullptr && owner->included && owner->countsAsOne();
}

std::optional<Record> Inventory::put(Record record, Instant now) {
  auto place = records_.lower_bound(record.key);
  std::optional<Record> replaced;
  if (place != records_.end() && place->key == record.key) replaced = take(place++);
  const auto* before = replaced ? &*replaced : nullptr;
  if (!isWorthKeeping(record)) {
    if (replaced) noteChange(before, nullptr);
    return replaced;
  }
  const bool isSameObject = replaced && replaced->uid == record.uid;
  const bool redeployed = isSameObject && replaced->podTemplate != record.podTemplate;
  if (isSameObject && !redeployed) record.deployed = replaced->deployed;
  // The server's date comes first: a stale list or a restored etcd shows an old change as if it were new.
  if (redeployed && isUndatedChange(*replaced, record)) record.deployed = std::max(record.deployed, now);
  record.deploySeen = redeployed || (isSameObject && replaced->deploySeen);
  if (isSameObject) {
    const bool stirs = record.status.replicas < replaced->status.replicas || record.count() > replaced->count();
    record.stirredAt = stirs ? now : replaced->stirredAt;
  }

  const auto& stored = *records_.insert(place, std::move(record));
  index(stored);
  noteChange(before, &stored);
  return replaced;
}

std::optional<Record> Inventory::erase(const ObjectKey& key) {
  const auto found = records_.find(key);
  if (found == records_.end()) return std::nullopt;
  observations_.visits.erase(key);
  if (found->is(Role::Namespace)) {
    observations_.traffic.erase(key.ns);
    observations_.namedByQuery.erase(key.ns);
  }
  auto gone = take(found);
  noteChange(&gone, nullptr);
  return gone;
}

bool Inventory::isWorthKeeping(const Record& record) const {
  if (record.is(Role::Control)) return record.key.name == controlName;
  return !record.is(Role::Pod) || forcesUptime(record) ||
         (record.terminating && (keepsAllTerminatingPods_ || hasWakeAfterIn(record.key.ns)));
}

void Inventory::index(const Record& stored) {
  if (stored.is(Role::Pod) && forcesUptime(stored)) {
    // An operator copies the annotation from its object, and only that is meant.
    if (const auto object = kinds_.objectBehindPod(stored.labels, stored.ownerType, stored.ownerName)) {
      forcingPodsByObject_.emplace(ObjectKey{stored.key.ns, object->first, object->second}, stored.key);
    } else {
      forcingPods_.insert(stored.key);
    }
  }
  if (stored.terminating) terminatingPods_.insert(stored.unitKey());
  if (stored.is(Role::Control)) control_ = &stored;
  if (stored.kind->isAutoscaler()) autoscalersByTarget_.emplace(stored.unitKey(), &stored);
  if (lookup(stored.settings, wakeAfterAnnotation)) withWakeAfter_.insert(stored.key);
  if (const auto canary = canaryOf(stored)) canaries_.insert(*canary);
  if (stored.isDeployedByPeople()) deployPrints_[stored.key.ns] += stored.podTemplate;
  if (stored.runsPeer()) peers_.insert(stored.key);
}

Record Inventory::take(Records::const_iterator found) {
  if (found->kind->isAutoscaler()) {
    const auto [first, last] = autoscalersByTarget_.equal_range(found->unitKey());
    autoscalersByTarget_.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &*found; }));
  }
  if (found->is(Role::Pod) && forcesUptime(*found) && forcingPods_.erase(found->key) == 0)
    std::erase_if(forcingPodsByObject_, [&](const auto& entry) { return entry.second == found->key; });
  if (found->terminating) terminatingPods_.erase(terminatingPods_.find(found->unitKey()));
  withWakeAfter_.erase(found->key);
  peers_.erase(found->key);
  if (found->isDeployedByPeople()) {
    auto& print = deployPrints_[found->key.ns];
    print -= found->podTemplate;
    if (print == 0) deployPrints_.erase(found->key.ns);
  }
  if (const auto canary = canaryOf(*found)) canaries_.erase(*canary);
  if (control_ == &*found) control_ = nullptr;
  return std::move(records_.extract(found).value());
}

void Inventory::noteChange(const Record* before, const Record* after) {
  const auto& record = after != nullptr ? *after : *before;
  // A `wake-after` may name a kind whose name we have only now learnt.
  if (before == nullptr && types_.insert(record.key.type).second && record.kind->strategy != Strategy::ReadOnly)
    changes_ = {.everything = true};
  if (changes_.everything) return;

  const bool stays = before != nullptr && after != nullptr;
  if (stays && static_cast<const Facts&>(*before) == static_cast<const Facts&>(*after) &&
      before->status == after->status)
    return;
  for (const auto* one : {before, after}) {
    if (one == nullptr) continue;
    if (one->reachesAllNamespaces() || one->runsPeer()) changes_.surroundings = true;
    if (one->kind->strategy != Strategy::ReadOnly || one->terminating) changes_.scaled.insert(one->unitKey());
    if (!stays || isEdit(*before, *after)) noteEdit(*one);
    if (one->kind->strategy == Strategy::ReadOnly || (stays && before->unitKey() == after->unitKey())) continue;
    changes_.cameOrWent.insert({one->key, one->unitKey()});
    if (const auto canary = canaryOf(*one)) changes_.cameOrWent.insert(*canary);
  }
}

void Inventory::noteEdit(const Record& record) {
  const auto& ns = record.key.ns;
  // The settings of these count for other objects too.
  if (record.is(Role::Namespace) || record.belongsToFlagger() || isCanary(record.unitKey()))
    changes_.namespaces.insert(ns);
  if (record.kind->strategy == Strategy::ReadOnly) return;
  changes_.edited.insert(record.unitKey());
  for (const auto& kind : kinds_.rows()) {
    if (kind.parentType != record.key.type) continue;
    const auto type = kind.type();
    for (auto child = records_.lower_bound(ObjectKey{ns, type});
         child != records_.end() && child->key.ns == ns && child->key.type == type; ++child) {
      if (child->ownerName == record.key.name) changes_.edited.insert(child->key);
    }
  }
}

Changes Inventory::takeChanges(std::uint64_t reader) const {
  auto taken = std::exchange(changes_, {});
  if (reader != reader_) taken = {.everything = true};
  reader_ = reader;
  return taken;
}

Observations& Inventory::observe(const Symbol& ns) {
  if (ns.empty()) {
    changes_.surroundings = true;
  } else {
    changes_.namespaces.insert(ns);
  }
  return observations_;
}

void Inventory::noteVisit(const ObjectKey& unit, Observations::Visit visit) {
  observations_.visits[unit] = std::move(visit);
  changes_.edited.insert(unit);
}

void Inventory::noteStandingDown(const ObjectKey& unit, bool standsDown) {
  auto& units = observations_.standingDown;
  if (standsDown ? units.insert(unit).second : units.erase(unit) > 0) changes_.scaled.insert(unit);
}

Backends& Inventory::backends() {
  changes_.surroundings = true;
  return backends_;
}

const Record* Inventory::find(const ObjectKey& key) const {
  const auto found = records_.find(key);
  return found == records_.end() ? nullptr : &*found;
}

const Record* Inventory::findNamespace(const Symbol& name) const {
  return find({.ns = name, .type = Symbol("Namespace"), .name = name.str()});
}

const Record* Inventory::forcingPod(const Symbol& ns) const {
  if (forcingPods_.empty()) return nullptr;
  const auto own = forcingPods_.lower_bound({.ns = ns});
  return find(own != forcingPods_.end() && own->ns == ns ? *own : *forcingPods_.begin());
}

Unit Inventory::unit(const ObjectKey& key) const {
  Unit unit{.key = key,
            .ns = findNamespace(key.ns),
            .forcingPod = forcingPod(key.ns),
            .control = control_,
            .inventory = this,
            .isCanary = isCanary(key),
            .kindIncluded = kinds_.includes(key.type)};
  if (const auto* record = find(key); record != nullptr && isWorkload(*record)) {
    unit.workload = record;
    unit.kindIncluded = record->included;
    if (record->isChild() && record->ownerType == record->kind->parentType)
      unit.parent = find({.ns = key.ns, .type = record->ownerType, .name = record->ownerName.str()});
    if (const auto canary = canaryOf(*record)) unit.canary = find(*canary);
    if (const auto& holder = record->kind->volumesHeldBy; !holder.empty())
      unit.volumeHolder = find({.ns = key.ns, .type = holder, .name = key.name});
  }
  if (const auto own = forcingPodsByObject_.find(key); own != forcingPodsByObject_.end())
    unit.forcingPod = find(own->second);
  const auto [first, last] = autoscalersByTarget_.equal_range(key);
  for (auto pair = first; pair != last; ++pair) unit.autoscalers.push_back(pair->second);
  std::ranges::sort(unit.autoscalers, {}, &Record::key);
  if (unit.workload != nullptr && unit.kindIncluded && !unit.workload->kind->scaleIsOurs)
    unit.unpaired.swap(unit.autoscalers);
  return unit;
}

bool Inventory::hasWakeAfterIn(const Symbol& ns) const {
  const auto first = withWakeAfter_.lower_bound({.ns = ns});
  return first != withWakeAfter_.end() && first->ns == ns;
}

std::uint64_t Inventory::deployPrintOf(const Symbol& ns) const {
  const auto found = deployPrints_.find(ns);
  return found != deployPrints_.end() ? found->second : 0;
}

void Inventory::forEachRecord(const Symbol& ns, const std::function<void(const Record&)>& visit) const {
  if (!ns.empty()) return forEachRecordIn(ns, visit);
  for (const auto& record : records_) visit(record);
}

void Inventory::forEachRecordIn(const Symbol& ns, const std::function<void(const Record&)>& visit) const {
  for (auto record = records_.lower_bound(ObjectKey{.ns = ns}); record != records_.end() && record->key.ns == ns;
       ++record)
    visit(*record);
}

void Inventory::forEachUnitKey(const Symbol& ns, const std::function<void(const ObjectKey&)>& visit) const {
  forEachRecord(ns, [&](const Record& record) {
    if (isWorkload(record)) {
      visit(record.key);
    } else if (record.kind->isAutoscaler()) {
      const auto key = record.unitKey();
      const auto* target = find(key);
      const bool first = autoscalersByTarget_.lower_bound(key)->second == &record;
      if (first && (target == nullptr || !isWorkload(*target))) visit(key);
    }
  });
}

}  // namespace downscaler::workload
