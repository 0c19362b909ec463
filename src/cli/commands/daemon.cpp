#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/activity.hpp"
#include "input/settings.hpp"

namespace downscaler::cli {

int runDaemon(const Arguments& arguments) {
  auto settings = settingsOf(arguments);
  const auto daemonOptions = daemonOptionsOf(arguments);
  const auto tries = triesOf(arguments);
  const bool elects = arguments.isOn("leader-election");
  Cluster cluster(arguments);
  settings.options.mirror.controlNamespace = cluster.transport.access().ns;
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
  if (elects) settings.options.lease = {.ns = cluster.transport.access().ns, .identity = kube::hostName()};
  controller::Controller controller(cluster.client, settings.kinds, settings.planner, settings.options);
  std::unique_ptr<controller::Doorkeeper> doorkeeper;
  if (activatorOptions && settings.options.dryRun) {
    log::warning("the activator is off in a dry run");
  } else if (activatorOptions) {
    doorkeeper =
        activator::start(cluster.loop, cluster.client, controller, settings.planner, std::move(*activatorOptions));
  }
  controller::runDaemon(cluster.loop, controller, settings.planner, daemonOptions);
  return exit_code::done;
}

}  // namespace downscaler::cli
