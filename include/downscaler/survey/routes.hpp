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

struct Gateway {
  struct Listener {
    std::string name;
    std::string host;
    bool secure = false;

    bool operator==(const Listener&) const = default;
  };

  std::string className;
  std::vector<Listener> listeners;  ///< For HTTP and HTTPS.

  static Gateway of(json::View object);
  bool operator==(const Gateway&) const = default;
};

/// Where a browser finds what a route leads to.
struct Locations {
  struct Location {
    std::string host;  ///< Empty for that of the Gateway's listener.
    std::string path;
    bool secure = false;

    bool operator==(const Location&) const = default;
  };
  struct Parent {
    workload::ObjectKey gateway;
    std::string listener;  ///< Empty for any.

    bool operator==(const Parent&) const = default;
  };

  std::vector<Location> all;
  std::vector<Parent> parents;

  /// `findGateway` gives null for one that is not known.
  [[nodiscard]] std::set<std::string> urls(
      const std::function<const Gateway*(const workload::ObjectKey&)>& findGateway) const;
  bool operator==(const Locations&) const = default;
};

/// An Ingress, an HTTPRoute or an OpenShift Route.
struct Route {
  workload::ObjectKey key;
  Tags annotations;
  std::string ingressClass;
  Locations locations;
  std::set<workload::ObjectKey> services;
  std::vector<std::string> timeouts;  ///< Of each rule of an HTTPRoute; empty where it sets none.
  bool hasNumberedPort = false;       ///< Of an OpenShift Route.

  static Route of(const workload::ObjectKey& key, json::View object);
};

struct Routing {
  std::map<workload::ObjectKey, Service> services;
  std::map<workload::ObjectKey, Route> routes;
  std::map<std::string, std::string> ingressControllers;  ///< By class. The default one also has the empty name.
  std::map<std::string, std::string> gatewayControllers;  ///< By class.
  std::map<workload::ObjectKey, Gateway> gateways;

  /// Returns false for an object of any other kind.
  bool add(const workload::ObjectKey& key, json::View object);
  /// Like `k8s.io/ingress-nginx`, or the name of the class where that was not found.
  [[nodiscard]] std::set<std::string> controllersOf(const Route& route) const;
};

}  // namespace downscaler::survey
