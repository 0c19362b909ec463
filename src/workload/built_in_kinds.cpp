#include "downscaler/workload/kinds.hpp"

namespace downscaler::workload {
namespace {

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

Kind by(Strategy strategy, Kind kind, Path field, Value down = {}, Path secondField = {}) {
  kind.strategy = strategy;
  kind.field = std::move(field);
  kind.down = std::move(down);
  kind.secondField = std::move(secondField);
  kind.onlyAtZero = strategy == Strategy::Suspend || strategy == Strategy::NodeSelector;
  return kind;
}

Path nodeSelector(const char* key) { return {"spec", "template", "spec", "nodeSelector", key}; }

Kind service() {
  auto kind = by(Strategy::Swap, counted("Service", "", "services", "svc"), {"spec", "type"}, Symbol("ClusterIP"));
  kind.onlyFrom = Symbol("LoadBalancer");
  kind.companions = {"allocateLoadBalancerNodePorts", "externalTrafficPolicy", "loadBalancerClass",
                     "loadBalancerSourceRanges"};
  return kind;
}

Kind scaledJob() {
  auto kind = by(Strategy::Swap, counted("ScaledJob", "keda.sh", "scaledjobs", "sj"),
                 {"metadata", "annotations", "autoscaling.keda.sh/paused"}, Symbol("true"));
  kind.onlyAtZero = true;
  kind.savesJson = true;
  return kind;
}

}  // namespace

std::deque<Kind> builtInKinds() {
  using enum Strategy;
  std::deque<Kind> rows;
  const auto add = [&](Kind kind) { rows.push_back(std::move(kind)); };
  add(withReadiness(counted("Deployment", "apps", "deployments", "deploy")));
  add(withReadiness(counted("StatefulSet", "apps", "statefulsets", "sts")));
  add(withReadiness(counted("Rollout", "argoproj.io", "rollouts", "ro")));
  add(countedAt(counted("Stack", "zalando.org", "stacks"), "replicas", std::nullopt));
  add(countedAt(counted("AutoscalingRunnerSet", "actions.github.com", "autoscalingrunnersets"), "minRunners", 0));
  add(counted("Prometheus", "monitoring.coreos.com", "prometheuses"));
  add(countedAt(counted("postgresql", "acid.zalan.do", "postgresqls"), "numberOfInstances", std::nullopt));
  add(countedAt(counted("KafkaConnect", "kafka.strimzi.io", "kafkaconnects"), "replicas", std::nullopt));
  add(countedAt(counted("KafkaMirrorMaker2", "kafka.strimzi.io", "kafkamirrormaker2s"), "replicas", std::nullopt));
  add(counted("KafkaBridge", "kafka.strimzi.io", "kafkabridges"));
  add(by(Bounds, counted("HorizontalPodAutoscaler", "autoscaling", "horizontalpodautoscalers", "hpa"),
         {"spec", "minReplicas"}, {}, {"spec", "maxReplicas"}));
  add(by(Pause, counted("ScaledObject", "keda.sh", "scaledobjects", "so"),
         {"metadata", "annotations", "autoscaling.keda.sh/paused-replicas"}, {}, {"spec", "minReplicaCount"}));
  add(scaledJob());
  add(by(Budget, counted("PodDisruptionBudget", "policy", "poddisruptionbudgets", "pdb"), {"spec", "minAvailable"}, {},
         {"spec", "maxUnavailable"}));
  add(by(Suspend, counted("CronJob", "batch", "cronjobs", "cj"), {"spec", "suspend"}, true));
  add(by(Suspend, counted("Job", "batch", "jobs"), {"spec", "suspend"}, true));
  add(by(NodeSelector, counted("DaemonSet", "apps", "daemonsets", "ds"), nodeSelector("kube-downscaler-non-existent"),
         Symbol("true"), nodeSelector("downscaler/match-none")));
  add(service());
  add(by(Swap, counted("Ingress", "networking.k8s.io", "ingresses", "ing"), {"spec", "ingressClassName"},
         Symbol("kube-downscaler-ingress-class")));
  add(by(Swap, counted("Gateway", "gateway.networking.k8s.io", "gateways"), {"spec", "gatewayClassName"},
         Symbol("kube-downscaler-gateway-class")));
  add(by(ReadOnly, counted("Namespace", "", "namespaces", "ns"), {}));
  add(by(ReadOnly, counted("Pod", "", "pods", "po"), {}));
  return rows;
}

}  // namespace downscaler::workload
