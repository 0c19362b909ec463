#include <fmt/core.h>

#include "selector_checks.hpp"

namespace downscaler::survey {
namespace {

std::string_view apiOf(const Metric& metric) {
  if (metric.type.ends_with("Resource")) return "metrics.k8s.io";
  return metric.type == "External" ? "external.metrics.k8s.io" : "custom.metrics.k8s.io";
}

class HpaChecker {
 public:
  HpaChecker(const Census& census, Instant now, Diagnosis& diagnosis)
      : census_(census), now_(now), diagnosis_(diagnosis), pods_(census.pods), templates_(census.controllers) {
    for (const auto& [key, hpa] : census.hpas) byTarget_[hpa.target].push_back(key.name);
  }

  void check(const Hpa& hpa) {
    checkDuplicates(hpa);
    checkAmbiguity(hpa);
    const auto found = census_.controllers.find(hpa.target);
    if (found == census_.controllers.end()) {
      if (!checkMissingTarget(hpa)) checkMetrics(hpa);
      return;
    }
    const auto& target = found->second;
    const bool selects = !target.selector.requirements.empty();
    const auto pods = selects ? pods_.select(target.key.ns, target.selector) : std::vector<const Pod*>{};
    if (selects) checkSelector(hpa, target, pods, templates_, census_, diagnosis_);
    checkRequests(hpa, target, pods);
    // At zero the HPA is off, and has no pods to measure.
    if (target.replicas > 0) checkMetrics(hpa);
  }

 private:
  void add(Severity severity, std::string_view check, const Hpa& hpa, std::string message, std::string fix) {
    diagnosis_.findings.push_back({severity, check, hpa.key, std::move(message), std::move(fix)});
  }

  void checkDuplicates(const Hpa& hpa) {
    const auto& names = byTarget_.at(hpa.target);
    if (names.size() < 2) return;
    add(Severity::Error, "duplicate-hpa", hpa,
        fmt::format("the HPAs {} all scale {} {}; each then stops scaling, and the workload is not put down",
                    text::join(names, ", "), hpa.target.kind(), hpa.target.name),
        "keep one HPA, and give it all the metrics");
  }

  void checkAmbiguity(const Hpa& hpa) {
    const auto& active = hpa.scalingActive;
    if (!active || active->holds || active->reason != "AmbiguousSelector") return;
    add(Severity::Error, "ambiguous-selector", hpa,
        "it does not scale, since another HPA selects some of its pods: AmbiguousSelector: " + active->message,
        "give each HPA's target a selector that only its own pods match, or delete one of the HPAs");
  }

  bool checkMissingTarget(const Hpa& hpa) {
    const bool failing = hpa.ableToScale && hpa.ableToScale->reason == "FailedGetScale";
    const bool read = census_.kindsRead.contains(hpa.target.kind());
    if (!failing && !read) {
      diagnosis_.notChecked.insert(fmt::format("the targets of kind {}: they were not read", hpa.target.kind()));
      return false;
    }
    add(Severity::Error, "missing-target", hpa,
        fmt::format("its target, {} {}, was not found{}", hpa.target.kind(), hpa.target.name,
                    failing ? ": " + hpa.ableToScale->message : ""),
        "correct spec.scaleTargetRef (apiVersion, kind and name), or delete the HPA");
    return true;
  }

  void checkRequests(const Hpa& hpa, const Controller& target, const std::vector<const Pod*>& pods) {
    for (const auto& metric : hpa.metrics) {
      if (!metric.utilisation) continue;
      std::set<std::string> containers;
      const auto collect = [&](const Tags& unrequested) {
        for (const auto& [resource, container] : unrequested) {
          if (resource == metric.name && (metric.container.empty() || container == metric.container))
            containers.insert(container.str());
        }
      };
      // Pods show what admission adds: defaults, and sidecars.
      for (const auto* pod : pods) collect(pod->unrequested);
      if (pods.empty() && !census_.defaultedRequests.contains({target.key.ns, Symbol(metric.name)}))
        collect(target.unrequested);
      if (containers.empty()) continue;
      const auto names = text::join(containers, ", ");
      add(Severity::Error, "no-requests", hpa,
          fmt::format("it aims at {:g}% of the {} request, but container {} of {} {} has none, so the metric fails",
                      metric.target, metric.name, names, target.key.kind(), target.key.name),
          fmt::format("set resources.requests.{} on {}, or use a ContainerResource metric or an AverageValue target",
                      metric.name, names));
    }
  }

  [[nodiscard]] std::string apiTrouble(const Hpa& hpa) const {
    const bool active = hpa.scalingActive && hpa.scalingActive->holds;
    for (const auto& metric : hpa.metrics) {
      const auto api = census_.apis.find(apiOf(metric));
      if (api != census_.apis.end() && !api->second.holds)
        return fmt::format("the API {} is unavailable ({}: {})", api->first, api->second.reason, api->second.message);
      // Any whole list of APIs has the built-in ones.
      if (api == census_.apis.end() && census_.apis.contains("apps") && !active)
        return fmt::format("the cluster has no API {}", apiOf(metric));
    }
    return "";
  }

  void checkMetrics(const Hpa& hpa) {
    const auto isMetricFailure = [](std::string_view reason) {
      return reason.starts_with("FailedGet") && reason.ends_with("Metric");
    };
    std::vector<std::string> evidence;
    if (const auto& condition = hpa.scalingActive;
        condition && !condition->holds && isMetricFailure(condition->reason)) {
      evidence.push_back(fmt::format("{}: {}", condition->reason, condition->message));
    }
    if (auto trouble = apiTrouble(hpa); !trouble.empty()) evidence.push_back(std::move(trouble));
    const auto* fix =
        "check metrics-server or the adapter (kubectl get apiservices, kubectl top pods), and that the pods are ready";
    if (!evidence.empty())
      return add(Severity::Error, "no-metrics", hpa,
                 "it gets no metrics, so it only keeps the count within its bounds: " + text::join(evidence, "; "),
                 fix);
    for (const auto* source : {"Resource", "ContainerResource", "Pods", "Object", "External"}) {
      const auto reason = fmt::format("FailedGet{}Metric", source);
      if (const auto* event = census_.latestEvent(hpa.key, reason, now_ - recently)) {
        return add(Severity::Warning, "no-metrics", hpa,
                   fmt::format("its metrics fail at times: {} {}, last at {}: {}", reason,
                               text::counted(static_cast<std::size_t>(event->count), "time"),
                               formatTimestamp(event->last.value_or(now_)), event->message),
                   fix);
      }
    }
  }

  const Census& census_;
  Instant now_;
  Diagnosis& diagnosis_;
  LabelIndex<Pod> pods_;
  LabelIndex<Controller> templates_;
  std::map<ObjectKey, std::vector<std::string>> byTarget_;
};

}  // namespace

void checkHpas(const Census& census, Instant now, Diagnosis& diagnosis) {
  HpaChecker checker(census, now, diagnosis);
  for (const auto& entry : census.hpas) checker.check(entry.second);
}

}  // namespace downscaler::survey
