#pragma once

#include <optional>

#include "downscaler/kube/client.hpp"
#include "downscaler/net/waiters.hpp"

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
  bool operator==(const Resource&) const = default;
};

/// Whether every API server has the group, so that a 404 for it is a failure.
bool isBuiltInGroup(std::string_view group);

struct Discovered {
  std::optional<Resource> resource;  ///< Unset, with no failure, if the server does not offer it.
  std::optional<Response> failure;
  bool groupMissing = false;  ///< Going by a 404, which is no proof.
};

/// Finds out how resources are served. Searches that run at the same time share their requests.
class Discovery {
 public:
  explicit Discovery(Client& client) : client_(client) {}

  /// Finds the most preferred version that serves `wanted`, by its group and its plural or, lacking that, its kind.
  [[nodiscard]] net::Handle find(Resource wanted, std::function<void(const Discovered&)> done);

 private:
  class Search;
  struct Fetch {
    net::Handle request;
    net::Waiters<Response> waiters;
  };

  net::Handle get(const std::string& path, const Turn& turn, net::Transport::Done done);

  Client& client_;
  std::map<std::string, Fetch> fetches_;
};

}  // namespace downscaler::kube
