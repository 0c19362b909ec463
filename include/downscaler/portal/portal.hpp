#pragma once

#include "downscaler/operations/installed.hpp"
#include "downscaler/operations/report_table.hpp"
#include "downscaler/portal/authenticator.hpp"

namespace downscaler::portal {

/// How to learn what the daemons go by, which only the command line can parse. Both may throw.
struct Daemons {
  std::function<void(kube::Pipeline&, operations::Installations&)> load;
  std::function<operations::SettingsInForce(const operations::Installations&)> settingsOf;
};

struct Options {
  std::string address = "127.0.0.1";
  std::uint16_t port = 0;
  Authenticator authenticator;
  controller::Namespaces namespaces;  ///< Empty for all.
  std::string daemon;                 ///< The namespace of the one that was chosen; empty for any.
  bool isWhatIf = false;              ///< Then it does not show the daemon's own decisions.
  std::string ownName;                ///< On a laptop: whom the API server takes us for.
  std::string ownNamespace;
  operations::Prices prices;
  Daemons daemons;
};

/// Serves until SIGTERM or SIGINT. `onReady` gets the port, once the cluster has been read. Throws if it cannot start.
void serve(net::SystemLoop& loop, kube::Client& client, const Options& options,
           const std::function<void(std::uint16_t)>& onReady);

/// Whether the kubeconfig's user may list Deployments in every namespace. Where there is no answer, they may try.
void checkRightToSeeEverywhere(kube::Pipeline& steps, bool& allowed);

}  // namespace downscaler::portal
