#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/net/secret.hpp"
#include "downscaler/operations/names.hpp"
#include "downscaler/portal/portal.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"

namespace downscaler::cli {
namespace {

portal::Authenticator authenticatorOf(const Arguments& arguments, const std::string& address) {
  portal::Authenticator authenticator{.userPrefix = arguments.text("user-prefix"),
                                      .groupPrefix = arguments.text("group-prefix")};
  for (const auto& list : arguments.all("allowed-host")) {
    for (const auto host : text::items(list)) {
      if (host.find_first_of("/* ") != std::string_view::npos)
        throw UsageError(fmt::format("--allowed-host {}: write one name, like portal.example.com", text::quote(host)));
      authenticator.hosts.insert(portal::hostNameIn(host));
    }
  }
  if (arguments.isOn("behind-proxy")) {
    if (!portal::isLoopback(address))
      log::warning(fmt::format("whoever can reach {} without the proxy can claim to be anyone", address));
    return authenticator;
  }
  if (!portal::isLoopback(address))
    throw UsageError(
        "--bind-address: the portal acts with your rights, so without --behind-proxy it listens only on loopback");
  if (!authenticator.userPrefix.empty() || !authenticator.groupPrefix.empty())
    log::warning("--user-prefix and --group-prefix have no effect without --behind-proxy");
  authenticator.token = net::newSecret();
  return authenticator;
}

Namespaces namespacesOf(const Arguments& arguments, const operations::Source& source) {
  if (arguments.isOn("all-namespaces")) return {};
  if (const auto names = arguments.read("namespace", parseNamespaces)) return *names;
  bool allowed = false;
  kube::runToEnd(source.client, [&](kube::Pipeline& steps) { portal::checkRightToSeeEverywhere(steps, allowed); });
  if (allowed) return {};
  log::info(fmt::format("you may not list workloads everywhere, so this shows namespace {}; name others with -n",
                        source.ownNamespace));
  return {source.ownNamespace};
}

}  // namespace

int runUi(const Arguments& arguments) {
  portal::Options options{.port = arguments.read("port", parsePort).value_or(0), .prices = pricesOf(arguments)};
  options.address = arguments.read("bind-address", parseIpAddress).value_or(options.address);
  options.authenticator = authenticatorOf(arguments, options.address);

  Cluster cluster(arguments);
  const operations::Source source{.client = &cluster.client, .ownNamespace = cluster.transport.access().ns};
  options.ownNamespace = source.ownNamespace;
  options.namespaces = namespacesOf(arguments, source);
  auto ownFlags = arguments;
  ownFlags.flags.erase("bind-address");  // The daemon has one of that name.
  if (!options.authenticator.token.empty())
    kube::runToEnd(source.client, [&](kube::Pipeline& steps) { operations::loadOwnName(steps, options.ownName); });
  options.daemon = chosenDaemonOf(arguments);
  options.isWhatIf = isWhatIf(ownFlags);
  options.daemons = {
      [&](kube::Pipeline& steps, auto& found) { loadDaemons(steps, ownFlags, source, options.namespaces, found); },
      [&](const auto& found) { return settingsInForce(found, ownFlags, source, options.namespaces); }};

  portal::serve(cluster.loop, cluster.client, options, [&](std::uint16_t port) {
    const auto& token = options.authenticator.token;
    print(fmt::format("http://{}/{}\n", net::Address{options.address, std::to_string(port)}.authority(),
                      token.empty() ? "" : "?token=" + token));
  });
  return exit_code::done;
}

}  // namespace downscaler::cli
