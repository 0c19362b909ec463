#include "downscaler/operations/load.hpp"

#include <algorithm>

namespace downscaler::operations {
namespace {

// Pods are many and large, and during a wave every namespace has some that are not ready.
constexpr std::size_t mostNamespacesWithEvidence = 20;

/// Not knowing which kinds are included, it reads all that may be.
void widenWhereUnknown(Settings& settings) {
  auto& mirror = settings.options.mirror;
  if (settings.known != Settings::Known::Nothing) return;
  includeEverything(settings.kinds);
  mirror.quiet = true;
  mirror.backends = false;
  mirror.podForceUptime = false;
}

/// What is said of a whole namespace must mention what runs there, included or not.
void readUsualKindsToo(Settings& settings) {
  settings.options.mirror.alsoRead.insert({"deployments", "statefulsets"});
  settings.options.mirror.alsoReadQuietly = true;
}

/// It should be down and is not, which a pod in another namespace may explain.
bool isUpUnexplained(const Choice& choice, Instant at) {
  const auto& [unit, settings] = choice;
  if (!settings->options.mirror.podForceUptime || settings->config().podsForceOwnNamespaceOnly ||
      choice.told(at) != nullptr)
    return false;
  const auto decision = settings->planner.decide(unit, at);
  return decision.due == plan::Intent::Due::Sleep && !plan::observe(unit, decision).asleep;
}

}  // namespace

void loadTargets(kube::Pipeline& steps, Lookup& lookup, Instant at) {
  const auto adjust = [&lookup](Settings& settings) {
    widenWhereUnknown(settings);
    if (lookup.selection().namesNamespaces()) readUsualKindsToo(settings);
  };
  const bool inCluster = lookup.source().client != nullptr;
  const bool everywhere = lookup.selection().namespaces.empty();
  // Listing all the cluster's pods takes seconds, so that is done only where it may change the answer.
  lookup.load(steps, [adjust](Settings& settings) {
    settings.options.mirror.podsOfNamespacesOnly = true;
    adjust(settings);
  });
  if (inCluster && !everywhere && lookup.settings().complete() &&
      lookup.settings().state == survey::DaemonState::Running) {
    steps.then([&steps, &lookup, adjust, at] {
      if (std::ranges::any_of(lookup.choices(), [at](const Choice& choice) { return isUpUnexplained(choice, at); }))
        lookup.load(steps, adjust);
    });
  }
  steps.then([&lookup, inCluster, everywhere] {
    const auto choices = lookup.choices();
    if (choices.empty() && !lookup.settings().complete() && lookup.incomplete() && inCluster && everywhere)
      throw std::runtime_error("no workload could be listed in all namespaces; name one with -n");
    lookup.requireTargets(choices);
  });
}

void loadNamespaces(kube::Pipeline& steps, Lookup& lookup) {
  lookup.load(steps, [](Settings& settings) {
    widenWhereUnknown(settings);
    readUsualKindsToo(settings);
  });
}

void loadWeek(kube::Pipeline& steps, Lookup& lookup) {
  // A pod that forces uptime is gone long before the week is.
  lookup.load(steps, [](Settings& settings) { settings.options.mirror.podForceUptime = false; });
}

void loadActivity(kube::Pipeline& steps, Lookup& lookup) {
  lookup.load(steps, [](Settings& settings) {
    includeEverything(settings.kinds);
    settings.options.mirror.podForceUptime = false;
    settings.options.mirror.quiet = true;
  });
}

void loadForOverride(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request) {
  lookup.load(steps, [&lookup, sleeps = request.isSleep()](Settings& settings) {
    auto& mirror = settings.options.mirror;
    mirror.quiet = true;
    mirror.podForceUptime = mirror.podForceUptime && sleeps;
    if (settings.known == Settings::Known::Kinds) return;
    if (settings.known == Settings::Known::Nothing || !lookup.settings().found()) includeEverything(settings.kinds);
    mirror.alsoRead.insert("statefulsets");
  });
}

kube::Collection podsAsEvidence() { return {.resource = {.plural = "pods", .kind = "Pod"}}; }

kube::Collection eventsAsEvidence() {
  return {.resource = {.plural = "events", .kind = "Event"},
          .fieldSelector = "involvedObject.kind=StatefulSet,reason=FailedCreate"};
}

std::optional<plan::Evidence> evidenceIn(std::string_view kind, json::View object) {
  survey::Census census;
  census.add("", kind, object);
  auto evidence = census.evidence();
  return evidence.empty() ? std::nullopt : std::optional(std::move(evidence));
}

void loadEvidence(kube::Pipeline& steps, const Source& source, const std::vector<UnitStatus>& units,
                  plan::Evidence& evidence) {
  const auto add = [&evidence](std::string_view kind, json::View object) {
    if (const auto found = evidenceIn(kind, object)) evidence.add(*found);
  };
  if (source.manifests != nullptr) {
    return source.manifests->forEach([&](const Manifest& manifest) {
      if (manifest.kind == "Pod" || manifest.kind == "Event") add(manifest.kind, manifest.object);
    });
  }

  std::vector<kube::Listing> listings;
  const auto listWhere = [&](bool (plan::WorkloadView::*isNeeded)() const, kube::Collection collection) {
    std::set<Symbol> namespaces;
    for (const auto& unit : units) {
      if (!(unit.*isNeeded)() || namespaces.size() == mostNamespacesWithEvidence ||
          !namespaces.insert(unit.key.ns).second)
        continue;
      collection.ns = unit.key.ns.str();
      listings.push_back({collection, std::bind_front(add, collection.resource.kind)});
    }
  };
  listWhere(&plan::WorkloadView::needsPods, podsAsEvidence());
  listWhere(&plan::WorkloadView::needsEvents, eventsAsEvidence());
  steps.list(std::move(listings));
}

}  // namespace downscaler::operations
