#include "downscaler/survey/census.hpp"

#include <algorithm>

#include "downscaler/policy/settings.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/workload/decode.hpp"
#include "pod_trouble.hpp"

namespace downscaler::survey {
namespace {

using json::View;

ObjectKey keyOf(const Symbol& type, View metadata) {
  const auto ns = metadata["namespace"].scalar();
  return {.ns = Symbol(ns.empty() ? "default" : ns), .type = type, .name = metadata["name"].scalar()};
}

double quantityOf(View view) { return workload::parseQuantity(view.scalar()).value_or(0); }

std::optional<Instant> timeOf(View view) {
  return view.text().empty() ? std::nullopt : std::optional(parseTimestamp(view.text()));
}

std::optional<Condition> conditionOf(View object, std::string_view type) {
  for (const auto condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() != type) continue;
    return Condition{.holds = text::equalsIgnoringCase(condition["status"].scalar(), "true"),
                     .reason = condition["reason"].str(),
                     .message = condition["message"].str()};
  }
  return std::nullopt;
}

std::optional<ObjectKey> controllerOf(const ObjectKey& key, View metadata) {
  const auto owner = workload::ownerOf(metadata);
  if (owner["controller"].boolean() != true) return std::nullopt;
  return ObjectKey{.ns = key.ns, .type = workload::targetTypeOf(owner), .name = owner["name"].str()};
}

Tags unrequestedIn(View podSpec) {
  auto containers = podSpec["containers"].items();
  std::ranges::copy_if(podSpec["initContainers"].items(), std::back_inserter(containers),
                       [](View container) { return container["restartPolicy"].text() == "Always"; });
  Tags missing;
  for (const auto* resource : {"cpu", "memory"}) {
    for (const auto container : containers) {
      if (workload::requestOf(podSpec, resource) || workload::requestOf(container, resource)) continue;
      missing.push_back({.key = Symbol(resource), .value = Symbol(container["name"].text())});
    }
  }
  return missing;
}

bool hasLocalStorage(View pod) {
  const auto safe =
      pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"].text();
  return std::ranges::any_of(pod["spec"]["volumes"].items(), [names = text::split(safe, ',')](View volume) {
    const bool onDisk =
        volume["hostPath"].exists() || (volume["emptyDir"].exists() && volume["emptyDir"]["medium"].text() != "Memory");
    return onDisk && std::ranges::find(names, volume["name"].text()) == names.end();
  });
}

constexpr std::string_view doNotDisrupt = "karpenter.sh/do-not-disrupt";

Instant undisturbedUntil(View pod) {
  const auto written = pod["metadata"]["annotations"][doNotDisrupt].scalar();
  if (written == "true") return endOfTime;
  if (written.empty()) return {};
  const auto started = pod["status"]["startTime"];
  try {
    return timeOf(started.exists() ? started : pod["metadata"]["creationTimestamp"]).value_or(Instant{}) +
           parseDuration(written);
  } catch (const InputError&) {
    return {};  // Karpenter ignores it too.
  }
}

Pod podOf(const ObjectKey& key, View object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  const auto owner = controllerOf(key, metadata).value_or(ObjectKey{});
  const auto safeToEvict = metadata["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"].scalar();
  Pod pod{.key = key,
          .labels = tagsOf(metadata["labels"]),
          .ownerType = owner.type,
          .ownerName = Symbol(owner.name),
          .node = Symbol(spec["nodeName"].scalar()),
          .requests = workload::requestsOf(spec),
          .unrequested = unrequestedIn(spec),
          .created = timeOf(metadata["creationTimestamp"]).value_or(Instant{}),
          .undisturbedUntil = undisturbedUntil(object),
          .priority = static_cast<std::int32_t>(spec["priority"].integer().value_or(0)),
          .safeToEvict = text::parseBoolean(safeToEvict),
          .staysUntilDone = safeToEvict == "on-completion",
          .ready = conditionOf(object, "Ready").value_or(Condition{}).holds,
          .mirror = metadata["annotations"]["kubernetes.io/config.mirror"].exists(),
          .localStorage = hasLocalStorage(object),
          .runsToAnEnd = spec["restartPolicy"].text() == "Never" || spec["restartPolicy"].text() == "OnFailure"};
  if (!pod.ready) pod.trouble = troubleOf(key, object);
  return pod;
}

Controller templatedOf(const ObjectKey& key, View object) {
  const auto spec = object["spec"];
  const auto status = object["status"];
  Controller controller{.key = key,
                        .labels = tagsOf(spec["template"]["metadata"]["labels"]),
                        .selector = Selector::of(spec["selector"]),
                        .owner = controllerOf(key, object["metadata"]),
                        .unrequested = unrequestedIn(spec["template"]["spec"]),
                        .claims = MountedClaims::of(object),
                        .replicas = spec["replicas"].integer().value_or(1)};
  // What a Rollout tells its HPA, which under blue-green covers only the active pods.
  if (key.kind() == "Rollout" && status["selector"].isString())
    controller.selector = Selector::parse(status["selector"].text());
  const auto running = status[status["HPAReplicas"].exists() ? "HPAReplicas" : "replicas"].integer();
  if (running || status["observedGeneration"].exists()) controller.running = running.value_or(0);
  return controller;
}

/// `value` is "target" or "current".
Metric metricOf(View entry, std::string_view value) {
  auto field = entry["type"].str();
  if (!field.empty()) field.front() = text::lower(field).front();
  const auto source = entry[field];
  const auto amounts = source[value];
  Metric metric{.type = entry["type"].str(),
                .name = (source["name"].exists() ? source["name"] : source["metric"]["name"]).str(),
                .container = source["container"].str(),
                .utilisation = amounts["averageUtilization"].exists()};
  metric.target = quantityOf(amounts[metric.utilisation ? "averageUtilization" : "averageValue"]);
  return metric;
}

Hpa hpaOf(const ObjectKey& key, View object) {
  const auto spec = object["spec"];
  const auto reference = spec["scaleTargetRef"];
  Hpa hpa{.key = key,
          .target = {.ns = key.ns, .type = workload::targetTypeOf(reference), .name = reference["name"].str()},
          .maxReplicas = spec["maxReplicas"].integer().value_or(1),
          .ableToScale = conditionOf(object, "AbleToScale"),
          .scalingActive = conditionOf(object, "ScalingActive")};
  for (const auto entry : spec["metrics"].items()) {
    auto& metric = hpa.metrics.emplace_back(metricOf(entry, "target"));
    for (const auto status : object["status"]["currentMetrics"].items()) {
      const auto now = metricOf(status, "current");
      const bool same = std::tie(now.type, now.name, now.container, now.utilisation) ==
                        std::tie(metric.type, metric.name, metric.container, metric.utilisation);
      if (same) metric.current = now.target;
    }
  }
  // The first version of the API has only this metric, and it is the default of the second.
  if (hpa.metrics.empty()) {
    const auto current = object["status"]["currentCPUUtilizationPercentage"];
    const auto target = spec["targetCPUUtilizationPercentage"];
    hpa.metrics.push_back({.type = "Resource",
                           .name = "cpu",
                           .utilisation = true,
                           .target = target.exists() ? quantityOf(target) : 80,
                           .current = current.exists() ? std::optional(quantityOf(current)) : std::nullopt});
  }
  return hpa;
}

Node nodeOf(View object) {
  const auto isNotReady = [](View condition) {
    return condition["type"].text() == "Ready" && !text::equalsIgnoringCase(condition["status"].scalar(), "true");
  };
  const auto allocatable = object["status"]["allocatable"];
  const auto metadata = object["metadata"];
  const bool ready = std::ranges::none_of(object["status"]["conditions"].items(), isNotReady);
  return {.allocatable = workload::resourcesIn(allocatable),
          .billing = workload::billingOf(metadata),
          .controlPlane = metadata["labels"]["node-role.kubernetes.io/control-plane"].exists(),
          .ready = ready,
          .takesPods = object["spec"]["unschedulable"].scalar() != "true" && ready,
          .scaleDownDisabled =
              metadata["annotations"]["cluster-autoscaler.kubernetes.io/scale-down-disabled"].scalar() == "true",
          .doNotDisrupt = metadata["annotations"][doNotDisrupt].scalar() == "true",
          .karpenterPool = metadata["labels"]["karpenter.sh/nodepool"].scalar()};
}

void addEvent(Census& census, View object) {
  const auto regarding = object[object["regarding"].exists() ? "regarding" : "involvedObject"];
  const auto type = regarding["kind"].text() == "HorizontalPodAutoscaler"
                        ? Symbol("HorizontalPodAutoscaler.autoscaling")
                        : workload::targetTypeOf(regarding);
  auto key = keyOf(type, regarding);
  if (!regarding["namespace"].exists()) key.ns = keyOf(type, object["metadata"]).ns;
  Event event{.message = std::string(text::prefix(object[object["note"].exists() ? "note" : "message"].text(), 1024)),
              .count = 1};
  for (const auto time : {object["lastTimestamp"], object["deprecatedLastTimestamp"], object["eventTime"],
                          object["series"]["lastObservedTime"]}) {
    event.last = std::max(event.last, timeOf(time));
  }
  for (const auto count : {object["count"], object["deprecatedCount"], object["series"]["count"]}) {
    event.count = std::max(event.count, count.integer().value_or(0));
  }
  auto& known = census.events[{std::move(key), object["reason"].str()}];
  if (event.last >= known.last) known = std::move(event);
}

void addLimitRange(Census& census, const Symbol& ns, View object) {
  for (const auto limit : object["spec"]["limits"].items()) {
    if (limit["type"].text() != "Container") continue;
    for (const auto* field : {"default", "defaultRequest", "max", "min"}) {
      limit[field].forEachMember(
          [&](std::string_view resource, View) { census.defaultedRequests.emplace(ns, Symbol(resource)); });
    }
  }
}

void addAuthors(Census& census, const ObjectKey& key, View metadata) {
  metadata["annotations"].forEachMember([&](std::string_view annotation, View) {
    if (!policy::keyOf(annotation)) return;
    for (const auto entry : metadata["managedFields"].items()) {
      if (entry["fieldsV1"]["f:metadata"]["f:annotations"][std::string("f:").append(annotation)].exists())
        census.authors[{key, std::string(annotation)}] = {entry["manager"].str(), entry["time"].str()};
    }
  });
}

}  // namespace

void Census::add(std::string_view group, std::string_view kind, View object) {
  auto key = keyOf(workload::typeOf(group, kind), object["metadata"]);
  if (key.type == "Namespace") key.ns = Symbol(key.name);
  addAuthors(*this, key, object["metadata"]);
  if (routing.add(key, object)) return;
  const auto spec = object["spec"];
  if (key.type == "Pod") {
    const auto phase = object["status"]["phase"].text();
    if (phase != "Succeeded" && phase != "Failed" && !object["metadata"]["deletionTimestamp"].exists())
      pods[key] = podOf(key, object);
    if (pods.contains(key) &&
        text::equalsIgnoringCase(text::trim(object["metadata"]["annotations"]["downscaler/force-uptime"].scalar()),
                                 "true"))
      forcingPods.insert(key);
  } else if (kind == "HorizontalPodAutoscaler") {
    hpas[key] = hpaOf(key, object);
  } else if (key.type == "Node") {
    nodes[key.name] = nodeOf(object);
  } else if (key.type == "NodePool.karpenter.sh") {
    pools[key.name] = NodePool::read(object);
  } else if (kind == "PodDisruptionBudget") {
    budgets[key] = {.key = key,
                    .minAvailable = workload::valueOf(spec["minAvailable"]),
                    .maxUnavailable = workload::valueOf(spec["maxUnavailable"])};
    if (spec["selector"].exists()) budgets[key].selector = Selector::of(spec["selector"]);
  } else if (kind == "Event") {
    addEvent(*this, object);
  } else if (kind == "ScheduledBackup" || kind == "Schedule") {
    if (auto backup = Backup::of(key, object)) backups.insert_or_assign(key, std::move(*backup));
  } else if (kind == "LimitRange") {
    addLimitRange(*this, key.ns, object);
  } else if (kind == "APIService") {
    auto& api = apis[std::string(workload::groupOf(Symbol(key.name)))];
    if (!api.holds) api = conditionOf(object, "Available").value_or(Condition{.holds = true});
  } else if (group == "apps" || kind == "Rollout" || spec["template"].exists()) {
    auto controller = templatedOf(key, object);
    // Old revisions are most of a cluster's ReplicaSets.
    if (kind != "ReplicaSet" || !controller.owner || controller.replicas > 0) controllers[key] = std::move(controller);
  }
}

ObjectKey Census::workloadOf(const Controller& controller) const {
  return controller.key.kind() == "ReplicaSet" ? controller.owner.value_or(controller.key) : controller.key;
}

ObjectKey Census::workloadOf(const Pod& pod) const {
  if (pod.ownerType.empty() || pod.mirror) return pod.key;
  ObjectKey owner{.ns = pod.key.ns, .type = pod.ownerType, .name = pod.ownerName.str()};
  if (const auto found = controllers.find(owner); found != controllers.end()) return workloadOf(found->second);
  if (owner.kind() != "ReplicaSet") return owner;
  // The ReplicaSet was not read, but its name is its owner's and a hash that the pod carries.
  for (const auto& [label, type] : {std::pair("pod-template-hash", "Deployment.apps"),
                                    std::pair("rollouts-pod-template-hash", "Rollout.argoproj.io")}) {
    const auto suffix = "-" + std::string(lookup(pod.labels, label).value_or("/"));
    if (owner.name.ends_with(suffix))
      return {.ns = owner.ns, .type = Symbol(type), .name = owner.name.substr(0, owner.name.size() - suffix.size())};
  }
  return owner;
}

plan::Evidence Census::evidence() const {
  plan::Evidence all;
  for (const auto& [key, pod] : pods) {
    if (pod.trouble) all.add(workloadOf(pod), *pod.trouble);
  }
  for (const auto& [about, event] : events) {
    if (about.second == "FailedCreate") all.creationFailures[about.first] = event.message;
  }
  return all;
}

const Event* Census::latestEvent(const ObjectKey& object, std::string_view reason, Instant since) const {
  const Event* latest = nullptr;
  for (auto entry = events.lower_bound({object, std::string(reason)});
       entry != events.end() && entry->first.first == object && entry->first.second.starts_with(reason); ++entry) {
    const auto& event = entry->second;
    if (event.last.value_or(since) >= since && (latest == nullptr || event.last > latest->last)) latest = &event;
  }
  return latest;
}

}  // namespace downscaler::survey
