#include "downscaler/workload/decode.hpp"

#include <algorithm>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/workload/selector.hpp"
#include "managed_fields.hpp"

namespace downscaler::workload {
namespace {

void readAnnotations(json::View annotations, const DecodeOptions& options, Record& record) {
  annotations.forEachMember([&](std::string_view key, json::View value) {
    if (isStateKey(key)) {
      record.saved.set(key, value.scalar());
    } else if (text::equalsIgnoringCase(key.substr(0, 11), "downscaler/") || key == options.deploymentTimeAnnotation) {
      record.settings.push_back({.key = Symbol(key), .value = Symbol(value.scalar())});
    }
  });
}

Instant creationOf(json::View metadata) {
  const auto written = metadata["creationTimestamp"].text();
  return written.empty() ? Instant{} : parseTimestamp(written);
}

Value fieldOf(json::View object, const Path& path) {
  if (path.empty()) return {};
  const auto view = object.at(path);
  // Annotations are strings, however a YAML file spells them.
  return path.front() == "metadata" && view.exists() ? Symbol(view.scalar()) : valueOf(view);
}

std::optional<std::int32_t> smallInteger(json::View view) {
  const auto number = view.integer();
  return number ? std::optional(static_cast<std::int32_t>(*number)) : std::nullopt;
}

bool hasFinished(json::View status) {
  if (status["phase"].text() == "Succeeded" || status["phase"].text() == "Failed") return true;
  return std::ranges::any_of(status["conditions"].items(), [](json::View condition) {
    const auto type = condition["type"].text();
    return (type == "Complete" || type == "Failed") && condition["status"].text() == "True";
  });
}

Symbol companionsOf(json::View spec, const Kind& kind) {
  auto present = json::Node::object();
  for (const auto& name : kind.companions) {
    if (spec[name].exists()) present.set(name, json::Node::parse(spec[name].dump()));
  }
  return Symbol(present.dump());
}

void readAutoscaler(json::View object, Record& record) {
  const auto reference = object["spec"]["scaleTargetRef"];
  record.targetType = targetTypeOf(reference);
  record.targetName = Symbol(reference["name"].text());
  record.idleCount = smallInteger(object["spec"]["idleReplicaCount"]);
  record.managedByKeda = record.kind->strategy == Strategy::Bounds &&
                         (record.ownerType == "ScaledObject.keda.sh" ||
                          object["metadata"]["labels"]["app.kubernetes.io/managed-by"].text() == "keda-operator");
}

void readWorkload(json::View object, Record& record) {
  const auto& kind = *record.kind;
  const auto spec = object["spec"];
  const auto podTemplate = spec["jobTemplate"].exists() ? spec["jobTemplate"]["spec"]["template"] : spec["template"];
  if (podTemplate.exists()) {
    // A DaemonSet's node selector is what we ourselves change.
    record.podTemplate = podTemplate.fingerprint(kind.strategy == Strategy::NodeSelector ? "nodeSelector" : "");
    record.podRequests = requestsOf(podTemplate["spec"]);
  }
  record.deletesVolumes = spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"].text() == "Delete";
  record.readyReplicas = smallInteger(object["status"]["readyReplicas"]).value_or(0);
  if (kind.plural == "jobs" || kind.plural == "pods") record.finished = hasFinished(object["status"]);
  if (kind.plural == "stacks") {
    record.impliedCount =
        smallInteger(spec[spec["autoscaler"].exists() ? "autoscaler" : "horizontalPodAutoscaler"]["maxReplicas"]);
  }
  if (!kind.companions.empty()) record.companions = companionsOf(spec, kind);
}

bool isIncluded(json::View metadata, const Kind& kind) {
  if (!kind.subset) return kind.included;
  return text::equalsIgnoringCase(metadata["annotations"][kind.subset->annotation].text(), kind.subset->value) ==
         kind.subset->wanted;
}

}  // namespace

Symbol targetTypeOf(json::View reference) {
  const auto kind = reference["kind"].text().empty() ? "Deployment" : reference["kind"].text();
  const auto group = groupOfApiVersion(reference["apiVersion"].text());
  const bool inApps = (group.empty() || group == "extensions") &&
                      (kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet");
  return typeOf(inApps ? "apps" : group, kind);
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
  const auto ns = kind.plural == "namespaces" ? record.key.name : metadata["namespace"].scalar();
  record.key.ns = Symbol(ns.empty() ? "default" : ns);
  metadata["uid"].text().copy(record.uid.data(), record.uid.size() - 1);
  record.resourceVersion = metadata["resourceVersion"].scalar();
  record.created = creationOf(metadata);
  record.included = isIncluded(metadata, kind);
  record.field.value = fieldOf(object, kind.field);
  record.second.value = fieldOf(object, kind.secondField);
  readAnnotations(metadata["annotations"], options, record);
  if (options.keepLabels) record.labels = tagsOf(metadata["labels"]);
  if (const auto owner = ownerOf(metadata); owner.exists()) {
    record.ownerType = typeOf(groupOfApiVersion(owner["apiVersion"].text()), owner["kind"].text());
    record.ownerName = Symbol(owner["name"].text());
  }
  if (kind.isAutoscaler()) {
    readAutoscaler(object, record);
  } else {
    readWorkload(object, record);
  }
  if (kind.strategy != Strategy::ReadOnly) readManagedFields(metadata["managedFields"], record);
  return record;
}

std::vector<Path> decidingFields(const Kind& kind, const DecodeOptions& options) {
  std::vector<Path> fields{{"metadata", "uid"}, {"metadata", "ownerReferences"}, kind.field};
  if (!kind.secondField.empty()) fields.push_back(kind.secondField);
  if (options.keepLabels) fields.push_back({"metadata", "labels"});
  if (kind.subset) fields.push_back({"metadata", "annotations", kind.subset->annotation});
  if (!options.deploymentTimeAnnotation.empty())
    fields.push_back({"metadata", "annotations", options.deploymentTimeAnnotation});
  for (const auto* name : {"scaleTargetRef", "idleReplicaCount", "persistentVolumeClaimRetentionPolicy", "autoscaler",
                           "horizontalPodAutoscaler"}) {
    fields.push_back({"spec", name});
  }
  for (const auto& name : kind.companions) fields.push_back({"spec", name});
  return fields;
}

bool forcesUptime(const Record& pod) {
  return !pod.finished &&
         text::equalsIgnoringCase(text::trim(lookup(pod.settings, "downscaler/force-uptime").value_or("")), "true");
}

}  // namespace downscaler::workload
