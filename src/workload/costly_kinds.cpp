#include "costly_kinds.hpp"

namespace downscaler::workload {
namespace {

double numberOr(json::View value, double otherwise) { return std::max(value.number().value_or(otherwise), 0.0); }

Kind switched(const char* name, const char* group, const char* plural, const char* shortName) {
  Kind kind{.name = name, .group = group, .plural = plural, .shortName = shortName, .strategy = Strategy::Swap};
  kind.onlyAtZero = kind.savesJson = kind.reportsReady = kind.ignoresGeneration = true;
  return kind;
}

Resources requestsOfInferenceService(json::View spec) {
  Resources all;
  for (const auto* name : {"predictor", "transformer", "explainer"}) {
    const auto component = spec[name];
    auto pod = requestsOf(component);
    // `model`, or the older key of a framework, such as `sklearn`.
    component.forEachMember([&](std::string_view, json::View member) { pod += requestsOfContainer(member); });
    // The first node of a model that spans several is the predictor's own pod.
    const auto workers = component["workerSpec"];
    if (workers.exists()) pod += requestsOf(workers) * std::max(numberOr(workers["pipelineParallelSize"], 2) - 1, 0.0);
    all += pod * numberOr(component["minReplicas"], 1);
  }
  return all;
}

Kind inferenceService() {
  auto kind = switched("InferenceService", "serving.kserve.io", "inferenceservices", "isvc");
  kind.field = {"metadata", "annotations", "serving.kserve.io/stop"};
  kind.down = Symbol("true");
  kind.ready = {{"Ready"}};
  kind.stopped = {"Stopped"};
  kind.requestsOfAllPods = requestsOfInferenceService;
  kind.podOwnerLabel = Symbol("serving.kserve.io/inferenceservice");
  return kind;
}

Kind notebook() {
  auto kind = switched("Notebook", "kubeflow.org", "notebooks", "");
  kind.field = {"metadata", "annotations", "kubeflow-resource-stopped"};
  kind.down = Symbol("true");
  kind.stopsOnAnyValue = true;
  kind.podOwnerLabel = Symbol("notebook-name");
  kind.ready = {{.field = {"status", "readyReplicas"}, .equals = "1"}};
  return kind;
}

Resources requestsOfRayCluster(json::View spec) {
  auto all = requestsOf(spec["headGroupSpec"]["template"]["spec"]);
  for (const auto group : spec["workerGroupSpecs"].items()) {
    const auto asked = std::max(numberOr(group["replicas"], 0), numberOr(group["minReplicas"], 0));
    const auto replicas = std::min(asked, numberOr(group["maxReplicas"], asked));
    all += requestsOf(group["template"]["spec"]) * (replicas * numberOr(group["numOfHosts"], 1));
  }
  return all;
}

Kind rayCluster() {
  auto kind = switched("RayCluster", "ray.io", "rayclusters", "");
  kind.field = {"spec", "suspend"};
  kind.down = true;
  kind.up = false;
  kind.ready = {{"HeadPodReady"}, {"RayClusterProvisioned"}};
  kind.stopped = {"RayClusterSuspended"};
  kind.requestsOfAllPods = requestsOfRayCluster;
  kind.podOwnerLabel = Symbol("ray.io/cluster");
  kind.parentType = Symbol("RayJob.ray.io");  // So one that a RayJob or a RayService has made is left to it.
  return kind;
}

Resources requestsOfVirtualMachine(json::View spec) {
  const auto domain = spec["template"]["spec"]["domain"];
  auto requests = requestsOfContainer(domain);
  if (requests.cores == 0 && domain["cpu"].exists()) {
    const auto cpu = domain["cpu"];
    const auto virtualCpus = numberOr(cpu["cores"], 1) * numberOr(cpu["sockets"], 1) * numberOr(cpu["threads"], 1);
    // By default, ten virtual CPUs share one core.
    requests.cores = cpu["dedicatedCpuPlacement"].boolean() == true ? virtualCpus : virtualCpus / 10;
  }
  if (requests.bytes == 0) requests.bytes = parseQuantity(domain["memory"]["guest"].scalar()).value_or(0);
  for (const auto gpu : domain["devices"]["gpus"].items()) {
    if (gpu["deviceName"].text().find('/') != std::string_view::npos) requests.add(gpu["deviceName"].text(), 1);
  }
  return requests;
}

bool hasPersistentDisk(json::View spec) {
  return std::ranges::any_of(spec["template"]["spec"]["volumes"].items(), [](json::View volume) {
    return volume["persistentVolumeClaim"].exists() || volume["dataVolume"].exists() || volume["hostDisk"].exists();
  });
}

/// `virtctl stop` leaves RerunOnFailure in the spec, and any change back to that would start the machine.
bool isMachineStoppedByHand(json::View machine) {
  const auto status = machine["status"];
  // The status still has our Halted until KubeVirt has seen the morning's write.
  return machine["spec"]["runStrategy"].text() == "RerunOnFailure" && status["printableStatus"].text() == "Stopped" &&
         status["runStrategy"].text() != "Halted";
}

Kind virtualMachine() {
  auto kind = switched("VirtualMachine", "kubevirt.io", "virtualmachines", "vm");
  // It has exactly one of the two fields.
  kind.onlyIfPresent = true;
  auto older = kind;
  older.field = {"spec", "running"};
  older.down = false;
  kind.field = {"spec", "runStrategy"};
  kind.down = Symbol("Halted");
  kind.parts = {older};
  kind.ready = {{.field = {"status", "ready"}, .equals = "true"}};
  kind.stopped = {.field = {"status", "printableStatus"}, .equals = "Stopped"};
  kind.requestsOfAllPods = requestsOfVirtualMachine;
  kind.podOwnerLabel = Symbol("vm.kubevirt.io/name");
  kind.isStoppedByHand = isMachineStoppedByHand;
  kind.hasStorage = hasPersistentDisk;
  kind.storageFix = "give it a dataVolume or a persistentVolumeClaim";
  constexpr const char* fix = "set spec.runStrategy to Always or RerunOnFailure, or exclude it";
  kind.hazards = {{Hazard::Sort::IgnoresOurChange,
                   {kind.field, {"Manual"}},
                   "with the runStrategy Manual, it would not start again",
                   fix},
                  {Hazard::Sort::IgnoresOurChange,
                   {kind.field, {"Once"}},
                   "with the runStrategy Once, it would run again each morning",
                   fix}};
  return kind;
}

}  // namespace

std::vector<Kind> costlyKinds() { return {inferenceService(), notebook(), rayCluster(), virtualMachine()}; }

}  // namespace downscaler::workload
