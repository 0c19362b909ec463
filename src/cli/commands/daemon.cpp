#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/kube/pipeline.hpp"
#include "downscaler/support/log.hpp"
#include "input/activity.hpp"
#include "input/published.hpp"
#include "input/settings.hpp"

namespace downscaler::cli {

namespace {

/// What this instance published before it was started again. `--once` and a dry run publish nothing.
controller::SettingsFiles ownLastGoodFiles(const Arguments& arguments) {
  if (arguments.isOn("once") || arguments.isOn("dry-run")) return {};
  try {
    Cluster cluster(arguments);
    const auto& ns = cluster.transport.access().ns;
    const auto scope = scopeOf(arguments);
    controller::SettingsFiles files;
    kube::runToEnd(&cluster.client, [&](kube::Pipeline& steps) {
      steps.fetch({.path = kube::Resource{.plural = "configmaps"}.path(ns, controller::settingsName)},
                  [&](const kube::Response& response) {
                    for (const auto& entry : controller::PublishedSettings::readAll(cluster.client.bodyOf(response))) {
                      if (entry.scope == scope) files = entry.files;
                    }
                  });
    });
    if (files.names().empty())
      log::warning(fmt::format("a file is broken, and ConfigMap {}/{} has no copy for the scope {}", ns,
                               controller::settingsName, scope));
    return files;
  } catch (const InputError&) {
    return {};  // With no cluster to ask, the broken file is the error to tell.
  }
}

}  // namespace

int runDaemon(const Arguments& arguments) {
  auto settings = settingsOf(arguments, plan::Goal::FollowSchedules, readLocalFile,
                             [&](std::string_view /*flag*/) { return ownLastGoodFiles(arguments); });
  const auto daemonOptions = daemonOptionsOf(arguments);
  const auto tries = triesOf(arguments);
  const bool elects = arguments.isOn("leader-election");
  Cluster cluster(arguments);
  settings.options.mirror.controlNamespace = cluster.transport.access().ns;
  settings.planner.setInstance(cluster.transport.access().ns);
  settings.options.ownNode = variable(arguments.environment, "NODE_NAME");
  auto activatorOptions = activatorOptionsOf(arguments, cluster.transport.access().ns);
  const auto prometheus = prometheusOf(arguments, cluster.loop);
  if (prometheus != nullptr) settings.options.activityQuery = activityQueryOf(arguments, *prometheus);
  announce(settings, arguments);
  if (arguments.isOn("once")) {
    arguments.warnOfIgnored(group::serving, "with --once");
    const auto result = controller::runOnce(cluster.client, settings.kinds, settings.planner, settings.options, tries);
    return exitCodeOf(result.failed && !result.interrupted);
  }
  if (arguments.isOn("ledger", true)) settings.options.ledgerNamespace = cluster.transport.access().ns;
  // Instances that differ only in their kinds also count different workloads.
  settings.options.ledgerScope =
      scopeOf(arguments) + " --include-resources=" + arguments.text("include-resources", "deployments");
  const auto& filters = settings.config().filters;
  if (filters.ownNamespace == cluster.transport.access().ns || !variable(arguments.environment, "POD_NAME").empty())
    settings.options.ownPod = filters.ownPod;
  if (!settings.options.dryRun) settings.options.status = statusOptionsOf(arguments, settings);
  if (elects) settings.options.lease = {.ns = cluster.transport.access().ns, .identity = kube::hostName()};
  controller::Controller controller(cluster.client, settings.kinds, settings.planner, settings.options);
  net::SystemSockets sockets(cluster.loop);
  std::unique_ptr<controller::SleepHook> sleepHook;
  if (activatorOptions && settings.options.dryRun) {
    log::warning("the activator is off in a dry run");
  } else if (activatorOptions) {
    activatorOptions->readyTimeout = settings.options.readyTimeout;
    sleepHook = activator::start(sockets, cluster.client, controller, settings.planner, std::move(*activatorOptions));
  }
  controller::runDaemon(cluster.loop, controller, settings.planner, daemonOptions,
                        publishedSettingsOf(arguments, settings));
  return exit_code::done;
}

}  // namespace downscaler::cli
