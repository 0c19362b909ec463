// Whether a request can reach the activator. docs/activity.md has the table of proxies that this follows.
#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"
#include "downscaler/survey/checks.hpp"

namespace downscaler::survey {
namespace {

/// A proxy that gives up sooner than the activator does.
struct ShortTimeout {
  std::string_view controller;  ///< How its name begins.
  std::string_view proxy;
  int seconds;
  std::string_view annotation;  ///< That changes it on an Ingress or an OpenShift Route.
};

constexpr auto shortTimeouts = std::to_array<ShortTimeout>({
    {"k8s.io/ingress-nginx", "ingress-nginx", 60, "nginx.ingress.kubernetes.io/proxy-read-timeout"},
    {"gateway.envoyproxy.io/", "Envoy Gateway", 15},
    {"projectcontour.io/", "Contour", 15, "projectcontour.io/response-timeout"},
    {"haproxy.org/", "HAProxy", 50, "haproxy.org/timeout-server"},
    {"haproxy-ingress.github.io/", "HAProxy", 50, "haproxy-ingress.github.io/timeout-server"},
    {"openshift.io/router", "OpenShift's router", 30, "haproxy.router.openshift.io/timeout"},
});

constexpr std::string_view needsTargetRef =
    "set the chart's activator.targetRef, and open activator.ports to the balancer";

bool hasValue(const Tags& annotations, std::string_view key, std::string_view value) {
  return text::equalsIgnoringCase(text::trim(lookup(annotations, key).value_or("")), value);
}

/// 0 for none, and for a form that we cannot read.
Seconds timeoutIn(std::string_view written, Seconds byDefault) {
  try {
    return written.empty() ? byDefault : parseDuration(written);
  } catch (const InputError&) {
    return {};
  }
}

class RouteChecker {
 public:
  RouteChecker(const Routing& routing, Diagnosis& diagnosis) : routing_(routing), diagnosis_(diagnosis) {
    for (const auto& [key, route] : routing.routes) {
      for (const auto& service : route.services) routesByService_.emplace(service, &route);
    }
  }

  void check(const Subject& subject, const plan::Decision& decision) {
    for (const auto& warning : decision.warnings) {
      if (warning.code == Code::UnservedService) add(Severity::Warning, warning.object, warning.message, warning.fix);
    }
    const auto& unit = subject.unit;
    if (unit.workload == nullptr || unit.workload->pods.labels.empty()) return;
    bool hasService = false;
    for (auto entry = routing_.services.lower_bound({.ns = unit.key.ns});
         entry != routing_.services.end() && entry->first.ns == unit.key.ns; ++entry) {
      if (!unit.workload->pods.areSelectedBy(entry->second.selector, unit.key.name)) continue;
      hasService = true;
      checkService(entry->first, entry->second, subject);
      for (auto [route, end] = routesByService_.equal_range(entry->first); route != end; ++route) {
        for (const auto& controller : routing_.controllersOf(*route->second)) {
          checkFollowsSlice(*route->second, controller, subject.activator);
          if (controller == "k8s.io/ingress-nginx") checkTargetPorts(entry->first, entry->second, subject.activator);
          if (decision.trigger == plan::WakeTrigger::Request) checkTimeout(*route->second, controller);
        }
      }
    }
    if (const auto notice = plan::noServiceSelectsIt(); decision.hasOwnTrigger && !hasService)
      add(Severity::Warning, unit.key, notice.message, notice.fix);
  }

 private:
  void add(Severity severity, const ObjectKey& object, const std::string& message, std::string_view fix) {
    if (told_.emplace(object, message).second)
      diagnosis_.findings.push_back({severity, nameOf(Code::UnservedService), object, message, std::string(fix)});
  }

  void checkService(const ObjectKey& key, const Service& service, const Subject& subject) {
    if (service.headless)
      return add(Severity::Warning, key, "it is headless, so no request to it wakes anything",
                 "call it through a Service with a cluster IP");
    if (service.staysOnNode) {
      add(Severity::Warning, key, "its traffic policy is Local, so only requests on the daemon's node wake anything",
          "set externalTrafficPolicy and internalTrafficPolicy to Cluster");
    }
    const bool hasPodTargets =
        hasValue(service.annotations, "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type", "ip") ||
        hasValue(service.annotations, "service.beta.kubernetes.io/aws-load-balancer-type", "nlb-ip") ||
        lookup(service.annotations, "cloud.google.com/neg-status");
    if (hasPodTargets && !subject.activator.namesItsPod)
      add(Severity::Error, key, "its cloud load balancer skips the activator's address, since that names no pod",
          needsTargetRef);
    const auto* ns = subject.unit.ns;
    if (ns != nullptr && hasValue(ns->labels, "istio.io/dataplane-mode", "ambient") && subject.activator.namesItsPod) {
      add(Severity::Error, key, "Istio's ambient mode ignores the activator's port, since its slice names a pod",
          "turn the chart's activator.targetRef off");
    }
  }

  void checkFollowsSlice(const Route& route, std::string_view controller, const ActivatorSettings& activator) {
    if (controller == "azure/application-gateway" || controller.find("skipper") != std::string_view::npos) {
      add(Severity::Error, route.key,
          fmt::format(
              "its controller, {}, does not follow the activator's slice, so no request through it wakes anything",
              controller),
          "route it through another controller, or let people wake it in the portal");
    }
    if (controller == "nginx.org/ingress-controller" &&
        !hasValue(route.annotations, "nginx.org/use-cluster-ip", "true")) {
      add(Severity::Error, route.key,
          "NGINX Inc's controller drops the activator's slice, so no request through it wakes anything",
          "try the annotation nginx.org/use-cluster-ip: \"true\", or use another controller");
    }
    if (route.hasNumberedPort) {
      add(Severity::Error, route.key,
          "it gives its port as a number, so OpenShift's router drops the activator's slice",
          "write the name of the Service's port in spec.port.targetPort");
    }
    const bool hasPodTargets = hasValue(route.annotations, "alb.ingress.kubernetes.io/target-type", "ip") ||
                               controller == "networking.gke.io/gateway";
    if (hasPodTargets && !activator.namesItsPod)
      add(Severity::Error, route.key, "its cloud load balancer skips the activator's address, since that names no pod",
          needsTargetRef);
  }

  void checkTargetPorts(const ObjectKey& key, const Service& service, const ActivatorSettings& activator) {
    if (service.ports < 2 || service.numberedTargetPorts.empty()) return;
    const auto clash = std::ranges::find_first_of(service.numberedTargetPorts, activator.ownPorts);
    const auto* fix = "name each targetPort, as the container's ports are named";
    if (clash != service.numberedTargetPorts.end()) {
      return add(Severity::Error, key,
                 fmt::format("ingress-nginx also tries the daemon's pod at the targetPort {}, where visitors get the "
                             "daemon's own health or metrics server",
                             *clash),
                 fix);
    }
    add(Severity::Warning, key,
        fmt::format("ingress-nginx also tries the daemon's pod at the targetPort {}, which can cost a request 5 s",
                    service.numberedTargetPorts.front()),
        fix);
  }

  void checkTimeout(const Route& route, std::string_view controller) {
    for (const auto& [start, proxy, seconds, annotation] : shortTimeouts) {
      if (!controller.starts_with(start)) continue;
      const bool isHttpRoute = !route.timeouts.empty();
      for (const auto& written : isHttpRoute
                                     ? route.timeouts
                                     : std::vector{std::string(lookup(route.annotations, annotation).value_or(""))}) {
        const auto timeout = timeoutIn(written, Seconds(seconds));
        if (timeout == Seconds(0) || timeout > Seconds(60)) continue;
        add(Severity::Warning, route.key,
            fmt::format("{} gives up after {} s, so a program's request fails if the workload takes longer to start",
                        proxy, timeout.count()),
            fmt::format("allow two minutes with {}",
                        isHttpRoute ? "timeouts.request in each rule" : fmt::format("the annotation {}", annotation)));
      }
    }
  }

  const Routing& routing_;
  Diagnosis& diagnosis_;
  std::multimap<ObjectKey, const Route*> routesByService_;
  std::set<std::pair<ObjectKey, std::string>> told_;
};

}  // namespace

void checkRoutes(const std::vector<Subject>& subjects, const Census& census, Instant now, Diagnosis& diagnosis) {
  if (!census.kindsRead.contains("Service")) return;
  RouteChecker checker(census.routing, diagnosis);
  for (const auto& subject : subjects) {
    const auto decision = subject.planner->decide(subject.unit, now);
    if (decision.trigger != plan::WakeTrigger::None) checker.check(subject, decision);
  }
}

}  // namespace downscaler::survey
