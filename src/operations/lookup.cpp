#include "downscaler/operations/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/statuses.hpp"

namespace downscaler::operations {
namespace {

bool isTarget(const workload::Unit& unit, const Target& target) {
  const auto* kind = unit.inventory->kinds().named(target.kind);
  return target.isNamespace() || std::ranges::any_of(unit.records(), [&](const workload::Record* record) {
           return record->kind == kind && (target.name.empty() || record->key.name == target.name);
         });
}

bool looksAfter(const Choice& choice) {
  const auto& unit = choice.unit;
  return choice.settings->config().filters.scopeOf(unit.key.ns.view()) != policy::Scope::Outside &&
         (unit.kindIncluded || unit.subject().included ||
          std::ranges::any_of(unit.autoscalers, &workload::Record::included));
}

}  // namespace

std::string_view Choice::hidden() const {
  if (settings->known != Settings::Known::All) return "the daemon's settings";
  if (unit.inventory->observations().seesOnlySomeNamespaces && settings->planner.sharedDependencies().contains(unit))
    return "its dependents in other namespaces";
  return settings->options.mirror.fewerRights && unit.unread.lacksObjects ? unit.unread.what : "";
}

const controller::SharedDecision* Choice::told(Instant at) const {
  return settings->statuses != nullptr ? settings->statuses->decisionOn(unit, at) : nullptr;
}

Computed Choice::computed(Instant at) const {
  auto decision = settings->planner.decide(unit, at);
  // Which kinds are left alone takes no other setting.
  if (hidden().empty() || (!decision.relevant && settings->known != Settings::Known::Nothing))
    return {plan::verdictOf(unit, decision, settings->planner, at), std::move(decision.patches)};
  const auto why = settings->known == Settings::Known::Kinds ? "the daemon's status does not name it yet"
                                                             : fmt::format("{} cannot be read", hidden());
  auto verdict = plan::verdictByNotes(unit, why, at);
  std::ranges::copy_if(decision.warnings, std::back_inserter(verdict.warnings),
                       [](const plan::Warning& warning) { return warning.code == Code::UnreadableState; });
  return {std::move(verdict)};
}

Computed Choice::decided(Instant at) const {
  const auto* decision = told(at);
  return decision != nullptr ? Computed{verdictNow(*decision, unit, at)} : computed(at);
}

void includeEverything(workload::Kinds& kinds) {
  for (auto& kind : kinds.rows()) {
    kind.subset.reset();
    if (kind.strategy == workload::Strategy::ReadOnly || kind.included) continue;
    kind.included = true;
    kind.optional = true;
  }
}

Lookup::Lookup(Source source, Selection selection, SettingsInForce settings)
    : source_(std::move(source)), selection_(std::move(selection)), settings_(std::move(settings)) {
  for (auto& daemon : settings_.daemons) {
    auto& options = daemon.options.mirror;
    daemon.statuses = source_.statuses;
    options.namespaces = selection_.namespaces;
    options.keepLabels = selection_.selector.has_value();
    // What a rule shares stays up for workloads anywhere.
    const auto hasShared = [&](const std::string& ns) {
      return daemon.planner.sharedDependencies().namespaces().contains(Symbol(ns));
    };
    const auto namesShared = [&](const Target& target) {
      return !target.isNamespace() && daemon.planner.sharedDependencies().namesClusterScoped(target.name, daemon.kinds);
    };
    if (!options.fewerRights &&
        (std::ranges::any_of(options.namespaces, hasShared) || std::ranges::any_of(selection_.targets, namesShared)))
      options.namespaces.clear();
    for (const auto& target : selection_.targets) {
      const auto* kind = daemon.kinds.named(target.kind);
      if (kind == nullptr && target.name.empty() && target.kind.find('.') == std::string::npos) {
        throw InputError(text::quote(target.kind) + " is not a kind",
                         fmt::format("if it is a name, write deploy/{0} or ns/{0}, and otherwise {1}",
                                     text::printable(target.kind), daemon.kinds.suggestName(target.kind)));
      }
      if (kind != nullptr && kind->strategy == workload::Strategy::ReadOnly && !target.isNamespace())
        throw InputError(kind->plural + " do not sleep", "name a workload, like deploy/web");
      const auto& plural = (kind != nullptr ? *kind : daemon.kinds.addByName(target.kind)).plural;
      if (!target.isNamespace()) options.alsoRead.insert(plural);
      options.named.insert(plural);
    }
  }
}

const workload::Kind& Lookup::kindOf(const Target& target) const {
  return *settings_.daemons.front().kinds.named(target.kind);
}

bool Lookup::isChosen(const workload::Unit& unit) const {
  const auto& [targets, selector, namespaces, namespaceSelector, inheritsLabels] = selection_;
  const bool isInSelectedNamespace = namespaces.empty() || namespaces.contains(unit.key.ns.view());
  if (unit.key.ns.empty() && selection_.namesNamespaces()) return false;
  if (!isInSelectedNamespace && !(unit.key.ns.empty() && selection_.namesWorkloads())) return false;
  if (namespaceSelector && !namespaceSelector->matches(unit.ns != nullptr ? unit.ns->labels : Tags())) return false;
  auto labels = selector ? unit.subject().labels : Tags();
  if (selector && inheritsLabels && unit.ns != nullptr)
    std::ranges::copy_if(unit.ns->labels, std::back_inserter(labels),
                         [&](const Tag& tag) { return !lookup(unit.subject().labels, tag.key.view()); });
  return (!selector || selector->matches(labels)) &&
         (targets.empty() ||
          std::ranges::any_of(targets, [&](const Target& target) { return isTarget(unit, target); }));
}

void Lookup::load(kube::Pipeline& steps, const std::function<void(Settings&)>& adjust) {
  steps.then([this, adjust] {
    snapshots_.clear();
    for (auto& daemon : settings_.daemons) {
      const auto usual = daemon.options.mirror;
      if (adjust) adjust(daemon);
      snapshots_.emplace_back(source_, daemon);
      daemon.options.mirror = usual;
    }
  });
  steps.waitUntil([this] { return std::ranges::all_of(snapshots_, &Snapshot::loaded); });
}

std::set<std::string> Lookup::unreadResources() const {
  std::set<std::string> names;
  for (const auto& snapshot : snapshots_) {
    for (const auto* kind : snapshot.unread()) {
      // Of the kinds that we only try in case they are included, most are nobody's concern.
      if (!kind->optional || kind->reportsReady) names.insert(kind->resource());
    }
  }
  return names;
}

void Lookup::follow() {
  std::ranges::for_each(snapshots_, &Snapshot::follow);
  if (source_.statuses != nullptr) source_.statuses->follow();
}

std::vector<Choice> Lookup::choices(const Symbol& ns) const {
  return choicesAmong([&](const Snapshot& snapshot, const UnitVisitor& visit) { snapshot.forEachUnit(ns, visit); });
}

std::vector<Choice> Lookup::choicesOf(std::span<const workload::ObjectKey> keys) const {
  return choicesAmong([&](const Snapshot& snapshot, const UnitVisitor& visit) {
    for (const auto& key : keys) {
      if (const auto unit = snapshot.unit(key); !unit.empty()) visit(unit);
    }
  });
}

std::vector<Choice> Lookup::choicesAmong(
    const std::function<void(const Snapshot&, const UnitVisitor&)>& forEachUnit) const {
  std::map<workload::ObjectKey, Choice> chosen;
  for (const auto& snapshot : snapshots_) {
    forEachUnit(snapshot, [&](const workload::Unit& unit) {
      if (!isChosen(unit)) return;
      const Choice choice{.unit = unit, .settings = &snapshot.settings()};
      if (auto& earlier = chosen.try_emplace(unit.key, choice).first->second;
          !looksAfter(earlier) && looksAfter(choice))
        earlier = choice;
    });
  }
  std::vector<Choice> choices;
  choices.reserve(chosen.size());
  for (auto& entry : chosen) choices.push_back(std::move(entry.second));
  return choices;
}

const workload::Record* Lookup::find(const workload::ObjectKey& key) const {
  for (const auto& snapshot : snapshots_) {
    if (const auto* record = snapshot.inventory().find(key)) return record;
  }
  return nullptr;
}

const workload::Record* Lookup::findNamespace(const Symbol& ns) const {
  return find({ns, Symbol("Namespace"), ns.str()});
}

std::set<Symbol> Lookup::namespaces() const {
  std::set<Symbol> names;
  for (const auto& snapshot : snapshots_) {
    snapshot.inventory().forEachRecord({}, [&](const workload::Record& record) {
      if (!record.reachesAllNamespaces() && !record.key.ns.empty()) names.insert(names.end(), record.key.ns);
    });
  }
  return names;
}

bool Lookup::hasForcingPod() const {
  return std::ranges::any_of(snapshots_, [](const Snapshot& one) { return one.inventory().forcingPod() != nullptr; });
}

void Lookup::requireTargets(const std::vector<Choice>& choices) const {
  for (const auto& target : selection_.targets) {
    const auto matches = [&](const Choice& choice) { return isTarget(choice.unit, target); };
    if (target.isNamespace() || target.name.empty() || std::ranges::any_of(choices, matches)) continue;
    const auto where = text::join(selection_.namespaces, ", ");
    throw std::runtime_error(
        fmt::format("{}/{} was not found{}", target.kind, target.name, where.empty() ? "" : " in namespace " + where));
  }
}

std::uint64_t Lookup::changes() const {
  std::uint64_t sum = source_.statuses != nullptr ? source_.statuses->changes() : 0;
  for (const auto& snapshot : snapshots_) sum += snapshot.changes();
  return sum;
}

std::optional<plan::OptOutLimit> Lookup::limitIn(const Symbol& ns) const {
  std::optional<plan::OptOutLimit> shortest;
  const auto add = [&shortest](const std::optional<plan::OptOutLimit>& limit) {
    if (!limit) return;
    const auto gap = std::max(limit->gap, shortest.value_or(*limit).gap);
    if (!shortest || limit->longest < shortest->longest) shortest = limit;
    shortest->gap = gap;
  };
  const bool isAboutWorkloads = selection_.namesWorkloads() || selection_.selector;
  if (const auto statuses = statusesIn(ns); !statuses.empty() && !isAboutWorkloads) {
    for (const auto& decision : statuses.front()->decisions) add(decision.verdict.limit);
    return shortest ? shortest : statuses.front()->limit;
  }
  for (const auto& choice : choices(selection_.namesWorkloads() ? Symbol() : ns)) {
    if (const auto* decision = choice.told(Instant())) {
      add(decision->verdict.limit);
    } else if (looksAfter(choice)) {
      add(choice.settings->planner.limitOf(choice.unit));
    }
  }
  for (const auto& snapshot : snapshots_) {
    if (!shortest && !isAboutWorkloads)
      add(snapshot.settings().planner.limitOf({.key = {.ns = ns}, .ns = snapshot.inventory().findNamespace(ns)}));
  }
  return shortest;
}

std::vector<plan::PlacedOverride> Lookup::overridesIn(const Symbol& ns, Instant at) const {
  const auto manages = [&](const Snapshot& snapshot) {
    return snapshot.settings().config().filters.scopeOf(ns.view()) != policy::Scope::Outside;
  };
  if (snapshots_.empty()) return {};
  const auto found = std::ranges::find_if(snapshots_, manages);
  return plan::overridesIn((found != snapshots_.end() ? *found : snapshots_.front()).inventory(), ns, at);
}

std::vector<const controller::PublishedStatus*> Lookup::statusesIn(const Symbol& ns) const {
  return source_.statuses != nullptr ? source_.statuses->in(ns) : std::vector<const controller::PublishedStatus*>();
}

bool Lookup::incomplete() const { return std::ranges::any_of(snapshots_, &Snapshot::incomplete); }

}  // namespace downscaler::operations
