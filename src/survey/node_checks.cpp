#include <fmt/core.h>

#include <algorithm>

#include "downscaler/survey/checks.hpp"

namespace downscaler::survey {
namespace {

constexpr std::size_t mostNamed = 5;

std::string percent(double share) { return fmt::format("{:.3g}%", share * 100); }

/// The largest workloads, as many as it takes to get under the threshold.
std::string fixForLoad(const NodeForecast& node, double threshold) {
  std::vector<std::string> steps;
  double share = node.share;
  for (const auto& tenant : node.tenants) {
    if (share <= threshold || steps.size() == mostNamed) break;
    share -= tenant.share;
    const auto* verb = tenant.couldSleep ? "schedule or shrink" : "shrink";
    steps.push_back(fmt::format("{} {} ({})", verb, tenant.workload.describe(), percent(tenant.share)));
  }
  auto fix = text::join(steps, ", ") + (share > threshold ? ", and more" : "");
  if (node.share - node.daemonSetShare <= threshold * (1 - node.daemonSetShare))
    fix += "; or start the cluster autoscaler with --ignore-daemonsets-utilization";
  return fix;
}

}  // namespace

void checkNodes(const std::vector<NodeForecast>& nodes, double threshold, Diagnosis& diagnosis) {
  for (const auto& node : nodes) {
    if (!node.pinned()) continue;
    std::vector<std::string> reasons;
    std::vector<std::string> fixes;
    if (node.overThreshold) {
      reasons.push_back(fmt::format("requests stay at {} of its {}, over the threshold of {}, and DaemonSets make {}",
                                    percent(node.share), node.resource, percent(threshold),
                                    percent(node.daemonSetShare)));
      fixes.push_back(fixForLoad(node, threshold));
    }
    for (const auto& blocker : std::span(node.blockers).first(std::min(node.blockers.size(), mostNamed))) {
      reasons.push_back(blocker.what);
      if (std::ranges::find(fixes, blocker.fix) == fixes.end()) fixes.push_back(blocker.fix);
    }
    if (node.blockers.size() > mostNamed)
      reasons.push_back(fmt::format("and {} more pods block it", node.blockers.size() - mostNamed));
    diagnosis.findings.push_back(
        {Severity::Warning,
         "node-pinned",
         {.type = Symbol("Node"), .name = node.name},
         fmt::format("{} keeps it through downtime: {}",
                     node.karpenter ? "Karpenter" : "the cluster autoscaler (as of 1.33)", text::join(reasons, "; ")),
         text::join(fixes, "; ")});
  }
}

}  // namespace downscaler::survey
