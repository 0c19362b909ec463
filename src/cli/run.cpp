#include "downscaler/cli/run.hpp"

#include <fmt/core.h>

#include "commands.hpp"
#include "downscaler/support/log.hpp"
#include "terminal.hpp"

namespace downscaler::cli {

int run(std::vector<std::string> arguments, const Environment& environment) {
  const std::string program =
      !arguments.empty() && arguments.front().ends_with("kubectl-downscaler") ? "kubectl downscaler" : "downscaler";
  if (!arguments.empty()) arguments.erase(arguments.begin());
  // Someone who types `kubectl downscaler` wants to know what it does, not to start a daemon.
  if (arguments.empty() && program != "downscaler") arguments.emplace_back("--help");
  log::configure(log::Format::Terse, false);
  try {
    const auto parsed = parseArguments(allCommands(), std::move(arguments), environment, program);
    if (!parsed.reply.empty()) {
      print(parsed.reply);
      return exit_code::done;
    }
    const bool writes = (parsed.command->groups & group::daemon) != 0;
    const auto format = parsed.isOn("json-logs") ? log::Format::Json : log::Format::Text;
    log::configure(writes ? format : log::Format::Terse, parsed.isOn("debug"));
    return parsed.command->run(parsed);
  } catch (const UsageError& error) {
    log::error(error.what());
    return exit_code::usage;
  } catch (const std::exception& error) {
    log::error(error.what());
    return exit_code::failed;
  }
}

}  // namespace downscaler::cli
