#include "eviction.hpp"

#include <fmt/core.h>

namespace downscaler::survey {
namespace {

constexpr std::int32_t leastPriorityThatCounts = -10;
constexpr std::chrono::hours systemPodsBlockFor{1};

}  // namespace

bool Eviction::ignores(const Pod& pod) const { return !isKarpenters() && pod.priority < leastPriorityThatCounts; }

std::optional<Blocker> Eviction::blockerOfNode() const {
  if (!(isKarpenters() ? node_.doNotDisrupt : node_.scaleDownDisabled)) return std::nullopt;
  return Blocker{
      .what = fmt::format("it is annotated {}", isKarpenters() ? "karpenter.sh/do-not-disrupt" : "scale-down-disabled"),
      .fix = "remove that annotation if it is not meant"};
}

std::optional<Blocker> Eviction::blockerOf(const Pod& pod, Cover cover) const {
  if (cover.second != nullptr && !pod.belongsToNode()) {
    return blocker(pod,
                   fmt::format("cannot be evicted, since both {} and {} select it", cover.budget->key.describe(),
                               cover.second->key.describe()),
                   "let only one budget select it");
  }
  if (cover.exhausted && !pod.belongsToNode()) {
    return blocker(pod, fmt::format("cannot be evicted under {}", cover.budget->key.describe()),
                   workload::isAbsent(cover.budget->maxUnavailable)
                       ? "add poddisruptionbudgets to --include-resources, or use maxUnavailable: 1"
                       : "raise the budget's maxUnavailable");
  }
  return isKarpenters() ? underKarpenter(pod) : underClusterAutoscaler(pod, cover);
}

std::optional<Blocker> Eviction::underKarpenter(const Pod& pod) const {
  if (pod.undisturbedUntil > at_) return blocker(pod, "has karpenter.sh/do-not-disrupt", "remove that annotation");
  const auto pool = census_.pools.find(node_.karpenterPool);
  if (pod.belongsToNode() || pool == census_.pools.end() || !pool->second.onlyWhenEmpty) return std::nullopt;
  return blocker(pod,
                 fmt::format("still runs, and NodePool {} gives up only empty nodes (WhenEmpty)", node_.karpenterPool),
                 "set that pool's consolidationPolicy to WhenEmptyOrUnderutilized");
}

std::optional<Blocker> Eviction::underClusterAutoscaler(const Pod& pod, Cover cover) const {
  if (pod.belongsToNode() || pod.safeToEvict == true) return std::nullopt;
  if (pod.safeToEvict == false) return blocker(pod, "has safe-to-evict: \"false\"", "remove that annotation");
  if (pod.staysUntilDone) return blocker(pod, "has safe-to-evict: on-completion", "remove that annotation");
  const auto owner = census_.workloadOf(pod);
  const auto annotate = fmt::format("annotate {} with cluster-autoscaler.kubernetes.io/safe-to-evict: \"true\"",
                                    owner == pod.key ? pod.key.describe() : "the pods of " + owner.describe());
  const auto kind = workload::kindNameOf(pod.ownerType);
  if (kind.empty()) return blocker(pod, "has no controller", annotate);
  if (kind != "ReplicaSet" && kind != "StatefulSet" && kind != "Job" && kind != "ReplicationController")
    return blocker(pod, fmt::format("has a custom controller, {}", kind), annotate);
  const bool isSystems = pod.key.ns == "kube-system" && cover.budget == nullptr;
  if (isSystems && pod.created + systemPodsBlockFor <= at_) return std::nullopt;
  if (pod.localStorage) return blocker(pod, "has local storage (hostPath, or emptyDir on disk)", annotate);
  if (!isSystems) return std::nullopt;
  return blocker(pod, "is in kube-system with no PodDisruptionBudget, which from version 1.33 counts in its first hour",
                 fmt::format("give {} a budget that allows a disruption", owner.describe()));
}

Blocker Eviction::blocker(const Pod& pod, std::string_view why, std::string_view fix) const {
  const auto owner = census_.workloadOf(pod);
  const bool schedulable = owner.kind() == "Deployment" || owner.kind() == "StatefulSet" || owner.kind() == "Rollout";
  return {.what = fmt::format("{} {}", pod.key.describe(), why),
          .fix = schedulable && owner.ns != "kube-system" && !platform_.contains(owner)
                     ? fmt::format("let {} sleep at zero, or {}", owner.describe(), fix)
                     : std::string(fix)};
}

}  // namespace downscaler::survey
