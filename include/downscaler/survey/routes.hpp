#pragma once

#include <map>

#include "downscaler/workload/record.hpp"

// The ways from outside the cluster to a workload's pods.
namespace downscaler::survey {

struct Service {
  Tags selector;
  Tags annotations;
  std::size_t ports = 0;
  std::vector<std::int64_t> numberedTargetPorts;
  bool headless = false;
  bool staysOnNode = false;  ///< It has a `Local` traffic policy.
};

/// An Ingress, an HTTPRoute or an OpenShift Route.
struct Route {
  workload::ObjectKey key;
  Tags annotations;
  std::string ingressClass;
  std::vector<workload::ObjectKey> gateways;
  std::set<workload::ObjectKey> services;
  bool hasTimeout = false;       ///< In every rule of an HTTPRoute.
  bool hasNumberedPort = false;  ///< Of an OpenShift Route.

  static Route of(const workload::ObjectKey& key, json::View object);
};

struct Routing {
  std::map<workload::ObjectKey, Service> services;
  std::map<workload::ObjectKey, Route> routes;
  std::map<std::string, std::string> ingressControllers;  ///< By class. The default one also has the empty name.
  std::map<std::string, std::string> gatewayControllers;  ///< By class.
  std::map<workload::ObjectKey, std::string> gatewayClasses;

  /// Returns false for an object of any other kind.
  bool add(const workload::ObjectKey& key, json::View object);
  /// Like `k8s.io/ingress-nginx`, or the name of the class where that was not found.
  [[nodiscard]] std::set<std::string> controllersOf(const Route& route) const;
};

}  // namespace downscaler::survey
