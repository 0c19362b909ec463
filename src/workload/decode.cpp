#include "downscaler/workload/decode.hpp"

#include <algorithm>
#include <array>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/selector.hpp"
#include "managed_fields.hpp"

namespace downscaler::workload {
namespace {

constexpr std::string_view kedaFreeze = "autoscaling.keda.sh/paused";

void readAnnotations(json::View annotations, const DecodeOptions& options, Record& record) {
  annotations.forEachMember([&](std::string_view key, json::View value) {
    if (isStateKey(key)) {
      record.saved.set(key, value.scalar());
    } else if (key == Note::untilKey || key == Note::becauseKey) {
      (key == Note::untilKey ? record.note.until : record.note.because) = Symbol(value.scalar());
    } else if (text::equalsIgnoringCase(key.substr(0, 11), "downscaler/") || key == options.deploymentTimeAnnotation) {
      record.settings.push_back({.key = Symbol(key), .value = Symbol(value.scalar())});
    }
  });
}

Instant timeIn(json::View written) { return written.text().empty() ? Instant{} : parseTimestamp(written.text()); }

std::optional<std::int32_t> smallInteger(json::View view) {
  const auto number = view.integer();
  return number ? std::optional(static_cast<std::int32_t>(*number)) : std::nullopt;
}

CronRuns cronRunsOf(json::View cronJob, bool withStatus) {
  const auto status = withStatus ? cronJob["status"] : json::View();
  return {Symbol(cronJob["spec"]["schedule"].text()), Symbol(cronJob["spec"]["timeZone"].text()),
          smallInteger(cronJob["spec"]["startingDeadlineSeconds"]), timeIn(status["lastScheduleTime"]),
          !status["active"].items().empty()};
}

Value fieldOf(json::View object, const Path& path) {
  if (path.empty()) return {};
  const auto view = object.at(path);
  // Annotations are strings, however a YAML file spells them.
  return path.front() == "metadata" && view.exists() ? Symbol(view.scalar()) : valueOf(view);
}

bool holds(json::View object, const char* condition) { return StatusTest{condition}.holdsIn(object); }

bool hasFinished(json::View object) {
  const auto phase = object["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed" || holds(object, "Complete") || holds(object, "Failed");
}

/// Whether the status is about the present spec. Unset where the object does not say.
std::optional<bool> isStatusCurrent(json::View object, const Kind& kind) {
  auto observed = object["status"]["observedGeneration"].integer();
  for (const auto condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == kind.ready.front().condition && condition["observedGeneration"].exists())
      observed = condition["observedGeneration"].integer();
  }
  if (!observed || kind.ignoresGeneration) return std::nullopt;
  return observed >= object["metadata"]["generation"].integer();
}

Status statusByTests(json::View object, const Record& record) {
  const auto& kind = *record.kind;
  const bool passes = std::ranges::all_of(kind.ready, [&](const StatusTest& test) { return test.holdsIn(object); });
  const auto current = isStatusCurrent(object, kind);
  const bool ready = passes && current.value_or(true);
  if (!kind.countsAsOne())
    return {record.status.replicas, ready ? static_cast<std::int32_t>(record.count().value_or(0)) : 0};

  // For some operators a condition says only that the spec is applied, also one that stops the object.
  const bool isOnlyApplied = !kind.ready.front().condition.empty() && current.value_or(false);
  const bool stopped = kind.stopped ? kind.stopped->holdsIn(object) : !passes || isOnlyApplied;
  return {stopped || !object["status"].exists() ? 0 : 1, ready ? 1 : 0};
}

Symbol companionsOf(json::View object, const Kind& kind) {
  auto present = json::Node::object();
  for (const auto& companion : kind.companions) {
    if (const auto value = object.at(companion.field); value.exists()) present.set(companion.key(), value);
  }
  return Symbol(present.dump());
}

std::int32_t leastFloorOf(json::View spec) {
  const auto triggers = spec["triggers"].items();
  const auto needsPods = [](json::View trigger) {
    return trigger["type"].text() == "cpu" || trigger["type"].text() == "memory";
  };
  if (const auto idle = smallInteger(spec["idleReplicaCount"])) return std::min(*idle, INT32_MAX - 1) + 1;
  return !triggers.empty() && std::ranges::all_of(triggers, needsPods) ? 1 : 0;
}

void readTarget(json::View reference, const DecodeOptions& options, Record& record) {
  record.targetType = targetTypeOf(reference, options.kinds);
  record.targetName = Symbol(reference["name"].text());
}

void readAutoscaler(json::View object, const DecodeOptions& options, Record& record) {
  readTarget(object["spec"]["scaleTargetRef"], options, record);
  if (record.kind->strategy == Strategy::Bounds) {
    record.scaledToZero = holds(object, "ScaledToZero");
    record.managedByKeda = record.ownerType == "ScaledObject.keda.sh" ||
                           object["metadata"]["labels"]["app.kubernetes.io/managed-by"].text() == "keda-operator";
  } else {
    const auto paused = object["metadata"]["annotations"][kedaFreeze];
    record.frozen = paused.exists() && text::parseBoolean(paused.scalar()).value_or(true);
    record.pausedByKeda = holds(object, "Paused");
    record.leastFloor = leastFloorOf(object["spec"]);
  }
}

void readPodLabels(json::View labels, const DecodeOptions& options, Record& record) {
  if (options.keepPodLabels) record.pods = {record.kind, tagsOf(labels)};
  record.hashedPodLabels = hashedLabelsOf(labels);
}

void addOperatorsPodLabels(const DecodeOptions& options, Record& record) {
  auto labels = json::Node::object({{record.kind->ownerNameLabel.view(), record.key.name}});
  for (const auto& [key, value] : record.kind->fixedPodLabels) labels.set(key.view(), value.view());
  readPodLabels(json::Parser().parse(labels.dump()), options, record);
}

bool oldPodsServe(json::View object, const Kind& kind) {
  const auto status = object["status"];
  // OpenShift, and Argo Rollouts after an abort, scale the version that worked.
  if (kind.name == "DeploymentConfig" || status["abort"].boolean() == true) return false;
  const bool isDaemonSet = kind.strategy == Strategy::NodeSelector;
  const auto pods = status[isDaemonSet ? "currentNumberScheduled" : "replicas"].integer();
  const auto ready = status[isDaemonSet ? "numberReady" : "readyReplicas"].integer();
  const auto updated = status[isDaemonSet ? "updatedNumberScheduled" : "updatedReplicas"].integer();
  if (ready <= 0 || pods <= updated.value_or(0)) return false;
  if (status["updateRevision"].exists()) return status["updateRevision"].text() != status["currentRevision"].text();
  // A count of 0 is left out, as it is by a kind that does not roll out at all.
  return updated || isDaemonSet || std::ranges::any_of(status["conditions"].items(), [](json::View condition) {
           return condition["type"].text() == "Progressing";
         });
}

Symbol namedPortsOf(json::View podSpec) {
  auto numbers = json::Node::object();
  for (const auto container : podSpec["containers"].items()) {
    for (const auto port : container["ports"].items()) numbers.set(port["name"].text(), port["containerPort"]);
  }
  return Symbol(numbers.dump());
}

/// Of a kind whose pods keep running.
void readPods(json::View object, const DecodeOptions& options, Record& record) {
  const auto spec = object["spec"];
  const auto podTemplate = spec["template"];
  const auto podLabels = podTemplate.exists() ? podTemplate["metadata"]["labels"] : spec["selector"]["matchLabels"];
  readPodLabels(podLabels, options, record);
  if (options.keepPodLabels && podTemplate.exists()) record.pods.ports = namedPortsOf(podTemplate["spec"]);
  record.platform = platformComponentOf(object["metadata"]["labels"], podLabels, podTemplate["spec"]);
  if (record.platform == nullptr) record.platform = platformComponentOfType(record.key.type);
  if (record.platform == nullptr) record.platform = platformComponentOfType(record.ownerType);
  const auto contents = contentsOf(podTemplate, spec["volumeClaimTemplates"]);
  record.program = contents.program;
  record.losesData = contents.losesData;
  record.shrinksInOrder = !record.kind->podNameLabel.empty() && spec["podManagementPolicy"].text() != "Parallel";
  const bool makesItsPods = podTemplate.exists() || spec["workloadRef"].exists();
  record.rollingOut = makesItsPods && oldPodsServe(object, *record.kind);
  if (!record.rollingOut) return;
  const auto hasFailed = [](json::View condition) { return condition["reason"].text() == "ProgressDeadlineExceeded"; };
  const auto strategy = spec["updateStrategy"];
  record.rolloutIsStuck = std::ranges::any_of(object["status"]["conditions"].items(), hasFailed) ||
                          strategy["type"].text() == "OnDelete" || strategy["rollingUpdate"]["partition"].integer() > 0;
}

void readWorkload(json::View object, const DecodeOptions& options, Record& record) {
  const auto& kind = *record.kind;
  const auto spec = object["spec"];
  const auto podTemplate = spec["jobTemplate"].exists() ? spec["jobTemplate"]["spec"]["template"] : spec["template"];
  if (podTemplate.exists()) {
    // A DaemonSet's node selector is what we ourselves change.
    record.podTemplate = podTemplate.fingerprint(kind.strategy == Strategy::NodeSelector ? "nodeSelector" : "");
    record.podRequests = requestsOf(podTemplate["spec"]);
  }
  // Operators keep the requests of their main container there.
  if (!podTemplate["spec"].exists() && spec["resources"].isObject())
    record.podRequests = withFewNames(requestsOfContainer(spec));
  if (kind.requestsOfAllPods != nullptr) record.podRequests = withFewNames(kind.requestsOfAllPods(spec));
  if (kind.strategy == Strategy::Count || kind.strategy == Strategy::NodeSelector) readPods(object, options, record);
  if (kind.hasStorage != nullptr) record.losesData = !kind.hasStorage(spec);
  if (!kind.ownerNameLabel.empty()) addOperatorsPodLabels(options, record);
  if (const auto reference = spec["workloadRef"]; reference.exists()) readTarget(reference, options, record);
  const auto hazard = std::ranges::find_if(kind.hazards, [&](const Hazard& one) { return one.mark.isOn(object); });
  if (hazard != kind.hazards.end()) record.hazard = &*hazard;
  for (const auto& path : kind.impliedCountAt) {
    if (!record.impliedCount) record.impliedCount = smallInteger(object.at(path));
  }
  const auto status = object["status"];
  record.status = {smallInteger(status["replicas"]).value_or(0), smallInteger(status["readyReplicas"]).value_or(0)};
  for (const auto condition : status["conditions"].items()) {
    if (condition["type"].text() == "ReplicaFailure" && condition["status"].text() == "True")
      record.status.creationFailure = Symbol(text::prefix(condition["message"].text(), 500));
  }
  if (!kind.ready.empty()) record.status = statusByTests(object, record);
  record.hasStatus =
      !record.resourceVersion.empty() || record.status != Status{} || status["observedGeneration"].exists();
  record.stoppedByHand = kind.isStoppedByHand != nullptr && kind.isStoppedByHand(object);
  if (kind.finishes) record.finished = hasFinished(object);
  if (kind.role == Role::Namespace) record.finished = object["metadata"]["deletionTimestamp"].exists();
  if (record.key.type == "CronJob.batch")
    record.cron = Boxed(cronRunsOf(object, options.keepLabels || !record.settings.empty()));
  if (!kind.companions.empty()) record.companions = companionsOf(object, kind);
}

/// The workload behind a ReplicaSet or a ReplicationController shows in a label, and in that one's name.
void readTerminatingPod(json::View metadata, const DecodeOptions& options, Record& record) {
  static constexpr auto makers = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"rollouts-pod-template-hash", "Rollout.argoproj.io"},
      {"pod-template-hash", "Deployment.apps"},
      {"deploymentconfig", "DeploymentConfig.apps.openshift.io"},
  });
  const auto labels = tagsOf(metadata["labels"]);
  const auto owner = record.ownerName.view();
  const auto* maker =
      std::ranges::find_if(makers, [&](const auto& one) { return lookup(labels, one.first).has_value(); });
  auto target = maker != makers.end() ? std::pair(Symbol(maker->second), std::string(owner.substr(0, owner.rfind('-'))))
                                      : std::pair(record.ownerType, std::string(owner));
  if (options.kinds != nullptr)
    target = options.kinds->objectBehindPod(labels, record.ownerType, record.ownerName).value_or(target);
  record.terminating = !owner.empty() && !record.finished;
  record.targetType = target.first;
  record.targetName = Symbol(target.second);
}

bool isIncluded(json::View object, const Record& record) {
  const auto& subset = record.kind->subset;
  if (!subset) return record.kind->included;
  json::Parser parser;
  const auto setAside = parser.tryParse(record.saved.get(state::originalFields).value_or(""));
  const bool marked = std::ranges::any_of(subset->marks, [&](const Mark& mark) {
    return mark.isOn(object) || Mark{{mark.field.back()}, mark.values}.isOn(setAside);
  });
  // A peer, or a release that saved no ports, took all but the first mark's first value for a classic balancer.
  const auto& first = subset->marks.front();
  const bool sleptAsClassic = record.saved.hasOriginals() && !setAside["ports"].exists() &&
                              !Mark{first.field, {first.values.front()}}.isOn(object);
  return subset->wanted ? marked : !marked || sleptAsClassic;
}

}  // namespace

Symbol targetTypeOf(json::View reference, const Kinds* kinds) {
  static const Kinds builtIn;
  const auto kind = reference["kind"].text().empty() ? "Deployment" : reference["kind"].text();
  const auto group = groupOfApiVersion(reference["apiVersion"].text());
  for (const auto* name : {"Deployment", "StatefulSet", "ReplicaSet"}) {
    if (text::equalsIgnoringCase(kind, name) && (group.empty() || group == "apps" || group == "extensions"))
      return typeOf("apps", name);
  }
  // The API's clients also take a kind in lower case.
  for (const auto& known : (kinds != nullptr ? *kinds : builtIn).rows()) {
    if (known.group == group && text::equalsIgnoringCase(known.name, kind)) return known.type();
  }
  return typeOf(group, kind);
}

json::View ownerOf(json::View metadata) {
  const auto owners = metadata["ownerReferences"].items();
  const auto controller =
      std::ranges::find_if(owners, [](json::View owner) { return owner["controller"].boolean() == true; });
  if (controller != owners.end()) return *controller;
  return owners.empty() ? json::View{} : owners.front();
}

Record decode(json::View object, const Kind& kind, const DecodeOptions& options) {
  const auto metadata = object["metadata"];
  Record record;
  record.kind = &kind;
  record.key.type = kind.type();
  record.key.name = metadata["name"].scalar();
  const auto ns = kind.role == Role::Namespace ? record.key.name : metadata["namespace"].scalar();
  if (!kind.clusterScoped) record.key.ns = Symbol(ns.empty() ? "default" : ns);
  metadata["uid"].text().copy(record.uid.data(), record.uid.size() - 1);
  record.resourceVersion = metadata["resourceVersion"].scalar();
  record.deployed = record.created = timeIn(metadata["creationTimestamp"]);
  record.field.value = fieldOf(object, kind.field);
  for (std::size_t slot = 1; slot < kind.slots(); ++slot)
    record.otherFields.push_back({fieldOf(object, kind.pathAt(slot))});
  readAnnotations(metadata["annotations"], options, record);
  record.included = isIncluded(object, record);
  // With a schedule of its own, a webhook's backend sleeps unless that webhook selects it.
  const bool needsLabels = options.keepLabels || !record.settings.empty();
  const bool isPodWithSettings = kind.role == Role::Pod && !record.settings.empty();
  if (kind.role == Role::Namespace || isPodWithSettings || (needsLabels && kind.strategy != Strategy::ReadOnly))
    record.labels = tagsOf(metadata["labels"]);
  if (const auto owner = ownerOf(metadata); owner.exists()) {
    record.ownerType = typeOf(groupOfApiVersion(owner["apiVersion"].text()), owner["kind"].text());
    record.ownerName = Symbol(owner["name"].text());
  }
  // Under Knative, a Revision stands between a model and its Deployment.
  if (const auto model = metadata["labels"]["serving.kserve.io/inferenceservice"];
      record.ownerType == "Revision.serving.knative.dev" && model.exists()) {
    record.ownerType = Symbol("InferenceService.serving.kserve.io");
    record.ownerName = Symbol(model.text());
  }
  if (kind.isAutoscaler()) {
    readAutoscaler(object, options, record);
  } else {
    readWorkload(object, options, record);
  }
  if (kind.role == Role::Pod && metadata["deletionTimestamp"].exists()) readTerminatingPod(metadata, options, record);
  if (kind.strategy != Strategy::ReadOnly || !record.settings.empty())
    readManagedFields(metadata["managedFields"], record);
  return record;
}

std::vector<Path> decidingFields(const Kind& kind, const DecodeOptions& options) {
  std::vector<Path> fields{{"metadata", "uid"}, {"metadata", "ownerReferences"}};
  for (std::size_t slot = 0; slot < kind.slots(); ++slot) fields.push_back(kind.pathAt(slot));
  if (options.keepLabels) fields.push_back({"metadata", "labels"});
  if (!options.deploymentTimeAnnotation.empty())
    fields.push_back({"metadata", "annotations", options.deploymentTimeAnnotation});
  for (const auto& mark : kind.subset.value_or(Subset{}).marks) fields.push_back(mark.field);
  for (const auto& hazard : kind.hazards) fields.push_back(hazard.mark.field);
  for (const auto& companion : kind.companions) fields.push_back(companion.field);
  if (kind.isAutoscaler()) fields.push_back({"spec", "scaleTargetRef"});
  if (kind.strategy == Strategy::Bounds) fields.push_back({"status", "conditions"});
  if (kind.strategy == Strategy::Pause) {
    fields.insert(
        fields.end(),
        {{"spec", "idleReplicaCount"}, {"spec", "triggers"}, {"metadata", "annotations", std::string(kedaFreeze)}});
  }
  return fields;
}

bool forcesUptime(const Record& pod) {
  return !pod.finished &&
         text::equalsIgnoringCase(text::trim(lookup(pod.settings, "downscaler/force-uptime").value_or("")), "true");
}

}  // namespace downscaler::workload
