// Gathers a namespace's signals of life. What follows from them is in activity_rules.cpp.
#include "downscaler/plan/activity.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "activity_rules.hpp"
#include "order.hpp"

namespace downscaler::plan {
namespace {

using policy::Key;
using workload::ObjectKey;
using workload::Record;
using Sort = ActivitySignal::Sort;

bool hasActivityKey(const Tags& settings) {
  return std::ranges::any_of(settings, [](const Tag& tag) {
    const auto key = policy::keyOf(tag.key.view());
    return key && policy::heedsActivity(*key);
  });
}

bool heedsActivity(const policy::Config& config) {
  const auto isActivity = [](const auto& global) { return policy::heedsActivity(global.first); };
  if (config.hasActivityQuery || std::ranges::any_of(config.globals, isActivity)) return true;
  return config.ruleSet &&
         (std::ranges::any_of(config.ruleSet->rules, hasActivityKey, &policy::CentralRule::settings) ||
          std::ranges::any_of(config.ruleSet->schedules, [](const auto& one) { return hasActivityKey(one.second); }));
}

class Gatherer {
 public:
  Gatherer(const workload::Inventory& inventory, const Symbol& ns, const policy::Resolver& resolver)
      : inventory_(inventory), ns_(ns), resolver_(resolver) {}

  Activity run() && {
    if (const auto* record = inventory_.findNamespace(ns_)) {
      result_.signals.push_back({record->created, Sort::Creation, record->key});
      addWritten(*record);
    }
    const auto& traffic = inventory_.observations().traffic;
    if (const auto seen = traffic.find(ns_); seen != traffic.end())
      result_.signals.push_back({seen->second, Sort::Traffic});
    inventory_.forEachUnitKey(ns_, [this](const ObjectKey& key) { addUnit(inventory_.unit(key)); });

    for (auto& wake : result_.triggeredWakes) addDependencies(wake.units);
    std::ranges::stable_sort(result_.signals, std::greater(), &ActivitySignal::at);
    std::ranges::stable_sort(result_.triggeredWakes, std::greater(), &TriggeredWake::until);
    return std::move(result_);
  }

 private:
  void addWritten(const Record& record) {
    for (const auto& [key, sort] : {std::pair(Key::LastActive, Sort::Mark), std::pair(Key::LastRequest, Sort::Request),
                                    std::pair(Key::WakeUntil, Sort::Wake)}) {
      if (const auto at = timeOn(record, key)) result_.signals.push_back({*at, sort, record.unitKey()});
    }
  }

  void addUnit(const workload::Unit& unit) {
    const auto assessment = assess(unit, resolver_);
    // A Job that a controller makes is nobody's visit.
    if (!assessment.relevant || unit.subject().isChild()) return;

    const auto first = result_.signals.size();
    if (const auto* record = unit.workload) {
      const auto sort = record->deployed > record->created ? Sort::Deploy : Sort::Creation;
      result_.signals.push_back({record->deployed, sort, unit.key});
    }
    const auto& visits = inventory_.observations().visits;
    if (const auto visit = visits.find(unit.key); visit != visits.end())
      result_.signals.push_back({visit->second.at, Sort::Request, unit.key, visit->second.visitor});
    if (unit.workload != nullptr) addWritten(*unit.workload);
    for (const auto& autoscaler : assessment.autoscalers) addWritten(*autoscaler.record);

    for (const auto& signal : std::span(result_.signals).subspan(first)) addTriggeredWake(signal, assessment.policy);
    if (auto keys = dependenciesOf(assessment, nullptr); !keys.empty()) dependencies_[unit.key] = std::move(keys);
    considerForLastActive(assessment);
  }

  void addTriggeredWake(const ActivitySignal& signal, const policy::Policy& policy) {
    const bool isRequest = signal.sort == Sort::Request;
    if (!isRequest && signal.sort != Sort::Deploy && signal.sort != Sort::Creation) return;
    const auto [key, length] = isRequest ? wakeTriggerOf(policy) : std::pair(Key::WakeOnDeploy, policy.wakeOnDeploy);
    if (length == Seconds(0)) return;
    const auto& entry = *policy.entry(key);
    result_.triggeredWakes.push_back({signal,
                                      signal.at + length,
                                      key,
                                      entry.describe(),
                                      entry.source.level >= policy::Level::Namespace,
                                      {signal.object}});
  }

  void addDependencies(std::vector<ObjectKey>& units) const {
    for (std::size_t index = 0; index < units.size(); ++index) {
      const auto found = dependencies_.find(units[index]);
      if (found == dependencies_.end()) continue;
      for (const auto& key : found->second) {
        if (std::ranges::find(units, key) == units.end()) units.push_back(key);
      }
    }
  }

  void considerForLastActive(const Assessment& assessment) {
    const auto& member = assessment.workload;
    const auto excludes = [](const policy::Spans& spans) { return !spans.schedule->isNever(); };
    if (!member || !member->writable || member->limit != Access::Manage ||
        std::ranges::any_of(member->exclusion, excludes))
      return;
    // The oldest is the least likely to be deleted.
    if (result_.lastActiveHolder && holderCreated_ <= member->record->created) return;
    result_.lastActiveHolder = assessment.unit->key;
    holderCreated_ = member->record->created;
  }

  const workload::Inventory& inventory_;
  const Symbol& ns_;
  const policy::Resolver& resolver_;
  std::map<ObjectKey, std::vector<ObjectKey>> dependencies_;
  Instant holderCreated_;
  Activity result_;
};

}  // namespace

std::string ActivitySignal::describe() const {
  static constexpr std::array<std::string_view, 5> nouns{"the creation of", "a deploy of", "a request for", "a wake of",
                                                         "last-active on"};
  const auto when = formatTimestamp(at);
  if (sort == Sort::Traffic) return "what the activity query showed at " + when;
  return fmt::format("{} {} {} at {}{}{}", nouns.at(static_cast<std::size_t>(sort)), object.kind(), object.name, when,
                     visitor.empty() ? "" : ", ", visitor);
}

Activity activityIn(const workload::Inventory& inventory, const Symbol& ns, const policy::Resolver& resolver) {
  return Gatherer(inventory, ns, resolver).run();
}

std::shared_ptr<const Activity> Activities::of(const workload::Unit& unit, const policy::Resolver& resolver) {
  if (unit.inventory == nullptr) return nullptr;
  if (epoch_ != unit.inventory->epoch()) byNamespace_.clear();
  epoch_ = unit.inventory->epoch();
  const auto [place, added] = byNamespace_.try_emplace(unit.key.ns);
  if (!added) return place->second;

  if (!heededEverywhere_) heededEverywhere_ = heedsActivity(resolver.config());
  bool heeded = *heededEverywhere_;
  unit.inventory->forEachRecord(unit.key.ns,
                                [&](const Record& record) { heeded = heeded || hasActivityKey(record.settings); });
  if (heeded) place->second = std::make_shared<const Activity>(activityIn(*unit.inventory, unit.key.ns, resolver));
  return place->second;
}

}  // namespace downscaler::plan
