#pragma once

#include <optional>

#include "downscaler/kube/client.hpp"

namespace downscaler::kube {

/// A resource as one server serves it.
struct Resource {
  std::string group;
  std::string version = "v1";
  std::string plural;
  std::string kind;
  bool namespaced = true;
  bool scalable = false;

  [[nodiscard]] std::string apiVersion() const { return group.empty() ? version : group + "/" + version; }
  /// With no namespace, of all; with no name, of the collection.
  [[nodiscard]] std::string path(std::string_view ns = "", std::string_view name = "") const;
};

struct Discovered {
  std::optional<Resource> resource;  ///< Unset, with no failure, if the server does not have it.
  std::optional<Response> failure;
};

/// Finds the most preferred version that serves `wanted`, by its group and its plural or, lacking that, its kind.
void discover(Client& client, Resource wanted, std::function<void(const Discovered&)> done);

}  // namespace downscaler::kube
