#include "costly_kinds.hpp"
#include "downscaler/workload/kinds.hpp"
#include "downscaler/workload/record.hpp"

namespace downscaler::workload {
namespace {

using enum Hazard::Sort;

Path annotation(const char* key) { return {"metadata", "annotations", key}; }

Kind counted(const char* name, const char* group, const char* plural, const char* shortName = "") {
  return {.name = name, .group = group, .plural = plural, .shortName = shortName, .absentCount = 1};
}

Kind countedAt(Kind kind, const char* field, std::optional<std::int64_t> absentCount) {
  kind.field = {"spec", field};
  kind.absentCount = absentCount;
  return kind;
}

Kind withReadiness(Kind kind) {
  kind.reportsReady = true;
  return kind;
}

Kind by(Strategy strategy, Kind kind, Path field, Value down = {}, std::vector<Path> furtherFields = {}) {
  kind.strategy = strategy;
  kind.field = std::move(field);
  kind.down = std::move(down);
  kind.furtherFields = std::move(furtherFields);
  kind.onlyAtZero = strategy == Strategy::Suspend || strategy == Strategy::NodeSelector;
  return kind;
}

Kind stoppedByAnnotation(Kind kind, const char* key, const char* value) {
  kind = by(Strategy::Swap, std::move(kind), annotation(key), Symbol(value));
  kind.absentCount.reset();
  kind.onlyAtZero = true;
  kind.savesJson = true;
  return kind;
}

Kind withOperatorsPods(Kind kind, const char* ownerNameLabel, std::initializer_list<const char*> addedLabels) {
  kind.ownerNameLabel = Symbol(ownerNameLabel);
  for (const auto* label : addedLabels) kind.addedPodLabels.emplace_back(label);
  return kind;
}

Kind entryPoint(Kind kind) {
  kind.isEntryPoint = true;
  return kind;
}

Kind strimzi(const char* name, const char* plural, std::optional<std::int64_t> absentCount) {
  auto kind = countedAt(counted(name, "kafka.strimzi.io", plural), "replicas", absentCount);
  kind.fixedPodLabels = {{Symbol("strimzi.io/kind"), Symbol(name)}};
  return withOperatorsPods(std::move(kind), "strimzi.io/cluster", {"strimzi.io/name"});
}

Path nodeSelector(const char* key) { return {"spec", "template", "spec", "nodeSelector", key}; }

Kind readOnly(Role role, Kind kind) {
  kind.role = role;
  return by(Strategy::ReadOnly, std::move(kind), {});
}

Kind pod() {
  auto kind = readOnly(Role::Pod, counted("Pod", "", "pods", "po"));
  kind.finishes = true;
  kind.fieldSelector = "status.phase!=Succeeded,status.phase!=Failed";
  kind.ifForbidden = "force-uptime on pods has no effect (--pod-force-uptime=false ends this warning)";
  return kind;
}

Kind controlConfigMap() {
  auto kind = readOnly(Role::Control, counted("ConfigMap", "", "configmaps"));
  kind.fieldSelector = "metadata.name=" + std::string(controlName);
  kind.ifForbidden = "`wake`, `sleep` and `pause` with -A have no effect";
  return kind;
}

Kind deployment() {
  auto kind = withReadiness(counted("Deployment", "apps", "deployments", "deploy"));
  kind.isDeployed = kind.undoCopiesAnnotations = true;
  kind.copiesOwnersOf = {"serving.kserve.io"};
  kind.addedPodLabels = {Symbol("pod-template-hash")};
  return kind;
}

Kind rollout() {
  auto kind = withReadiness(counted("Rollout", "argoproj.io", "rollouts", "ro"));
  kind.isDeployed = true;
  kind.addedPodLabels = {Symbol("rollouts-pod-template-hash")};
  return kind;
}

Kind job() {
  auto kind = by(Strategy::Suspend, counted("Job", "batch", "jobs"), {"spec", "suspend"}, true);
  kind.parentType = Symbol("CronJob.batch");
  kind.finishes = true;
  kind.ifForbidden = "they are left alone, and overtime does not wait for them";
  return kind;
}

Kind cronJob() {
  auto kind = by(Strategy::Suspend, counted("CronJob", "batch", "cronjobs", "cj"), {"spec", "suspend"}, true);
  kind.ifForbidden = "they are left alone, and wake-on-job has no effect";
  return kind;
}

Kind horizontalPodAutoscaler() {
  auto kind = by(Strategy::Bounds, counted("HorizontalPodAutoscaler", "autoscaling", "horizontalpodautoscalers", "hpa"),
                 {"spec", "minReplicas"}, {}, {Path{"spec", "maxReplicas"}});
  kind.ifForbidden = "no replicas are put down there, since an HPA may be hidden";
  return kind;
}

Kind statefulSet() {
  auto kind = withReadiness(counted("StatefulSet", "apps", "statefulsets", "sts"));
  kind.isDeployed = true;
  kind.copiesOwnersOf = {"monitoring.coreos.com"};
  kind.podNameLabel = Symbol("statefulset.kubernetes.io/pod-name");
  kind.addedPodLabels = {Symbol("apps.kubernetes.io/pod-index"), Symbol("controller-revision-hash")};
  return kind;
}

Kind cloneSet() {
  auto kind = withReadiness(counted("CloneSet", "apps.kruise.io", "clonesets"));
  kind.hazards = {{DeletesVolumes,
                   {{"spec", "volumeClaimTemplates"}},
                   "OpenKruise deletes the claims of a CloneSet's pods when it is scaled in",
                   "keep the data in a StatefulSet"}};
  return kind;
}

Kind stack() {
  auto kind = countedAt(counted("Stack", "zalando.org", "stacks"), "replicas", std::nullopt);
  kind.managesWhatItOwns = true;
  for (const std::string autoscaler : {"autoscaler", "horizontalPodAutoscaler"}) {
    kind.impliedCountAt.push_back({"spec", autoscaler, "maxReplicas"});
    kind.hazards.push_back({ObeysOnlyZero,
                            {{"spec", autoscaler}},
                            "with spec." + autoscaler + ", its controller ignores any count but 0",
                            "set its downtime-replicas to 0, and give it no peak"});
  }
  return kind;
}

Kind prometheus() {
  auto kind = counted("Prometheus", "monitoring.coreos.com", "prometheuses");
  kind.scaleIsOurs = false;  // It counts shards.
  kind.hasStorage = [](json::View spec) {
    const auto storage = spec["storage"];
    return storage.exists() && !storage["emptyDir"].exists() && !storage["ephemeral"].exists();
  };
  kind.storageFix = "set spec.storage.volumeClaimTemplate";
  // Each replica is a pod in every shard.
  kind.requestsOfAllPods = [](json::View spec) {
    return requestsOfContainer(spec) * std::max(spec["shards"].number().value_or(1), 0.0);
  };
  return kind;
}

Kind zalandoPostgres() {
  auto kind = countedAt(counted("postgresql", "acid.zalan.do", "postgresqls"), "numberOfInstances", std::nullopt);
  kind.volumesHeldBy = Symbol("StatefulSet.apps");
  return kind;
}

Kind cloudNativePostgres() {
  auto kind = stoppedByAnnotation(counted("Cluster", "postgresql.cnpg.io", "clusters"), "cnpg.io/hibernation", "on");
  kind.parts = {{.field = {"spec", "instances"}, .onlyAboveZero = true}};
  // Its condition Ready follows only the phase, which hibernation does not change.
  kind.ready = {{.field = {"status", "readyInstances"}}};
  kind.stopped = {"cnpg.io/hibernation"};
  kind.requestsOfAllPods = [](json::View spec) {
    return requestsOfContainer(spec) * std::max(spec["instances"].number().value_or(1), 0.0);
  };
  kind.reportsReady = kind.ignoresGeneration = true;
  kind.hazards = {{DeletesVolumes,
                   {{"spec", "instances"}},
                   "CloudNativePG deletes the volumes of the instances that it removes",
                   "let it hibernate with downtime-replicas 0"}};
  return kind;
}

Kind service() {
  using enum Companion::Role;
  auto kind = by(Strategy::Swap, counted("Service", "", "services", "svc"), {"spec", "type"}, Symbol("ClusterIP"));
  kind.onlyFrom = Symbol("LoadBalancer");
  kind.companions = {{{"spec", "allocateLoadBalancerNodePorts"}, Defaulted},
                     {{"spec", "externalTrafficPolicy"}, Defaulted},
                     {{"spec", "loadBalancerClass"}, Chosen},
                     {{"spec", "loadBalancerSourceRanges"}, Chosen},
                     {annotation("service.beta.kubernetes.io/load-balancer-source-ranges"), Chosen},
                     {{"spec", "healthCheckNodePort"}, NodePort},
                     {{"spec", "ports"}, Ports}};
  return kind;
}

Kind ingress() {
  auto kind = by(Strategy::Swap, counted("Ingress", "networking.k8s.io", "ingresses", "ing"),
                 {"spec", "ingressClassName"}, Symbol("kube-downscaler-ingress-class"));
  kind.hazards = {{IgnoresOurChange,
                   {annotation("kubernetes.io/ingress.class"), {"alb"}},
                   "the AWS load balancer controller goes by its annotation kubernetes.io/ingress.class",
                   "name the class only in spec.ingressClassName"}};
  return kind;
}

}  // namespace

Hazard volumeRetentionHazard() {
  return {DeletesVolumes,
          {{"spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"}, {"Delete"}},
          "with persistentVolumeClaimRetentionPolicy.whenScaled: Delete, fewer replicas would delete its volumes",
          "set that to Retain"};
}

std::vector<Mark> networkBalancerMarks() {
  return {{annotation("service.beta.kubernetes.io/aws-load-balancer-type"), {"nlb", "nlb-ip", "external"}},
          {{"spec", "loadBalancerClass"}, {"service.k8s.aws/nlb", "eks.amazonaws.com/nlb"}}};
}

std::deque<Kind> builtInKinds() {
  using enum Strategy;
  std::deque<Kind> rows;
  const auto add = [&](Kind kind) { rows.push_back(std::move(kind)); };
  add(deployment());
  add(statefulSet());
  add(rollout());
  add(withReadiness(counted("DeploymentConfig", "apps.openshift.io", "deploymentconfigs", "dc")));
  add(cloneSet());
  add(stack());
  add(countedAt(counted("AutoscalingRunnerSet", "actions.github.com", "autoscalingrunnersets"), "minRunners", 0));
  add(prometheus());
  add(withOperatorsPods(zalandoPostgres(), "cluster-name", {"application", "spilo-role"}));
  add(withOperatorsPods(cloudNativePostgres(), "cnpg.io/cluster", {"cnpg.io/instanceRole", "cnpg.io/podRole", "role"}));
  add(strimzi("KafkaConnect", "kafkaconnects", std::nullopt));
  add(strimzi("KafkaMirrorMaker2", "kafkamirrormaker2s", std::nullopt));
  add(strimzi("KafkaBridge", "kafkabridges", 1));
  std::ranges::for_each(costlyKinds(), add);
  add(horizontalPodAutoscaler());
  add(by(Pause, counted("ScaledObject", "keda.sh", "scaledobjects", "so"),
         annotation("autoscaling.keda.sh/paused-replicas"), {},
         {Path{"spec", "minReplicaCount"}, Path{"spec", "maxReplicaCount"}}));
  add(stoppedByAnnotation(counted("ScaledJob", "keda.sh", "scaledjobs", "sj"), "autoscaling.keda.sh/paused", "true"));
  add(by(Budget, counted("PodDisruptionBudget", "policy", "poddisruptionbudgets", "pdb"), {"spec", "minAvailable"}, {},
         {Path{"spec", "maxUnavailable"}}));
  add(cronJob());
  add(job());
  add(by(NodeSelector, counted("DaemonSet", "apps", "daemonsets", "ds"), nodeSelector("kube-downscaler-non-existent"),
         Symbol("true"), {nodeSelector("downscaler/match-none")}));
  add(entryPoint(service()));
  add(entryPoint(ingress()));
  add(entryPoint(by(Swap, counted("Gateway", "gateway.networking.k8s.io", "gateways"), {"spec", "gatewayClassName"},
                    Symbol("kube-downscaler-gateway-class"))));
  add(readOnly(Role::Namespace, counted("Namespace", "", "namespaces", "ns")));
  add(pod());
  add(controlConfigMap());
  return rows;
}

}  // namespace downscaler::workload
