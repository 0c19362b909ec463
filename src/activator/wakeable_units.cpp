#include "wakeable_units.hpp"

#include <algorithm>

#include "downscaler/plan/replicas.hpp"
#include "downscaler/plan/view.hpp"

namespace downscaler::activator {
namespace {

using plan::WakeTrigger;
using workload::ObjectKey;

// Pods that we have just put down may still look ready for that long after it is woken again.
constexpr Seconds longestStaleReadiness{30};
constexpr std::size_t mostRows = 20;

}  // namespace

WakeableUnits::Wakeable* WakeableUnits::note(const workload::Unit& unit, const plan::Decision& decision) {
  if (decision.trigger == WakeTrigger::None || unit.workload == nullptr || unit.workload->pods.labels.empty()) {
    forget(unit.key);
    return nullptr;
  }
  auto services = servicesOf(unit);
  auto& entry = *all_.try_emplace(unit.key).first;
  setServices(entry, std::move(services));
  auto& wakeable = entry.second;
  const bool goesDown = std::ranges::count(decision.patches, plan::Purpose::Sleep, &plan::Patch::purpose) > 0;
  // A kind with no count is stopped as a whole.
  const auto daytime = plan::daytimeReplicas(unit);
  const auto fewest = daytime ? std::min(plan::boundedCount(unit), plan::boundedCount(unit, decision.patches))
                              : decision.downtimeReplicas;
  wakeable.pods = unit.workload->pods;
  wakeable.validUntil = decision.validUntil;
  wakeable.trigger = decision.ignoresTriggers ? WakeTrigger::None : decision.trigger;
  wakeable.intent = static_cast<const plan::Intent&>(decision);
  // A pause does not stop the pods that are on their way.
  if (decision.paused && !plan::isAsleep(unit)) wakeable.intent.wantsUp = true;
  wakeable.hasPodsByDay = daytime.value_or(1) > 0 || unit.workload->savedCount() > 0;
  wakeable.emptied = wakeable.hasPodsByDay && fewest == 0 && (goesDown || plan::isAsleep(unit));
  wakeable.refused = std::ranges::any_of(decision.warnings, [](const plan::Warning& warning) {
    return warning.code == Code::WriteFailed || warning.code == Code::Admission;
  });
  if (!wakeable.intent.wantsUp) {
    wakeable.wakingSince.reset();
  } else if (wakeable.emptied && !wakeable.wakingSince) {
    wakeable.wakingSince = loop_.now();
  }
  return &wakeable;
}

std::vector<Name> WakeableUnits::servicesOf(const workload::Unit& unit) const {
  if (unit.workload == nullptr) return {};
  const auto& pods = unit.workload->pods;
  if (const auto* known = find(unit.key); known != nullptr && known->pods.labels == pods.labels) return known->services;
  std::vector<Name> names;
  services_.forEachServiceIn(unit.key.ns, [&](const Name& name, const Service& service) {
    if (service.selects(unit.key.name, pods)) names.push_back(name);
  });
  return names;
}

void WakeableUnits::setServices(Entry& entry, std::vector<Name> services) {
  if (entry.second.services == services) return;
  for (const auto& name : entry.second.services) pairs_.erase({name, entry.first});
  for (const auto& name : services) pairs_.emplace(name, entry.first);
  entry.second.services = std::move(services);
}

void WakeableUnits::noteService(const Name& name) {
  const auto* service = services_.service(name);
  for (auto entry = all_.lower_bound({.ns = name.ns}); entry != all_.end() && entry->first.ns == name.ns; ++entry) {
    const bool selects = service != nullptr && service->selects(entry->first.name, entry->second.pods);
    if (selects == (std::ranges::count(entry->second.services, name) > 0)) continue;
    auto services = entry->second.services;
    std::erase(services, name);
    if (selects) services.push_back(name);
    setServices(*entry, std::move(services));
  }
}

void WakeableUnits::forget(const ObjectKey& unit) {
  if (auto* entry = entryOf(unit)) setServices(*entry, {});
  all_.erase(unit);
}

const WakeableUnits::Wakeable* WakeableUnits::find(const ObjectKey& unit) const {
  const auto found = all_.find(unit);
  return found != all_.end() ? &found->second : nullptr;
}

WakeableUnits::Entry* WakeableUnits::entryOf(const ObjectKey& unit) {
  const auto found = all_.find(unit);
  return found != all_.end() ? &*found : nullptr;
}

bool WakeableUnits::anyIn(const Symbol& ns) const {
  const auto first = all_.lower_bound({.ns = ns});
  return first != all_.end() && first->first.ns == ns;
}

std::vector<WakeableUnits::Entry*> WakeableUnits::behind(const Name& name) {
  std::vector<Entry*> found;
  for (auto pair = pairs_.lower_bound({name, {}}); pair != pairs_.end() && pair->first == name; ++pair)
    found.push_back(entryOf(pair->second));
  return found;
}

bool WakeableUnits::othersStayUp(const Name& name, const Service& service) const {
  bool found = false;
  inventory_.forEachRecord(name.ns, [&](const workload::Record& record) {
    if (found || !service.selects(record.key.name, record.pods)) return;
    const auto* wakeable = find(record.key);
    found = (wakeable == nullptr || !wakeable->emptied) && plan::boundedCount(inventory_.unit(record.key)) > 0;
  });
  return found;
}

bool WakeableUnits::needsProxy(const Name& name, const Service& service, bool hasReadyPod, bool leadsToUs) {
  bool anyAsleep = false;
  bool anyWantsUp = false;
  for (auto* entry : behind(name)) {
    auto& wakeable = entry->second;
    anyAsleep = anyAsleep || (wakeable.emptied && !wakeable.intent.wantsUp);
    if (!wakeable.intent.wantsUp || !wakeable.hasPodsByDay) continue;
    anyWantsUp = true;
    const bool lately = wakeable.wakingSince && loop_.now() < *wakeable.wakingSince + longestStaleReadiness;
    // After a restart, only this tells that it was asleep.
    const bool woken = wakeable.intent.awakeReason == plan::AwakeReason::WakeUp;
    if (hasReadyPod || (!leadsToUs && !wakeable.emptied && !lately && !woken)) continue;
    if (!wakeable.wakingSince) wakeable.wakingSince = loop_.now();
    return true;
  }
  return anyAsleep && !anyWantsUp && !othersStayUp(name, service);
}

void WakeableUnits::addRows(const ObjectKey& key, std::set<ObjectKey>& seen, Page& page) const {
  const auto unit = inventory_.unit(key);
  if (unit.workload == nullptr || seen.size() >= mostRows || !seen.insert(key).second) return;
  for (const auto& dependency : planner_.dependenciesOf(unit)) addRows(dependency, seen, page);
  const auto* wakeable = find(key);
  const auto observed = plan::observe(unit, wakeable != nullptr ? wakeable->intent : plan::Intent());
  if (observed.daytimeReplicas.value_or(0) == 0) return;
  page.rows.push_back({.name = key.name,
                       .ready = observed.readyReplicas.value_or(unit.workload->status.readyReplicas),
                       .wanted = *observed.daytimeReplicas,
                       .started = !unit.workload->saved.get(workload::state::waitingSince)});
}

Page WakeableUnits::pageOf(const Name& name, Seconds patience) {
  Page page{.service = name.name.str(), .ns = name.ns.str()};
  std::set<ObjectKey> seen;
  const auto now = loop_.now();
  for (const auto* entry : behind(name)) {
    const auto& [key, wakeable] = *entry;
    const auto unit = inventory_.unit(key);
    if (unit.workload == nullptr) continue;
    // The decision follows the trigger in a moment.
    if (wakeable.intent.wantsUp || (wakeable.wakeRequestedAt && now < *wakeable.wakeRequestedAt + Seconds(1))) {
      const bool overdue = wakeable.wakingSince && now > *wakeable.wakingSince + patience;
      page.refused = page.refused || wakeable.refused;
      page.state = std::max(page.state, overdue || wakeable.refused ? Page::State::Failing : Page::State::Waking);
      addRows(key, seen, page);
    } else if (wakeable.trigger != WakeTrigger::None) {
      page.state = std::max(page.state, Page::State::Wakeable);
    }
    if (const auto until = plan::noteOn(unit).waking();
        until > loop_.instant() && until < page.until.value_or(endOfTime))
      page.until = until;
  }
  return page;
}

}  // namespace downscaler::activator
