#include "downscaler/operations/examine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/operations/installed.hpp"
#include "downscaler/operations/slices.hpp"

namespace downscaler::operations {
namespace {

struct CensusKind {
  kube::Resource resource;
  std::string_view needs;  ///< What cannot be checked without it; empty if nothing in particular.
  std::string fieldSelector;
};

std::vector<CensusKind> censusKinds() {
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
      {of("", "v1", "namespaces", "Namespace", false)},
      {of("", "v1", "limitranges", "LimitRange")},
      {of("", "v1", "pods", "Pod"), "node-pinned, and the selectors against real pods",
       "status.phase!=Succeeded,status.phase!=Failed"},
      {of("", "v1", "nodes", "Node", false), "node-pinned"},
      {of("karpenter.sh", "v1", "nodepools", "NodePool", false)},
      {of("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"), "budgets that pin nodes"},
      {of("", "v1", "events", "Event"), "metrics that fail at times", "involvedObject.kind=HorizontalPodAutoscaler"},
      {of("", "v1", "events", "Event"), "", "source=downscaler,reason!=ScaleDown"},
      {of("apiregistration.k8s.io", "v1", "apiservices", "APIService", false),
       "whether the metrics APIs are available"},
  };
}

void readWhatRuns(Settings& settings) {
  // A pod that forces uptime is gone long before the week is.
  settings.options.mirror.podForceUptime = false;
  // Saved state may be on a kind that is no longer included.
  settings.options.mirror.alsoReadQuietly = true;
  for (const auto& kind : settings.kinds.rows()) settings.options.mirror.alsoRead.insert(kind.plural);
}

/// Reads what the checks need beyond the units, and notes what it cannot.
struct CensusTaker {
  void readCluster(kube::Client& client);
  void readFiles(const Manifests& manifests);
  void noteMissing(std::string_view kind, std::string_view why);
  void noteFailure(const kube::Resource& resource, const kube::Response& failure);

  const Source& from;
  const Namespaces& namespaces;
  survey::Diagnosis& diagnosis;
  survey::Census census;
};

void CensusTaker::noteMissing(std::string_view kind, std::string_view why) {
  for (const auto& source : censusKinds()) {
    if (source.resource.kind != kind || kind == "Namespace" ||
        (source.needs.empty() && (from.client == nullptr || kind == "Event")))
      continue;
    diagnosis.notChecked.insert(
        fmt::format("{}: {}", source.needs.empty() ? source.resource.plural : source.needs, why));
  }
}

void CensusTaker::readCluster(kube::Client& client) {
  const auto known = censusKinds();
  for (const auto& source : known) census.kindsRead.insert(source.resource.kind);
  const auto places = namespaces.empty() ? Namespaces{""} : namespaces;
  for (const auto& ns : places) {
    std::vector<kube::Listing> listings;
    for (const auto& source : known) {
      const auto& resource = source.resource;
      if (!resource.namespaced && ns != *places.begin()) continue;
      const auto add = [&](json::View object) {
        census.add(resource.group, resource.kind, object);
        from.onObjectRead();
      };
      listings.push_back(
          {.collection = {.resource = resource, .ns = ns, .fieldSelector = source.fieldSelector, .pageSize = 500},
           .onObject = add,
           .onGiveUp = [&](const kube::Response& failure) { noteFailure(resource, failure); }});
    }
    kube::listAll(client, listings);
  }
}

void CensusTaker::noteFailure(const kube::Resource& resource, const kube::Response& failure) {
  if (failure.status == net::status::notFound && !kube::isBuiltInGroup(resource.group)) return;
  census.kindsRead.erase(resource.kind);
  noteMissing(resource.kind, failure.status == net::status::forbidden ? "missing permission to list " + resource.plural
                                                                      : failure.describe());
}

void CensusTaker::readFiles(const Manifests& manifests) {
  const auto known = censusKinds();
  manifests.forEach([&](const Manifest& manifest) {
    const auto source = std::ranges::find_if(
        known, [&](const CensusKind& one) { return text::equalsIgnoringCase(one.resource.kind, manifest.kind); });
    const bool ours =
        source != known.end() && (!manifest.object["apiVersion"].exists() || manifest.group == "extensions");
    const auto ns = manifest.object["metadata"]["namespace"].scalar();
    const bool namespaced = source == known.end() || source->resource.namespaced;
    if (namespaced && !namespaces.empty() && !namespaces.contains(ns.empty() ? "default" : ns)) return;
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

survey::Daemon daemonOf(const SettingsInForce& settings) {
  const bool unknown = !settings.complete() && settings.state != survey::DaemonState::Stopped;
  survey::Daemon daemon{.state = unknown ? survey::DaemonState::Unknown : settings.state};
  if (const auto name = text::split(settings.daemons.front().config().filters.ownDeployment, '/'); name.size() == 2)
    daemon.deployment = {Symbol(name.front()), Symbol("Deployment.apps"), std::string(name.back())};
  return daemon;
}

std::map<std::string, std::size_t> kindsLeftOut(const std::vector<survey::Subject>& subjects) {
  std::map<std::string, std::size_t> counts;
  for (const auto& [unit, planner, timeout, heedsPods] : subjects) {
    const auto* record = unit.workload;
    if (record == nullptr || record->included || record->finished || !record->ownerType.empty() ||
        record->kind->plural.empty())
      continue;
    const bool runsPods =
        record->podTemplate != 0 || record->kind->strategy == workload::Strategy::Count || record->kind->savesJson;
    if (runsPods && planner->resolver().config().filters.scopeOf(unit.key.ns.view()) == policy::Scope::Inside)
      ++counts[record->kind->plural];
  }
  return counts;
}

void checkCalendars(const Settings& settings, survey::Diagnosis& diagnosis) {
  for (const auto& [file, warnings] : settings.calendars) {
    for (const auto& [code, message, fix] : warnings) {
      if (code == Code::LeftOutEvents) continue;
      diagnosis.findings.push_back(
          {plan::Severity::Warning, nameOf(code), {.type = Symbol("Calendar"), .name = file.name}, message, fix});
    }
  }
}

/// By what the daemon has published, and by the files that it has mounted, which it may not have tried yet.
void checkRejectedFiles(const Lookup& lookup, survey::Diagnosis& diagnosis) {
  std::map<std::pair<workload::ObjectKey, std::string>, controller::RejectedFile> rejected;
  for (const auto& daemon : lookup.settings().daemons) {
    const auto name = text::split(daemon.config().filters.ownDeployment, '/');
    const Symbol ns(name.size() == 2 ? name.front() : "downscaler");
    const auto note = [&](std::string_view deployment, const std::vector<controller::RejectedFile>& files) {
      workload::ObjectKey object{ns, Symbol("Deployment.apps"), std::string(deployment)};
      if (deployment.empty()) object = {ns, Symbol("ConfigMap"), std::string(controller::settingsName)};
      for (const auto& file : files) rejected.try_emplace({object, file.name}, file);
    };
    const auto own = name.size() == 2 ? name.back() : "";
    note(own, daemon.rejected);
    for (const auto& entry : readPublished(lookup.source(), ns.str()))
      note(entry.deployment ? entry.deployment->name : own, entry.rejected);
  }
  for (const auto& [key, file] : rejected) {
    diagnosis.findings.push_back(
        {plan::Severity::Error, "rejected-file", key.first,
         fmt::format("the daemon rejects its {}, and goes by the last good one: {}", file.name, file.describe()),
         file.name == controller::SettingsFiles::kindsName ? "fix the file, and restart the daemon"
                                                           : "fix the file; the daemon reads it again by itself"});
  }
}

std::vector<Survey::SleeplessWorkload> sleeplessIn(const survey::Forecast& week) {
  std::vector<Survey::SleeplessWorkload> sleepless;
  for (const auto& [key, forecast] : week.workloads) {
    if (!forecast.whyAwake.empty() && forecast.daytime() != workload::Resources{})
      sleepless.push_back({forecast.subject->unit.key, forecast.daytime(), forecast.whyAwake});
  }
  std::ranges::stable_sort(sleepless, std::greater(),
                           [](const auto& one) { return std::pair(one.requests.cores, one.requests.bytes); });
  return sleepless;
}

std::vector<survey::Subject> subjectsOf(std::vector<Choice> choices) {
  std::vector<survey::Subject> subjects;
  subjects.reserve(choices.size());
  for (auto& [unit, settings] : choices)
    subjects.push_back({.unit = std::move(unit),
                        .planner = &settings->planner,
                        .readyTimeout = settings->options.readyTimeout,
                        .heedsPods = settings->options.mirror.podForceUptime});
  return subjects;
}

}  // namespace

std::optional<survey::NamespaceForecast> forecastOf(const Lookup& lookup, const Symbol& ns, Instant at) {
  auto choices = lookup.choices(ns);
  for (auto& choice : choices) choice.unit.forcingPod = nullptr;  // It is gone long before the week is.
  const auto subjects = subjectsOf(std::move(choices));
  const auto week = survey::forecastWeek(subjects, {}, at, std::chrono::floor<std::chrono::hours>(at));
  return week.namespaces.empty() ? std::nullopt : std::optional(week.namespaces.begin()->second);
}

Survey examine(Lookup& lookup, const SurveyOptions& options) {
  const auto& source = lookup.source();
  const auto& selection = lookup.selection();
  Survey result{.settingsFrom = lookup.settings().origin, .start = options.at, .firstHour = options.firstHour};
  auto& diagnosis = result.diagnosis;

  lookup.read(readWhatRuns);
  if (lookup.incomplete()) diagnosis.notChecked.insert("some workloads or namespaces: they could not be read");
  CensusTaker taker{source, selection.namespaces, diagnosis};
  source.client != nullptr ? taker.readCluster(*source.client) : taker.readFiles(*source.manifests);
  const auto& census = taker.census;
  checkSlices(lookup, diagnosis);
  const auto subjects = subjectsOf(lookup.choices());

  auto week = survey::forecastWeek(subjects, census, options.at, options.firstHour);
  survey::checkHpas(census, options.at, diagnosis);
  if (selection.selector) {
    std::erase_if(diagnosis.findings, [&](const survey::Finding& finding) {
      const auto hpa = census.hpas.find(finding.object);
      return hpa == census.hpas.end() || !week.workloads.contains(hpa->second.target);
    });
  }
  survey::checkSleepers(subjects, census, daemonOf(lookup.settings()), options.at, diagnosis);
  survey::checkOptOuts(subjects, census, options.at, diagnosis);
  if (!lookup.settings().complete())
    diagnosis.notChecked.insert(
        "the daemon's schedules: its settings could not be read, so the forecast may miss sleep");
  if (!lookup.settings().found()) result.notCounted = kindsLeftOut(subjects);
  if (!selection.namespaces.empty() || selection.selector) {
    diagnosis.notChecked.insert("node-pinned: it needs every namespace and workload");
  } else if (census.kindsRead.contains("Pod") && census.kindsRead.contains("Node")) {
    result.nodes = survey::nodesAtNight(census, week, options.nodeThreshold);
    survey::checkNodes(*result.nodes, options.nodeThreshold, diagnosis);
  }
  for (const auto& daemon : lookup.settings().daemons) checkCalendars(daemon, diagnosis);
  checkRejectedFiles(lookup, diagnosis);
  std::ranges::stable_sort(diagnosis.findings, {},
                           [](const survey::Finding& finding) { return std::tie(finding.severity, finding.object); });
  result.failed = source.manifests != nullptr && !source.manifests->unreadable().empty();
  for (const auto& subject : subjects) {
    if (subject.unit.ns != nullptr) result.labels.try_emplace(subject.unit.key.ns, subject.unit.ns->labels);
  }
  result.quietest = week.quietest;
  result.sleepless = sleeplessIn(week);
  result.namespaces = std::move(week.namespaces);
  return result;
}

}  // namespace downscaler::operations
