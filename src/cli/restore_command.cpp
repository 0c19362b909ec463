#include <fmt/core.h>

#include "commands.hpp"
#include "downscaler/controller/daemon.hpp"
#include "downscaler/support/log.hpp"
#include "settings.hpp"

namespace downscaler::cli {
namespace {

// Whoever uninstalls may not remember what the daemon included, so with no list every kind is looked at.
void includeEverything(workload::Kinds& kinds) {
  for (auto& kind : kinds.rows()) {
    if (kind.strategy == workload::Strategy::ReadOnly || kind.included) continue;
    kind.included = true;
    kind.optional = true;
  }
}

}  // namespace

int runRestore(const Arguments& arguments) {
  constexpr int mostPasses = 3;
  // Schedules play no part, so a calendar that is gone or broken must not stand in the way.
  Settings settings(arguments, plan::Goal::RestoreEverything, [](std::string_view flag, const std::string& path) {
    return flag == "calendar" ? std::nullopt : readLocalFile(flag, path);
  });
  settings.options.wakeRate = 0;
  settings.options.mirror.podForceUptime = false;
  if (arguments.text("include-resources").empty()) includeEverything(settings.kinds);
  Cluster cluster(arguments);

  // A further pass catches the last write of a daemon that was just stopping, and shows up one that still runs.
  std::uint64_t writes = 0;
  for (int pass = 0; pass < mostPasses; ++pass) {
    const auto result = controller::runOnce(cluster.client, settings.kinds, settings.planner, settings.options);
    writes += result.writes;
    if (result.failed || result.interrupted) {
      log::error(fmt::format("not everything was restored; {} changes were made", writes));
      return exit_code::failed;
    }
    if (result.writes == 0) {
      if (!settings.options.dryRun) log::info(fmt::format("everything is restored; {} changes were made", writes));
      return exit_code::done;
    }
    cluster.loop.pause(Seconds(1));
  }
  log::error("workloads keep going back to sleep; stop the daemon, then run this again");
  return exit_code::failed;
}

}  // namespace downscaler::cli
