#pragma once

#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

/// A daemon's Deployment, as the command line and files that its container gets.
struct Installed {
  std::string name;  ///< Like `downscaler/downscaler`.
  std::vector<std::string> arguments;
  Environment environment;
  std::vector<std::string> secretVariables;  ///< Their values are not read.
  std::map<std::string, std::string> files;  ///< By path: what is mounted from ConfigMaps.
  bool stopped = false;
  bool complete = true;  ///< False if one of its ConfigMaps could not be read.

  bool operator==(const Installed&) const = default;
};

struct Installations {
  std::vector<Installed> daemons;
  bool complete = true;   ///< False if we were not allowed to look everywhere.
  bool anyReady = false;  ///< Whether a pod of some daemon is.
};

/// `wanted` is NAMESPACE/NAME, or empty for any. Without cluster-wide rights, looks in `namespaces` and the usual ones.
Installations findDaemons(kube::Client& client, std::string_view wanted, const Namespaces& namespaces);
Installations findDaemons(const Manifests& manifests, std::string_view wanted);

/// What the daemons of that namespace have published; nothing if it cannot be read.
std::vector<controller::PublishedSettings> readPublished(const Source& source, const std::string& ns);

}  // namespace downscaler::operations
