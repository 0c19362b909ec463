#include "downscaler/operations/restore.hpp"

#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/settings.hpp"

namespace downscaler::cli {

int runRestore(const Arguments& arguments) {
  using enum operations::Restored::Outcome;
  // Schedules play no part, so a calendar that is gone or broken must not stand in the way.
  auto settings =
      settingsOf(arguments, plan::Goal::RestoreEverything, [](std::string_view flag, const std::string& path) {
        return flag == "calendar" ? std::nullopt : readLocalFile(flag, path);
      });
  if (arguments.text("include-resources").empty()) operations::includeEverything(settings.kinds);
  Cluster cluster(arguments);
  const auto [outcome, writes] = operations::restore(cluster.client, settings, triesOf(arguments));
  if (outcome == KeepsGoingBackToSleep) {
    log::error("workloads keep going back to sleep; stop the daemon, then run this again");
  } else if (outcome == NotEverything) {
    log::error(fmt::format("not everything was restored; {} changes were made", writes));
  } else if (!settings.options.dryRun) {
    log::info(fmt::format("everything is restored; {} changes were made", writes));
  }
  return exitCodeOf(outcome != Everything);
}

}  // namespace downscaler::cli
