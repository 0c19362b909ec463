#include "downscaler/survey/routes.hpp"

#include <algorithm>

#include "downscaler/support/selector.hpp"

namespace downscaler::survey {
namespace {

using workload::ObjectKey;

constexpr std::string_view ingressType = "Ingress.networking.k8s.io";
constexpr std::string_view httpRouteType = "HTTPRoute.gateway.networking.k8s.io";
constexpr std::string_view openShiftRouteType = "Route.route.openshift.io";
constexpr std::string_view gatewayType = "Gateway.gateway.networking.k8s.io";

Tags annotationsOf(json::View object) {
  auto annotations = tagsOf(object["metadata"]["annotations"]);
  std::erase_if(annotations, [](const Tag& tag) { return tag.key.view().starts_with("kubectl.kubernetes.io/"); });
  return annotations;
}

/// What a reference with a name, and perhaps a namespace, means in `from`.
ObjectKey referenced(std::string_view type, json::View reference, const ObjectKey& from) {
  const auto ns = reference["namespace"].text();
  return {ns.empty() ? from.ns : Symbol(ns), Symbol(type), reference["name"].str()};
}

Service serviceOf(json::View object) {
  const auto spec = object["spec"];
  Service service{.selector = tagsOf(spec["selector"]),
                  .annotations = annotationsOf(object),
                  .ports = spec["ports"].items().size(),
                  .headless = spec["clusterIP"].text() == "None",
                  .staysOnNode = spec["externalTrafficPolicy"].text() == "Local" ||
                                 spec["internalTrafficPolicy"].text() == "Local"};
  for (const auto port : spec["ports"].items()) {
    if (const auto number = port[port["targetPort"].exists() ? "targetPort" : "port"].integer())
      service.numberedTargetPorts.push_back(*number);
  }
  return service;
}

void readIngress(json::View spec, Route& route) {
  route.ingressClass =
      lookup(route.annotations, "kubernetes.io/ingress.class").value_or(spec["ingressClassName"].text());
  route.services.insert(referenced("Service", spec["defaultBackend"]["service"], route.key));
  for (const auto rule : spec["rules"].items()) {
    for (const auto path : rule["http"]["paths"].items())
      route.services.insert(referenced("Service", path["backend"]["service"], route.key));
  }
}

void readHttpRoute(json::View spec, Route& route) {
  for (const auto parent : spec["parentRefs"].items())
    route.gateways.push_back(referenced(gatewayType, parent, route.key));
  const auto rules = spec["rules"].items();
  route.hasTimeout = std::ranges::all_of(rules, [](json::View rule) { return rule["timeouts"]["request"].exists(); });
  for (const auto rule : rules) {
    for (const auto backend : rule["backendRefs"].items())
      route.services.insert(referenced("Service", backend, route.key));
  }
}

void readOpenShiftRoute(json::View spec, Route& route) {
  route.hasNumberedPort = spec["port"]["targetPort"].integer().has_value();
  route.services.insert(referenced("Service", spec["to"], route.key));
  for (const auto backend : spec["alternateBackends"].items())
    route.services.insert(referenced("Service", backend, route.key));
}

}  // namespace

Route Route::of(const ObjectKey& key, json::View object) {
  Route route{.key = key, .annotations = annotationsOf(object)};
  if (key.type == ingressType) readIngress(object["spec"], route);
  if (key.type == httpRouteType) readHttpRoute(object["spec"], route);
  if (key.type == openShiftRouteType) readOpenShiftRoute(object["spec"], route);
  return route;
}

bool Routing::add(const ObjectKey& key, json::View object) {
  const auto spec = object["spec"];
  if (key.type == "Service") {
    services[key] = serviceOf(object);
  } else if (key.type == ingressType || key.type == httpRouteType || key.type == openShiftRouteType) {
    routes[key] = Route::of(key, object);
  } else if (key.type == "IngressClass.networking.k8s.io") {
    ingressControllers[key.name] = spec["controller"].text();
    if (object["metadata"]["annotations"]["ingressclass.kubernetes.io/is-default-class"].scalar() == "true")
      ingressControllers[""] = spec["controller"].text();
  } else if (key.type == "GatewayClass.gateway.networking.k8s.io") {
    gatewayControllers[key.name] = spec["controllerName"].text();
  } else if (key.type == gatewayType) {
    gatewayClasses[key] = spec["gatewayClassName"].text();
  } else {
    return false;
  }
  return true;
}

std::set<std::string> Routing::controllersOf(const Route& route) const {
  const auto controllerOf = [](const std::map<std::string, std::string>& controllers, const std::string& className) {
    return controllers.contains(className) ? controllers.at(className) : className;
  };
  if (route.key.type == openShiftRouteType) return {"openshift.io/router"};
  if (route.key.type == ingressType) return {controllerOf(ingressControllers, route.ingressClass)};
  std::set<std::string> controllers;
  for (const auto& gateway : route.gateways) {
    if (gatewayClasses.contains(gateway))
      controllers.insert(controllerOf(gatewayControllers, gatewayClasses.at(gateway)));
  }
  return controllers;
}

}  // namespace downscaler::survey
