#include "sleepers.hpp"

#include <algorithm>

#include "downscaler/plan/savings.hpp"

namespace downscaler::activator {
namespace {

using plan::WakeTrigger;
using workload::ObjectKey;

// Pods that we have just put down may still look ready for that long after it is woken again.
constexpr Seconds longestAfterglow{30};
constexpr std::size_t mostRows = 20;

std::optional<Instant> wakingOf(const workload::Unit& unit) {
  auto records = unit.autoscalers;
  records.push_back(unit.workload);
  for (const auto* record : records) {
    try {
      if (!record->note.until.empty()) return parseTimestamp(record->note.until.view());
    } catch (const InputError&) {
      return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

Sleepers::Sleeper* Sleepers::note(const workload::Unit& unit, const plan::Decision& decision) {
  if (decision.trigger == WakeTrigger::None || unit.workload == nullptr || unit.workload->podLabels.empty()) {
    forget(unit.key);
    return nullptr;
  }
  auto& sleeper = all_[unit.key];
  const bool goesDown = std::ranges::count(decision.patches, plan::Purpose::Sleep, &plan::Patch::purpose) > 0;
  const auto fewest = std::min(plan::boundedCount(unit), plan::boundedCount(unit, decision.patches));
  sleeper.podLabels = unit.workload->podLabels;
  sleeper.trigger = decision.ignoresTriggers ? WakeTrigger::None : decision.trigger;
  sleeper.wantsUp = decision.wantsUp;
  sleeper.awaited = plan::daytimeReplicas(unit) > 0;
  sleeper.emptied = sleeper.awaited && fewest == 0 && (goesDown || plan::isAsleep(unit));
  sleeper.refused = std::ranges::any_of(decision.warnings, [](const plan::Warning& warning) {
    return warning.code == Code::WriteFailed || warning.code == Code::Admission;
  });
  if (!sleeper.wantsUp) {
    sleeper.wakingSince.reset();
  } else if (sleeper.emptied && !sleeper.wakingSince) {
    sleeper.wakingSince = loop_.now();
  }
  return &sleeper;
}

const Sleepers::Sleeper* Sleepers::find(const ObjectKey& unit) const {
  const auto found = all_.find(unit);
  return found != all_.end() ? &found->second : nullptr;
}

bool Sleepers::anyIn(const Symbol& ns) const {
  const auto first = all_.lower_bound({.ns = ns});
  return first != all_.end() && first->first.ns == ns;
}

std::vector<Sleepers::Entry*> Sleepers::behind(const Name& name, const Service& service) {
  std::vector<Entry*> found;
  for (auto entry = all_.lower_bound({.ns = name.ns}); entry != all_.end() && entry->first.ns == name.ns; ++entry) {
    if (service.selects(entry->second.podLabels)) found.push_back(&*entry);
  }
  return found;
}

bool Sleepers::othersStayUp(const Name& name, const Service& service) const {
  bool found = false;
  inventory_.forEachRecord(name.ns, [&](const workload::Record& record) {
    if (found || !service.selects(record.podLabels)) return;
    const auto* sleeper = find(record.key);
    found = (sleeper == nullptr || !sleeper->emptied) && plan::boundedCount(inventory_.unit(record.key)) > 0;
  });
  return found;
}

bool Sleepers::needDoor(const Name& name, const Service& service, bool hasReadyPod, bool leadsToUs) {
  bool anyAsleep = false;
  bool anyWantsUp = false;
  for (auto* entry : behind(name, service)) {
    auto& sleeper = entry->second;
    anyAsleep = anyAsleep || (sleeper.emptied && !sleeper.wantsUp);
    if (!sleeper.wantsUp || !sleeper.awaited) continue;
    anyWantsUp = true;
    const bool lately = sleeper.wakingSince && loop_.now() < *sleeper.wakingSince + longestAfterglow;
    if (hasReadyPod || (!leadsToUs && !sleeper.emptied && !lately)) continue;
    if (!sleeper.wakingSince) sleeper.wakingSince = loop_.now();
    return true;
  }
  return anyAsleep && !anyWantsUp && !othersStayUp(name, service);
}

void Sleepers::addRows(const ObjectKey& key, std::set<ObjectKey>& seen, Page& page) const {
  const auto unit = inventory_.unit(key);
  if (unit.workload == nullptr || seen.size() >= mostRows || !seen.insert(key).second) return;
  for (const auto& dependency : planner_.dependenciesOf(unit)) addRows(dependency, seen, page);
  const auto wanted = plan::daytimeReplicas(unit).value_or(0);
  if (wanted == 0) return;
  page.rows.push_back({.name = key.name,
                       .ready = unit.workload->readyReplicas,
                       .wanted = wanted,
                       .started = !unit.workload->saved.get(workload::state::waitingSince)});
}

Page Sleepers::pageOf(const Name& name, const Service& service, Seconds patience) {
  Page page{.service = name.name.str(), .ns = name.ns.str()};
  std::set<ObjectKey> seen;
  const auto now = loop_.now();
  for (const auto* entry : behind(name, service)) {
    const auto& [key, sleeper] = *entry;
    const auto unit = inventory_.unit(key);
    if (unit.workload == nullptr) continue;
    // The decision follows the trigger in a moment.
    if (sleeper.wantsUp || (sleeper.rungAt && now < *sleeper.rungAt + Seconds(1))) {
      const bool overdue = sleeper.wakingSince && now > *sleeper.wakingSince + patience;
      page.refused = page.refused || sleeper.refused;
      page.mood = std::max(page.mood, overdue || sleeper.refused ? Page::Mood::Failing : Page::Mood::Waking);
      addRows(key, seen, page);
    } else if (sleeper.trigger != WakeTrigger::None) {
      page.mood = std::max(page.mood, Page::Mood::Wakeable);
    }
    if (const auto until = wakingOf(unit); until > loop_.instant() && until < page.until.value_or(endOfTime))
      page.until = until;
  }
  return page;
}

}  // namespace downscaler::activator
