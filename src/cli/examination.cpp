#include "examination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/kube/reflector.hpp"
#include "local_time.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

using json::Node;

struct Source {
  kube::Resource resource;
  std::string_view needs;  ///< What cannot be checked without it; empty if nothing in particular.
  std::string fieldSelector;
};

std::vector<Source> sources() {
  const auto of = [](const char* group, const char* version, const char* plural, const char* kind,
                     bool namespaced = true) {
    return kube::Resource{.group = group, .version = version, .plural = plural, .kind = kind, .namespaced = namespaced};
  };
  return {
      {of("autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"), "the checks of HPAs"},
      {of("apps", "v1", "deployments", "Deployment")},
      {of("apps", "v1", "statefulsets", "StatefulSet")},
      {of("apps", "v1", "replicasets", "ReplicaSet")},
      {of("apps", "v1", "daemonsets", "DaemonSet")},
      {of("argoproj.io", "v1alpha1", "rollouts", "Rollout")},
      {of("", "v1", "limitranges", "LimitRange")},
      {of("", "v1", "pods", "Pod"), "node-pinned, and the selectors against real pods",
       "status.phase!=Succeeded,status.phase!=Failed"},
      {of("", "v1", "nodes", "Node", false), "node-pinned"},
      {of("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"), "budgets that pin nodes"},
      {of("", "v1", "events", "Event"), "metrics that fail at times", "involvedObject.kind=HorizontalPodAutoscaler"},
      {of("", "v1", "events", "Event"), "", "source=downscaler,reason!=ScaleDown"},
      {of("apiregistration.k8s.io", "v1", "apiservices", "APIService", false),
       "whether the metrics APIs are available"},
  };
}

double parseThreshold(std::string_view value) {
  const bool percent = value.ends_with('%');
  const auto share =
      parseNonNegative(text::trim(value.substr(0, value.size() - (percent ? 1 : 0)))) / (percent ? 100 : 1);
  if (share > 1) throw InputError("write a share like 0.5 or 50%");
  return share;
}

void readWhatRuns(Settings& settings) {
  // A pod that forces uptime is gone long before the week is.
  settings.options.mirror.podForceUptime = false;
  // Saved state may be on a kind that is no longer included.
  settings.options.mirror.alsoReadQuietly = true;
  for (const auto& kind : settings.kinds.rows()) settings.options.mirror.alsoRead.insert(kind.plural);
}

}  // namespace

Examination::Examination(const Arguments& arguments)
    : at(timeOf(arguments)),
      threshold(arguments.read("node-threshold", parseThreshold).value_or(0.5)),
      lookup(arguments, Lookup::Breadth::Everything) {
  for (auto& [unit, settings] : lookup.read(readWhatRuns)) {
    subjects.push_back(
        {.unit = std::move(unit), .planner = &settings->planner, .readyTimeout = settings->options.readyTimeout});
  }
  if (lookup.incomplete()) diagnosis.notChecked.insert("some workloads or namespaces: they could not be read");
  lookup.client() != nullptr ? readCluster(*lookup.client()) : readFiles(*lookup.manifests());

  const auto intoHour = Seconds((std::stoi(formatLocal(at, "%M")) * 60) + std::stoi(formatLocal(at, "%S")));
  week = survey::forecast(subjects, census, at, at - intoHour);
  survey::checkHpas(census, at, diagnosis);
  if (arguments.find("selector") != nullptr) {
    std::erase_if(diagnosis.findings, [&](const survey::Finding& finding) {
      return !week.workloads.contains(census.hpas.at(finding.object).target);
    });
  }
  survey::checkSleepers(subjects, census, daemonState(), at, diagnosis);
  if (!lookup.namespaces().empty() || arguments.find("selector") != nullptr) {
    diagnosis.notChecked.insert("node-pinned: it needs every namespace and workload");
  } else if (census.kindsRead.contains("Pod") && census.kindsRead.contains("Node")) {
    nodes = survey::nodesAtNight(census, week, threshold);
    survey::checkNodes(*nodes, threshold, diagnosis);
  }
  std::ranges::stable_sort(diagnosis.findings, {},
                           [](const survey::Finding& finding) { return std::tie(finding.severity, finding.object); });
}

void Examination::noteMissing(std::string_view kind, std::string_view why) {
  for (const auto& source : sources()) {
    if (source.resource.kind != kind || (source.needs.empty() && (lookup.client() == nullptr || kind == "Event")))
      continue;
    diagnosis.notChecked.insert(
        fmt::format("{}: {}", source.needs.empty() ? source.resource.plural : source.needs, why));
  }
}

void Examination::readCluster(kube::Client& client) {
  Progress progress;
  const auto known = sources();
  for (const auto& source : known) census.kindsRead.insert(source.resource.kind);
  const auto namespaces = lookup.namespaces().empty() ? Namespaces{""} : lookup.namespaces();
  for (const auto& ns : namespaces) {
    std::vector<kube::Listing> listings;
    for (const auto& source : known) {
      const auto& resource = source.resource;
      if (!resource.namespaced && ns != *namespaces.begin()) continue;
      const auto add = [&](json::View object) {
        census.add(resource.group, resource.kind, object);
        progress.count();
      };
      listings.push_back(
          {.collection = {.path = resource.path(ns), .fieldSelector = source.fieldSelector, .pageSize = 500},
           .onObject = add,
           .onGiveUp = [&](const kube::Response& failure) { noteFailure(resource, failure); }});
    }
    kube::listAll(client, listings);
  }
}

void Examination::noteFailure(const kube::Resource& resource, const kube::Response& failure) {
  if (failure.status == kube::status::notFound) return;
  census.kindsRead.erase(resource.kind);
  noteMissing(resource.kind, failure.status == kube::status::forbidden ? "missing permission to list " + resource.plural
                                                                       : failure.describe());
}

void Examination::readFiles(const Manifests& manifests) {
  const auto known = sources();
  manifests.forEach([&](const Manifest& manifest) {
    const auto source = std::ranges::find_if(
        known, [&](const Source& one) { return text::equalsIgnoringCase(one.resource.kind, manifest.kind); });
    const bool ours =
        source != known.end() && (!manifest.object["apiVersion"].exists() || manifest.group == "extensions");
    const auto ns = manifest.object["metadata"]["namespace"].scalar();
    const bool namespaced = source == known.end() || source->resource.namespaced;
    if (namespaced && !lookup.namespaces().empty() && !lookup.namespaces().contains(ns.empty() ? "default" : ns))
      return;
    const auto kind = source != known.end() ? std::string_view(source->resource.kind) : manifest.kind;
    census.add(ours ? source->resource.group : manifest.group, kind, manifest.object);
    if (source != known.end()) census.kindsRead.emplace(kind);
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

survey::DaemonState Examination::daemonState() const {
  using enum survey::DaemonState;
  const auto& found = lookup.installations();
  if (found.daemons.empty()) return found.complete ? Absent : Unknown;
  return std::ranges::all_of(found.daemons, &Installed::stopped) ? Stopped : Running;
}

Node Examination::findingsAsJson() const {
  auto findings = Node::array();
  for (const auto& finding : diagnosis.findings) {
    findings.push(Node::object({{"check", finding.check},
                                {"severity", plan::nameOf(finding.severity)},
                                {"kind", finding.object.kind()},
                                {"namespace", finding.object.ns.view()},
                                {"name", finding.object.name},
                                {"message", finding.message},
                                {"fix", finding.fix}}));
  }
  auto notChecked = Node::array();
  for (const auto& note : diagnosis.notChecked) notChecked.push(note);
  return Node::object({{"findings", findings}, {"notChecked", notChecked}, {"settingsFrom", lookup.origin()}});
}

void Examination::tellLimits() const {
  tell("Settings: " + lookup.origin());
  for (const auto& note : diagnosis.notChecked) tell("Not checked: " + note);
}

}  // namespace downscaler::cli
