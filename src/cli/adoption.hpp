#pragma once

#include <list>

#include "installed.hpp"

namespace downscaler::cli {

/// The settings that a command goes by: the installed daemons', under the flags that were typed.
class Adoption {
 public:
  /// One of `client` and `manifests` is null. Daemons that look after none of the namespaces are left out.
  /// Throws UsageError, InputError or ClusterError.
  Adoption(const Arguments& arguments, kube::Client* client, const Manifests* manifests, const Namespaces& namespaces);

  Installations installations;
  std::list<Settings> settings;  ///< Never empty.
  std::string origin;            ///< Where they came from, for people.

 private:
  void add(const Installed& daemon, const Arguments& typed);
};

}  // namespace downscaler::cli
