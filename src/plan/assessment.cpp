#include "assessment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/error.hpp"

namespace downscaler::plan {
namespace {

using policy::Layer;
using policy::Level;
using workload::Record;
using workload::Unit;

using LayerList = std::vector<Layer>;

void addLayer(LayerList& layers, const Record* record, Level level) {
  if (record == nullptr || record->settings.empty()) return;
  layers.push_back({.source = {.level = level, .kind = record->key.kind(), .name = record->key.name},
                    .annotations = &record->settings});
}

void restrict(Member& member, Access limit, std::string reason) {
  if (limit >= member.limit) return;
  member.limit = limit;
  member.limitReason = std::move(reason);
}

class Assessor {
 public:
  Assessor(const Unit& unit, const policy::Resolver& resolver)
      : unit_(unit), resolver_(resolver), filters_(resolver.config().filters) {}

  Assessment run() && {
    result_.unit = &unit_;
    result_.config = &resolver_.config();
    std::vector<const Record*> autoscalers;
    // KEDA copies our annotations, saved state included, onto its HPA.
    std::ranges::copy_if(unit_.autoscalers, std::back_inserter(autoscalers),
                         [](const auto* record) { return !record->managedByKeda; });
    result_.kedaHpa = autoscalers.size() < unit_.autoscalers.size();
    result_.matchedRules = matchedRulesOf(unit_, resolver_);
    result_.policy = policyOf(autoscalers, true);
    result_.lead = lead();
    result_.essential = essentialOf(unit_, *result_.policy, result_.matchedRules, filters_);

    if (unit_.workload != nullptr) result_.workload = assessWorkload(*unit_.workload);
    for (const auto* autoscaler : autoscalers) result_.autoscalers.push_back(assessAutoscaler(*autoscaler));
    result_.relevant =
        (result_.workload && result_.workload->writable) || std::ranges::any_of(result_.autoscalers, &Member::writable);
    checkDependencies();
    checkAmount();
    checkPeak();
    findGraceEnd();
    checkPodAndUndo();
    findPeer();
    reportProblems();
    if (result_.workload) checkSavedState(*result_.workload);
    for (auto& autoscaler : result_.autoscalers) checkSavedState(autoscaler);
    for (const auto* autoscaler : unit_.unpaired) {
      if (autoscaler->managedByKeda || autoscaler->saved.empty()) continue;
      checkSavedState(result_.unpaired.emplace_back(assessAutoscaler(*autoscaler)));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::shared_ptr<const policy::Policy> policyOf(std::span<const Record* const> autoscalers,
                                                               bool withWorkload) const {
    LayerList layers;
    // People write to the canary's objects, and each release replaces the annotations of the primary's.
    if (unit_.canary != nullptr && !autoscalers.empty()) {
      for (const auto* autoscaler : unit_.inventory->unit(unit_.canary->key).autoscalers) {
        if (!autoscaler->managedByKeda) addLayer(layers, autoscaler, Level::Autoscaler);
      }
    }
    for (const auto* autoscaler : autoscalers) addLayer(layers, autoscaler, Level::Autoscaler);
    if (withWorkload) {
      addLayer(layers, unit_.canary, Level::Workload);
      addLayer(layers, unit_.workload, Level::Workload);
      addLayer(layers, unit_.parent, Level::Workload);
    }
    addLayer(layers, unit_.ns, Level::Namespace);
    addLayer(layers, unit_.control, Level::Cluster);
    return resolver_.resolve(layers, result_.matchedRules, unit_.key.ns.empty());
  }

  void checkDependencies() {
    const auto isClusterScoped = [this](const policy::Reference& reference) {
      const auto* kind = unit_.inventory->kinds().named(reference.kind);
      return kind != nullptr && kind->clusterScoped;
    };
    const auto* entry = result_.policy->entry(policy::Key::WakeAfter);
    if (entry == nullptr || !entry->source.isAnnotation() ||
        std::ranges::none_of(result_.policy->wakeAfter, isClusterScoped))
      return;
    const auto error = policy::namesAnotherScope();
    result_.problems.push_back(policy::problemWith(
        *entry,
        {result_.matchedRules.lock != nullptr ? Code::Locked : Code::InvalidValue, error.problem(), error.fix()}));
  }

  [[nodiscard]] Lead lead() const {
    if (!result_.policy->learnsWakeAhead) return {result_.policy->wakeAhead};
    const auto& seen = unit_.inventory->observations();
    Lead learnt{usualWakeAhead};
    if (const auto found = seen.wakeAhead.find(unit_.key.ns); found != seen.wakeAhead.end())
      learnt.length = found->second;
    if (const auto found = seen.wokenUpTo.find(unit_.key.ns); found != seen.wokenUpTo.end())
      learnt.wokenUpTo = found->second;
    return learnt;
  }

  void checkPodAndUndo() {
    if (unit_.workload != nullptr && unit_.workload->revivedOverride) {
      result_.warnings.push_back(
          {{Code::RevivedOverride, "a rollback has brought an earlier wake, sleep or pause back, which is ignored",
            "ask again if it is wanted, or cancel it"},
           unit_.key});
    }
    const auto* pod = unit_.forcingPod;
    if (pod == nullptr || (resolver_.config().podsForceOwnNamespaceOnly && pod->key.ns != unit_.key.ns)) return;
    const auto* lock = result_.matchedRules.lock;
    if (lock == nullptr || lock->allowed.has(policy::Key::ForceUptime)) {
      result_.forcingPod = pod;
      return;
    }
    result_.warnings.push_back(
        {{Code::Locked,
          fmt::format("its downscaler/force-uptime is ignored wherever the locked rule {} applies", lock->name),
          "use `downscaler wake`"},
         pod->key});
  }

  void findPeer() {
    if (unit_.inventory == nullptr || unit_.inventory->peers().empty() ||
        std::ranges::none_of(unit_.records(), &Record::hasPeersState))
      return;
    for (const auto& key : unit_.inventory->peers()) {
      if (!filters_.isSelf(key.kind(), key.ns.view(), key.name)) result_.peer = unit_.inventory->find(key);
    }
  }

  /// What we put down before the flags changed would otherwise never wake.
  [[nodiscard]] Access accessOutsideScope(bool byNamespace) const {
    const auto namesUs = [&](const Record* record) {
      const auto applied = record->hasOriginals() ? record->saved.applied() : std::nullopt;
      return applied && applied->by == filters_.instance && !(byNamespace && applied->listed);
    };
    const bool wakes =
        result_.policy->upscaleExcluded && !filters_.instance.empty() && std::ranges::any_of(unit_.records(), namesUs);
    return wakes ? Access::Restore : Access::None;
  }

  void applyNameFlags(Member& member, const Record& record) const {
    const auto ns = record.key.ns.view();
    const auto scope = filters_.scopeOf(ns);
    if (scope == policy::Scope::RestoreOnly && !filters_.namespaces.contains(ns)) {
      restrict(member, Access::Restore,
               fmt::format("namespace {} is the cluster's own, and --allow-kube-system is not set", ns));
    } else if (scope != policy::Scope::Inside) {
      restrict(member, scope == policy::Scope::Outside ? accessOutsideScope(true) : Access::Restore,
               ns.empty() ? "it is cluster-scoped, and --namespace is set"
                          : fmt::format("namespace {} is excluded by the flags", ns));
    }
    if (filters_.excludedNames.match(record.key.name, true)) {
      restrict(member, accessOutsideScope(false),
               fmt::format("the name {} is in --exclude-deployments", record.key.name));
    }
    if (filters_.isSelf(record.key.kind(), ns, record.key.name))
      restrict(member, Access::None, "it is the downscaler itself");
  }

  void applyLabels(Member& member, const Record& record) const {
    if (filters_.admitsLabels(record.labels)) return;
    restrict(member, result_.restoresExcluded() ? Access::Restore : Access::None, "no label matches --matching-labels");
  }

  /// What holds for all of a unit's objects alike.
  void applyRole(Member& member) const {
    if (result_.staysUpAsEssential()) restrict(member, Access::Restore, result_.essential->reason());
    // A release would copy its night's bounds to the primary for good.
    if (unit_.isCanary)
      restrict(member, Access::Restore,
               fmt::format("Flagger scales it, and {}-primary sleeps in its place", unit_.key.name));
  }

  static void applyOwner(Member& member) {
    const auto& record = *member.record;
    restrict(member, Access::Restore,
             fmt::format("it belongs to {} {}", workload::kindNameOf(record.ownerType), record.ownerName.view()));
  }

  [[nodiscard]] bool isManagedByOwner(const Record& record) const {
    if (record.ownerType.empty() || unit_.inventory == nullptr) return false;
    const auto* owner = unit_.inventory->kinds().find(record.ownerType);
    return owner != nullptr && (owner->managesWhatItOwns || (owner->included && record.copiesItsOwner()));
  }

  Member assessWorkload(const Record& record) {
    const bool parentIncluded = unit_.parent != nullptr && unit_.parent->included;
    const bool followsParent = parentIncluded && result_.policy->scaleChildren;
    Member member{.record = &record,
                  .writable = record.included || followsParent || (parentIncluded && !record.saved.empty())};
    member.policy = unit_.autoscalers.empty() ? result_.policy : policyOf({}, true);
    member.exclusion = member.policy->exclusion;
    applyNameFlags(member, record);
    if (followsParent) applyNameFlags(member, *unit_.parent);
    if (member.writable) applyLabels(member, followsParent ? *unit_.parent : record);
    if ((record.isChild() && !followsParent) || isManagedByOwner(record) || unit_.isPartOfItsOwner())
      applyOwner(member);
    if (record.finished) restrict(member, Access::Restore, "it has finished");
    applyRole(member);
    return member;
  }

  Member assessAutoscaler(const Record& record) {
    const auto& config = resolver_.config();
    Member member{.record = &record, .writable = record.included || unit_.kindIncluded};
    member.hasOwnSettings = std::ranges::any_of(record.settings, [lock = result_.matchedRules.lock](const Tag& tag) {
      const auto key = policy::keyOf(tag.key.view());
      return key && !policy::isOverride(*key) && (lock == nullptr || lock->allowed.has(*key));
    });
    // Opting a workload in opts its autoscaler in.
    member.policy = policyOf(std::array{&record}, config.explicitInclude);
    member.exclusion = member.policy->exclusion;
    applyNameFlags(member, record);
    applyLabels(member, record);
    // Flagger writes the primary's HPA only at a release.
    if (!record.ownerType.empty() && record.kind->strategy == workload::Strategy::Bounds && !record.belongsToFlagger())
      applyOwner(member);
    if (unit_.workload == nullptr && !record.included && !unit_.unread.lacksObjects) {
      restrict(member, Access::Restore,
               fmt::format("its target, {} {}, was not found", unit_.key.kind(), unit_.key.name));
    }
    if (filters_.isSelf(unit_.key.kind(), unit_.key.ns.view(), unit_.key.name))
      restrict(member, Access::None, "it scales the downscaler itself");
    applyRole(member);
    return member;
  }

  void checkAmount() {
    const auto& policy = *result_.policy;
    if (!policy.replicas.percent || unit_.subject().kind->strategy == workload::Strategy::Budget) return;
    result_.problems.push_back(policy::problemWith(
        *policy.entry(policy::Key::DowntimeReplicas),
        {Code::InvalidValue, "only a PodDisruptionBudget takes a percentage", "write a whole number"}));
  }

  void checkPeak() {
    const auto& policy = *result_.policy;
    if (policy.peak.source.level >= Level::Namespace || policy.entry(policy::Key::PeakReplicas) != nullptr) return;
    result_.problems.push_back(policy::problemWith(
        policy.peak, {Code::IgnoredSetting, "it has no effect without downscaler/peak-replicas", "set that too"}));
  }

  void findGraceEnd() {
    const bool byWorkload = result_.workload && (result_.workload->writable || result_.autoscalers.empty());
    const auto* record =
        byWorkload || result_.autoscalers.empty() ? &unit_.subject() : result_.autoscalers.front().record;
    if (unit_.parent != nullptr) record = unit_.parent;
    auto start = record->created;
    const auto& key = resolver_.config().deploymentTimeAnnotation;
    if (const auto deployed = lookup(record->settings, key)) {
      try {
        start = std::max(start, parseTimestamp(*deployed));
      } catch (const InputError& error) {
        result_.warnings.push_back(
            {{Code::IgnoredSetting, fmt::format("{} is ignored: {}", key, error.problem()), error.fix()}, record->key});
      }
    }
    result_.graceEnd = start + result_.policy->gracePeriod;
  }

  void reportProblems() {
    // A CronJob wakes others even where its kind is not included.
    const bool isNightJob = result_.policy->entry(policy::Key::WakeOnJob) != nullptr ||
                            lookup(unit_.subject().settings, annotationOf(policy::Key::WakeOnJob));
    const bool matters = result_.relevant || isNightJob;
    if (!matters || filters_.scopeOf(unit_.key.ns.view()) == policy::Scope::Outside) {
      result_.warnings.clear();
      return;
    }
    for (const auto& problem : result_.policy->problems) report(problem);
    for (const auto& problem : result_.problems) report(problem);
  }

  void report(const policy::Problem& problem) {
    auto warning = warningOf(problem, unit_);
    if (problem.invalidates() && result_.invalid.empty()) result_.invalid = warning.describe();
    if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(std::move(warning));
  }

  void checkSavedState(Member& member) {
    const auto& record = *member.record;
    if (!member.writable || member.limit == Access::None) return;
    const auto key = record.saved.unreadableKey(*record.kind);
    if (!key) return;
    result_.warnings.push_back({{Code::UnreadableState,
                                 fmt::format("{} {}: this saved state cannot be read, so the object is left as it is",
                                             *key, text::quote(record.saved.get(*key).value_or(""))),
                                 key == workload::state::originalFields && record.kind->companions.empty()
                                     ? "list each of those fields in --kinds-file until it has woken"
                                     : "write the value it should wake to, or remove the annotation"},
                                record.key});
    result_.invalid = result_.warnings.back().describe();
    member.writable = false;
  }

  const Unit& unit_;
  const policy::Resolver& resolver_;
  const policy::Filters& filters_;
  Assessment result_;
};

}  // namespace

const Record& recordOf(const policy::Source& source, const Unit& unit) {
  auto records = unit.autoscalers;
  records.insert(records.end(), {unit.workload, unit.canary, unit.parent, unit.ns, unit.control});
  const auto found = std::ranges::find_if(records, [&](const Record* record) {
    return record != nullptr && record->key.kind() == source.kind && record->key.name == source.name;
  });
  return found != records.end() ? **found : unit.subject();
}

Warning warningOf(const policy::Problem& problem, const Unit& unit) {
  return {static_cast<const Notice&>(problem), recordOf(problem.source, unit).key};
}

policy::MatchedRules matchedRulesOf(const Unit& unit, const policy::Resolver& resolver) {
  static const Tags none;
  return resolver.matchedRulesOf(unit.key.ns, unit.ns != nullptr ? unit.ns->labels : none,
                                 unit.empty() ? none : unit.subject().labels);
}

Assessment assess(const Unit& unit, const policy::Resolver& resolver) { return Assessor(unit, resolver).run(); }

}  // namespace downscaler::plan
