#include "downscaler/workload/platform.hpp"

#include <array>

namespace downscaler::workload {
namespace {

constexpr std::string_view nameLabel = "app.kubernetes.io/name";
constexpr std::string_view partOfLabel = "app.kubernetes.io/part-of";
constexpr bool isEssential = true;

constexpr std::string_view noNodes = "no node is added for pods that wake";
constexpr std::string_view noNames = "pods cannot look up names";
constexpr std::string_view noNetwork = "pods that wake may get no network";
constexpr std::string_view noVolumes = "pods that wake cannot attach their volumes";
constexpr std::string_view noIngress = "no request reaches the Services behind it, so none wakes them";
constexpr std::string_view noSync = "changes in Git are not deployed";
constexpr std::string_view noCertificates = "certificates are not issued or renewed";
constexpr std::string_view noCloud = "cloud resources are not created, changed or repaired";
constexpr std::string_view noSecrets = "Secrets are not created or refreshed";
constexpr std::string_view noPolicies = "its policies are not applied";
constexpr std::string_view noMetrics = "metrics are not collected, and no alert fires";
constexpr std::string_view noOperator = "Prometheus is not scaled or reconfigured";

// The labels are those of the makers' default charts and manifests. Essential components come first.
// clang-format off
constexpr auto platformComponents = std::to_array<PlatformComponent>({
    {nameLabel, "karpenter", "Karpenter", noNodes, isEssential},
    {nameLabel, "*cluster-autoscaler", "the cluster autoscaler", noNodes, isEssential},
    {"app", "cluster-autoscaler", "the cluster autoscaler", noNodes, isEssential},
    {partOfLabel, "keda-operator", "KEDA", "nothing that KEDA scales can wake", isEssential},
    {nameLabel, "keda-operator", "KEDA", "nothing that KEDA scales can wake", isEssential},
    {nameLabel, "coredns", "cluster DNS", noNames, isEssential},
    {"k8s-app", "kube-dns", "cluster DNS", noNames, isEssential},
    {"io.cilium/app", "operator", "Cilium", noNetwork, isEssential},
    {"k8s-app", "cilium", "Cilium", noNetwork, isEssential},
    {"k8s-app", "tigera-operator", "Calico", noNetwork, isEssential},
    {partOfLabel, "Calico", "Calico", noNetwork, isEssential},
    {"app", "istiod", "Istio", noNetwork, isEssential},
    {partOfLabel, "Linkerd", "Linkerd", noNetwork, isEssential},
    {nameLabel, "aws-load-balancer-controller", "the AWS load balancer controller", "pods that wake are not added to their load balancers", isEssential},
    {nameLabel, "*-csi-driver", "a storage driver", noVolumes, isEssential},

    {nameLabel, "ingress-nginx", "ingress-nginx", noIngress},
    {nameLabel, "traefik", "Traefik", noIngress},
    {"control-plane", "envoy-gateway", "Envoy Gateway", noIngress},
    {"app.kubernetes.io/managed-by", "envoy-gateway", "Envoy Gateway", noIngress},
    {partOfLabel, "argocd", "Argo CD", noSync},
    {partOfLabel, "flux", "Flux", noSync},
    {partOfLabel, "argo-rollouts", "Argo Rollouts", "Rollouts are not scaled or updated"},
    {nameLabel, "cert-manager", "cert-manager", noCertificates},
    {nameLabel, "cainjector", "cert-manager", noCertificates},
    {nameLabel, "crossplane", "Crossplane", noCloud},
    {nameLabel, "external-secrets", "External Secrets", noSecrets},
    {nameLabel, "external-secrets-webhook", "External Secrets", noSecrets},
    {nameLabel, "external-secrets-cert-controller", "External Secrets", noSecrets},
    {nameLabel, "cloudnative-pg", "the CloudNativePG operator", "its databases do not sleep, wake or fail over"},
    {partOfLabel, "*kyverno", "Kyverno", noPolicies},
    {"gatekeeper.sh/system", "yes", "Gatekeeper", noPolicies},
    {nameLabel, "metrics-server", "metrics-server", "HPAs get no CPU or memory metrics"},
    {"k8s-app", "metrics-server", "metrics-server", "HPAs get no CPU or memory metrics"},
    {"app.kubernetes.io/component", "prometheus-operator", "the Prometheus operator", noOperator},
    {nameLabel, "prometheus-operator", "the Prometheus operator", noOperator},
    {nameLabel, "prometheus", "Prometheus", noMetrics},
});
// clang-format on

constexpr PlatformComponent prometheusByType{.name = "Prometheus", .whatStops = noMetrics};
constexpr PlatformComponent crossplaneProvider{.name = "a Crossplane provider", .whatStops = noCloud};

/// Moves `best` to the first row that has the label, if that stands higher in the table.
void lookUpLabel(std::string_view key, std::string_view value, const PlatformComponent*& best) {
  for (const auto& row : platformComponents) {
    if (&row == best) return;
    const bool matches = row.value.starts_with('*') ? value.ends_with(row.value.substr(1)) : value == row.value;
    if (!matches || key != row.label) continue;
    best = &row;
    return;
  }
}

}  // namespace

const PlatformComponent* platformComponentOf(json::View labels, json::View podLabels) {
  const PlatformComponent* best = nullptr;
  for (const auto map : {labels, podLabels})
    map.forEachMember([&](std::string_view key, json::View value) { lookUpLabel(key, value.text(), best); });
  return best;
}

const PlatformComponent* platformComponentOf(const Tags& labels) {
  const PlatformComponent* best = nullptr;
  for (const auto& [key, value] : labels) lookUpLabel(key.view(), value.view(), best);
  return best;
}

const PlatformComponent* platformComponentOfType(const Symbol& type) {
  if (type == "Prometheus.monitoring.coreos.com") return &prometheusByType;
  return type == "ProviderRevision.pkg.crossplane.io" ? &crossplaneProvider : nullptr;
}

}  // namespace downscaler::workload
