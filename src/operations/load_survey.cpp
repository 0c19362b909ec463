// Reads what `doctor` and `report` need beyond the units.

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/examine.hpp"

namespace downscaler::operations {
namespace {

struct CensusKind {
  kube::Resource resource;
  std::string_view needs;  ///< What cannot be checked without it; empty if nothing in particular.
  std::string fieldSelector;
};

kube::Resource of(const char* group, const char* version, const char* plural, const char* kind,
                  bool namespaced = true) {
  return {.group = group, .version = version, .plural = plural, .kind = kind, .namespaced = namespaced};
}

/// They are read only where requests may wake something.
std::vector<CensusKind> routingKinds() {
  constexpr auto routes = "what stands in front of the activator";
  return {
      {of("", "v1", "services", "Service"), routes},
      {of("networking.k8s.io", "v1", "ingresses", "Ingress"), routes},
      {of("networking.k8s.io", "v1", "ingressclasses", "IngressClass", false), routes},
      {of("gateway.networking.k8s.io", "v1", "httproutes", "HTTPRoute"), routes},
      {of("gateway.networking.k8s.io", "v1", "gateways", "Gateway"), routes},
      {of("gateway.networking.k8s.io", "v1", "gatewayclasses", "GatewayClass", false), routes},
      {of("route.openshift.io", "v1", "routes", "Route"), routes},
  };
}

std::vector<CensusKind> censusKinds() {
  return {
      {of("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"), "the checks of HPAs"},
      {of("apps", "v1", "deployments", "Deployment")},
      {of("apps", "v1", "statefulsets", "StatefulSet")},
      {of("apps", "v1", "replicasets", "ReplicaSet")},
      {of("apps", "v1", "daemonsets", "DaemonSet")},
      {of("argoproj.io", "v1alpha1", "rollouts", "Rollout")},
      {of("", "v1", "namespaces", "Namespace", false)},
      {of("", "v1", "limitranges", "LimitRange")},
      {of("", "v1", "pods", "Pod"), "node-pinned, and the selectors against real pods",
       "status.phase!=Succeeded,status.phase!=Failed"},
      {of("", "v1", "nodes", "Node", false), "node-pinned"},
      {of("karpenter.sh", "v1", "nodepools", "NodePool", false)},
      {of("postgresql.cnpg.io", "v1", "scheduledbackups", "ScheduledBackup")},
      {of("velero.io", "v1", "schedules", "Schedule")},
      {of("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"), "budgets that pin nodes"},
      {of("", "v1", "events", "Event"), "metrics that fail at times", "involvedObject.kind=HorizontalPodAutoscaler"},
      {of("", "v1", "events", "Event"), "", "source=downscaler,reason!=ScaleDown"},
      {of("", "v1", "events", "Event"), "", "involvedObject.kind=StatefulSet,reason=FailedCreate"},
      {of("apiregistration.k8s.io", "v1", "apiservices", "APIService", false),
       "whether the metrics APIs are available"},
  };
}

bool servesOtherNamespaces(std::string_view kind) { return kind == "Gateway" || kind == "Schedule"; }

void readWhatRuns(Settings& settings) {
  // A pod that forces uptime is gone long before the week is.
  settings.options.mirror.podForceUptime = false;
  // Saved state may be on a kind that is no longer included.
  settings.options.mirror.alsoReadQuietly = true;
  for (const auto& kind : settings.kinds.rows()) settings.options.mirror.alsoRead.insert(kind.plural);
}

/// Reads what the checks need beyond the units, and notes what it cannot.
struct CensusLoader {
  void readCluster(kube::Pipeline& steps);
  void readFiles(const Manifests& manifests);
  void noteMissing(std::string_view kind, std::string_view why);
  void noteFailure(const kube::Resource& resource, const kube::Response& failure);

  std::vector<CensusKind> known;
  const Source& from;
  const Namespaces& namespaces;
  std::set<std::string>& notChecked;
  survey::Census& census;
};

void CensusLoader::noteMissing(std::string_view kind, std::string_view why) {
  for (const auto& source : known) {
    if (source.resource.kind != kind || kind == "Namespace" ||
        (source.needs.empty() && (from.client == nullptr || kind == "Event")))
      continue;
    notChecked.insert(fmt::format("{}: {}", source.needs.empty() ? source.resource.plural : source.needs, why));
  }
}

void CensusLoader::readCluster(kube::Pipeline& steps) {
  for (const auto& source : known) census.kindsRead.insert(source.resource.kind);
  const auto places = namespaces.empty() ? Namespaces{""} : namespaces;
  for (const auto& ns : places) {
    std::vector<kube::Listing> listings;
    for (const auto& source : known) {
      const auto& resource = source.resource;
      const bool everywhere = !resource.namespaced || servesOtherNamespaces(resource.kind);
      if (everywhere && ns != *places.begin()) continue;
      const auto add = [this, resource](json::View object) {
        census.add(resource.group, resource.kind, object);
        from.onObjectRead();
      };
      listings.push_back(
          {.collection = {.resource = resource,
                          .ns = everywhere ? "" : ns,
                          .fieldSelector = source.fieldSelector,
                          .pageSize = 500},
           .onObject = add,
           .onGiveUp = [this, resource](const kube::Response& failure) { noteFailure(resource, failure); }});
    }
    steps.list(std::move(listings));
  }
}

void CensusLoader::noteFailure(const kube::Resource& resource, const kube::Response& failure) {
  if (failure.status == net::status::notFound && !kube::isBuiltInGroup(resource.group)) return;
  census.kindsRead.erase(resource.kind);
  noteMissing(resource.kind, failure.status == net::status::forbidden ? "missing permission to list " + resource.plural
                                                                      : failure.describe());
}

void CensusLoader::readFiles(const Manifests& manifests) {
  manifests.forEach([&](const Manifest& manifest) {
    const auto source = std::ranges::find_if(
        known, [&](const CensusKind& one) { return text::equalsIgnoringCase(one.resource.kind, manifest.kind); });
    const bool ours =
        source != known.end() && (!manifest.object["apiVersion"].exists() || manifest.group == "extensions");
    const auto ns = manifest.object["metadata"]["namespace"].scalar();
    const bool namespaced = source == known.end() ? !manifest.kind.ends_with("Class") : source->resource.namespaced;
    if (namespaced && !servesOtherNamespaces(manifest.kind) && !namespaces.empty() &&
        !namespaces.contains(ns.empty() ? "default" : ns))
      return;
    const auto kind = source != known.end() ? std::string_view(source->resource.kind) : manifest.kind;
    census.add(ours ? source->resource.group : manifest.group, kind, manifest.object);
    if (source != known.end() || kind == "Service") census.kindsRead.emplace(kind);
  });
  // Manifests are whole, but a dump whose HPAs have found their targets may just leave those out.
  const bool dump = std::ranges::any_of(
      census.hpas, [](const auto& entry) { return entry.second.ableToScale && entry.second.ableToScale->holds; });
  if (!dump) census.kindsRead.insert({"Deployment", "StatefulSet", "ReplicaSet", "Rollout"});
  for (const auto& source : known) {
    if (!census.kindsRead.contains(source.resource.kind))
      noteMissing(source.resource.kind, "the files have no " + source.resource.plural);
  }
}

}  // namespace

void loadSurvey(kube::Pipeline& steps, Lookup& lookup, SurveyInput& input) {
  const auto& source = lookup.source();
  auto kinds = censusKinds();
  if (source.client != nullptr && std::ranges::any_of(lookup.settings().daemons, &Settings::hasActivator))
    std::ranges::move(routingKinds(), std::back_inserter(kinds));
  auto& loader = steps.keep<CensusLoader>(
      CensusLoader{std::move(kinds), source, lookup.selection().namespaces, input.notChecked, input.census});
  lookup.load(steps, readWhatRuns);
  if (source.manifests != nullptr) {
    loader.readFiles(*source.manifests);
  } else {
    loader.readCluster(steps);
  }
  loadSlices(steps, lookup, input.slices);
}

}  // namespace downscaler::operations
