#include "downscaler/survey/routes.hpp"

#include <fmt/core.h>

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

/// An empty pattern matches every host.
bool coversHost(std::string_view pattern, std::string_view host) {
  return pattern.empty() || pattern == host || (pattern.starts_with("*.") && host.ends_with(pattern.substr(1)));
}

/// What is sure of a path that may be a pattern, as in `/shop(/|$)(.*)`.
std::string plainPathOf(std::string_view path) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~%/";
  auto start = path.substr(0, path.find_first_not_of(plain));
  if (start.size() < path.size() && start.ends_with('.')) start.remove_suffix(1);
  return start.starts_with('/') ? std::string(start) : "/";
}

bool hasCertificateFor(std::string_view host, json::View spec) {
  return std::ranges::any_of(spec["tls"].items(), [&](json::View tls) {
    const auto hosts = tls["hosts"].texts();
    return hosts.empty() || std::ranges::any_of(hosts, [&](const auto& pattern) { return coversHost(pattern, host); });
  });
}

void readIngress(json::View spec, Route& route) {
  route.ingressClass =
      lookup(route.annotations, "kubernetes.io/ingress.class").value_or(spec["ingressClassName"].text());
  route.services.insert(referenced("Service", spec["defaultBackend"]["service"], route.key));
  for (const auto rule : spec["rules"].items()) {
    const auto host = rule["host"].str();
    const auto paths = rule["http"]["paths"].items();
    for (const auto path : paths.empty() ? std::vector<json::View>(1) : paths) {
      route.services.insert(referenced("Service", path["backend"]["service"], route.key));
      route.locations.all.push_back({host, plainPathOf(path["path"].text()), hasCertificateFor(host, spec)});
    }
  }
}

void readHttpRoute(json::View spec, Route& route) {
  for (const auto parent : spec["parentRefs"].items())
    route.locations.parents.push_back({referenced(gatewayType, parent, route.key), parent["sectionName"].str()});
  auto hosts = spec["hostnames"].texts();
  if (hosts.empty()) hosts.emplace_back();
  for (const auto rule : spec["rules"].items()) {
    route.timeouts.push_back(rule["timeouts"]["request"].scalar());
    const auto matches = rule["matches"].items();
    const auto path = plainPathOf(matches.empty() ? "" : matches.front()["path"]["value"].text());
    for (const auto& host : hosts) route.locations.all.push_back({host, path});
    for (const auto backend : rule["backendRefs"].items())
      route.services.insert(referenced("Service", backend, route.key));
  }
}

void readOpenShiftRoute(json::View spec, Route& route) {
  route.locations.all.push_back({spec["host"].str(), plainPathOf(spec["path"].text()), spec["tls"].exists()});
  route.hasNumberedPort = spec["port"]["targetPort"].integer().has_value();
  route.services.insert(referenced("Service", spec["to"], route.key));
  for (const auto backend : spec["alternateBackends"].items())
    route.services.insert(referenced("Service", backend, route.key));
}

/// One with HTTPS if there is any; null if none is known.
const Gateway::Listener* listenerFor(std::string_view host, const std::vector<const Gateway::Listener*>& listeners) {
  const Gateway::Listener* chosen = nullptr;
  for (const auto* listener : listeners) {
    const bool fits = host.empty() || coversHost(listener->host, host);
    if (fits && (chosen == nullptr || (listener->secure && !chosen->secure))) chosen = listener;
  }
  return chosen;
}

}  // namespace

Gateway Gateway::of(json::View object) {
  Gateway gateway{.className = object["spec"]["gatewayClassName"].str()};
  for (const auto listener : object["spec"]["listeners"].items()) {
    const auto protocol = listener["protocol"].text();
    if (protocol != "HTTP" && protocol != "HTTPS") continue;
    gateway.listeners.push_back({listener["name"].str(), listener["hostname"].str(), protocol == "HTTPS"});
  }
  return gateway;
}

std::set<std::string> Locations::urls(const std::function<const Gateway*(const ObjectKey&)>& findGateway) const {
  std::vector<const Gateway::Listener*> listeners;
  for (const auto& parent : parents) {
    const auto* gateway = findGateway(parent.gateway);
    if (gateway == nullptr) continue;
    for (const auto& listener : gateway->listeners) {
      if (parent.listener.empty() || parent.listener == listener.name) listeners.push_back(&listener);
    }
  }
  std::set<std::string> found;
  for (const auto& location : all) {
    // A listener's port is often not the one that its load balancer offers, so it is left out.
    const auto* listener = listenerFor(location.host, listeners);
    const auto& host = location.host.empty() && listener != nullptr ? listener->host : location.host;
    const bool secure = listener != nullptr ? listener->secure : location.secure;
    if (!host.empty() && workload::isValidName(host))
      found.insert(fmt::format("{}://{}{}", secure ? "https" : "http", host, location.path));
  }
  return found;
}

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
    gateways[key] = Gateway::of(object);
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
  for (const auto& [gateway, listener] : route.locations.parents) {
    if (gateways.contains(gateway))
      controllers.insert(controllerOf(gatewayControllers, gateways.at(gateway).className));
  }
  return controllers;
}

}  // namespace downscaler::survey
