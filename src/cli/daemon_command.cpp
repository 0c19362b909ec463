#include "commands.hpp"
#include "downscaler/controller/daemon.hpp"
#include "settings.hpp"

namespace downscaler::cli {

int runDaemon(const Arguments& arguments) {
  Settings settings(arguments);
  Cluster cluster(arguments);
  settings.announce(arguments);
  if (arguments.isOn("once")) {
    const auto result = controller::runOnce(cluster.client, settings.kinds, settings.planner, settings.options);
    return result.failed && !result.interrupted ? exit_code::failed : exit_code::done;
  }
  controller::runDaemon(cluster.client, settings.kinds, settings.planner, settings.options);
  return exit_code::done;
}

}  // namespace downscaler::cli
