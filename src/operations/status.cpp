#include "downscaler/operations/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::operations {
namespace {

namespace state = workload::state;
using workload::Strategy;

std::string describeWrites(const workload::Unit& unit, std::span<const plan::Patch> patches) {
  std::vector<std::string> parts;
  for (const auto& patch : patches) {
    if (plan::isHousekeeping(patch.purpose)) continue;
    const auto& kind = *patch.object->kind;
    const auto owner =
        patch.object == &unit.subject()
            ? ""
            : fmt::format("{}/{} ", kind.isAutoscaler() ? kind.shortName : kind.name, patch.object->key.name);
    parts.push_back(owner + text::replaceAll(patch.describe(), "spec.", ""));
  }
  return text::join(parts, "; ");
}

AutoscalerStatus autoscalerStatusOf(const workload::Record& autoscaler) {
  AutoscalerStatus status{.key = autoscaler.key};
  if (autoscaler.kind->strategy != Strategy::Bounds || autoscaler.managedByKeda) return status;
  status.bounds = {autoscaler.count(), workload::integerOf(autoscaler.second().value)};
  if (const auto& saved = autoscaler.saved; saved.hasOriginals())
    status.saved = {saved.count(state::original), saved.count(state::originalMax)};
  return status;
}

UnitStatus statusOf(const Choice& choice, plan::WorkloadView view, std::span<const plan::Patch> patches) {
  const auto& unit = choice.unit;
  UnitStatus status{std::move(view)};
  status.stillToDo = describeWrites(unit, patches);
  for (const auto& patch : patches) {
    for (const auto& change : patch.changes)
      status.changes.push_back({patch.object->key, change.fieldName(), change.from, change.to});
  }
  if (unit.workload != nullptr && unit.workload->kind->strategy == Strategy::Count)
    status.replicas = unit.workload->count();
  if (status.replicas) status.savedReplicas = unit.workload->savedCount();
  for (const auto* autoscaler : unit.autoscalers) {
    if (status.replicas)
      status.savedReplicas = std::max(status.savedReplicas, autoscaler->saved.count(state::originalTarget));
    status.autoscalers.push_back(autoscalerStatusOf(*autoscaler));
  }
  return status;
}

template <typename Item>
void add(Answer<Item>& answer, Item item) {
  answer.failed = answer.failed || item.state == plan::State::Invalid;
  answer.items.push_back(std::move(item));
}

template <typename Item, typename Describe>
Answer<Item> answer(const Lookup& lookup, const plan::Evidence& evidence, Instant at,
                    const std::vector<Choice>& choices, Describe describe) {
  // A team need not be able to read all that the daemon does, nor a kind that we only tried in case it is included.
  const bool mayLackRights =
      (!lookup.settings().complete() || lookup.settings().daemons.front().options.mirror.fewerRights) &&
      lookup.source().client != nullptr;
  Answer<Item> result{
      .at = at, .settingsFrom = lookup.settings().origin, .failed = lookup.incomplete() && !mayLackRights};
  for (const auto& choice : choices) {
    auto [verdict, patches] = choice.decided(at);
    auto view = plan::viewOf(choice.unit, std::move(verdict), evidence);
    if (lookup.selection().namesWorkloads() || choice.told(at) != nullptr || isWorthShowing(choice, view)) {
      add(result, describe(choice, std::move(view), patches));
    } else if (view.runningReplicas > 0) {
      result.notIncluded.push_back(std::move(view));
    }
  }
  return result;
}

plan::Details detailsOf(const Choice& choice, const plan::WorkloadView& view, Instant at) {
  const auto& [unit, settings] = choice;
  if (const auto* decision = choice.told(at); decision != nullptr && decision->details)
    return controller::SharedDecision::named(*decision->details, unit.key);
  if (choice.hidden().empty()) return plan::detailsOf(unit, settings->planner, at, at + schedule::oneWeek);
  if (!view.nextChange) return {};
  return {.week = {{.end = *view.nextChange, .state = view.state, .asleep = view.asleep, .reason = view.reason}}};
}

Explanation explanationOf(Instant at, const Choice& choice, plan::WorkloadView view,
                          std::span<const plan::Patch> patches) {
  auto details = detailsOf(choice, view, at);
  details.week = plan::weekFrom(std::move(details.week), at);
  return {statusOf(choice, std::move(view), patches), std::move(details)};
}

/// `wake-on-job` works whether or not its CronJob is included.
bool hasSettingsForItself(const workload::Record& record) {
  return !record.settings.empty() && !lookup(record.settings, policy::annotationOf(policy::Key::WakeOnJob));
}

}  // namespace

bool isWorthShowing(const Choice& choice, const plan::WorkloadView& unit) {
  if (unit.asleep || choice.settings->known != Settings::Known::Nothing) return unit.asleep || unit.relevant;
  // Of every kind that may be included, those that run pods of their own accord.
  const auto& record = choice.unit.subject();
  return record.kind->strategy != Strategy::Budget && !record.finished &&
         (record.kind->strategy != Strategy::Swap || record.kind->savesJson) && !record.isChild();
}

std::vector<plan::PlacedOverride> overridesReaching(const Lookup& lookup, const std::vector<Choice>& choices,
                                                    Instant at) {
  std::map<Symbol, std::set<workload::ObjectKey>> objectsByNamespace;
  for (const auto& choice : choices) {
    for (const auto* record : choice.unit.records()) objectsByNamespace[record->key.ns].insert(record->key);
  }
  std::vector<plan::PlacedOverride> all;
  std::set<std::string> ofCluster;
  for (const auto& [ns, objects] : objectsByNamespace) {
    const auto statuses = lookup.statusesIn(ns);
    const auto isChosen = [&chosen = objects](const workload::ObjectKey& key) { return chosen.contains(key); };
    for (auto& placed : statuses.empty() ? lookup.overridesIn(ns, at) : std::vector(statuses.front()->overrides)) {
      const bool reaches = placed.level >= policy::Level::Namespace || (placed.reachesNamespace && placed.isWake()) ||
                           std::ranges::any_of(placed.objects, isChosen);
      const bool isNew = placed.level != policy::Level::Cluster || ofCluster.insert(placed.annotation()).second;
      if (reaches && isNew && placed.until > at) all.push_back(std::move(placed));
    }
  }
  std::ranges::stable_sort(all, {}, [at](const auto& placed) { return std::max(placed.from.value_or(at), at); });
  return all;
}

Answer<UnitStatus> statusAt(const Lookup& lookup, const plan::Evidence& evidence, Instant at, const Symbol& ns) {
  return answer<UnitStatus>(lookup, evidence, at, lookup.choices(ns), statusOf);
}

Answer<Explanation> explanationAt(const Lookup& lookup, const plan::Evidence& evidence, Instant at,
                                  const std::vector<Choice>& choices) {
  return answer<Explanation>(lookup, evidence, at, choices, std::bind_front(explanationOf, at));
}

Plan planOf(const Lookup& lookup, Instant at) {
  Plan result{{.at = at, .failed = lookup.incomplete()}};
  for (const auto& choice : lookup.choices()) {
    const auto& unit = choice.unit;
    if (auto [verdict, patches] = choice.computed(at); verdict.relevant) {
      add(result, statusOf(choice, plan::viewOf(unit, std::move(verdict)), patches));
    } else if (unit.workload != nullptr && hasSettingsForItself(*unit.workload)) {
      result.annotatedButLeftOut.insert(unit.workload->kind->resource());
    }
  }
  return result;
}

}  // namespace downscaler::operations
