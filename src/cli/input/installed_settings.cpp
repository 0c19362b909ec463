#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "input/published.hpp"

namespace downscaler::cli {
namespace {

using operations::Installations;
using operations::Installed;

/// Unset, with a warning, if they are not ours. This machine's variables have no say.
std::optional<Arguments> argumentsOf(const Installed& daemon) {
  bool complete = daemon.complete;
  for (const auto& name : daemon.secretVariables) {
    if (std::ranges::find(allFlags(), name, &Flag::variable) == allFlags().end()) continue;
    log::warning(fmt::format("the daemon's {} is in a Secret, which is not read", name));
    complete = false;
  }
  try {
    auto arguments = parseArguments(allCommands(), daemon.arguments, daemon.environment);
    arguments.incomplete = !complete;
    return arguments;
  } catch (const UsageError& error) {
    log::warning(fmt::format("cannot use the settings of Deployment {}: {}", daemon.name, error.what()));
    return std::nullopt;
  }
}

void addSettings(std::list<operations::Settings>& list, const Installed& daemon, Arguments arguments,
                 const Arguments& typed, const operations::Source& source) {
  const auto ns = daemon.name.substr(0, daemon.name.find('/'));
  // A broken file of the daemon's must not stop anyone from looking, or from waking something.
  const auto lastGood = [&, scope = scopeOf(arguments)](std::string_view flag) {
    return typed.find(flag) != nullptr ? controller::SettingsFiles() : publishedFilesOf(source, ns, scope);
  };
  for (const auto& flag : typed.flags) {
    if ((isSetting(flag.first) || flag.first == "at") && flag.second.wasTyped())
      arguments.flags[flag.first] = flag.second;
  }
  arguments.deployment = daemon.name;
  const auto reader = [&](std::string_view flag, const std::string& path) -> std::optional<std::string> {
    if (typed.find(flag) != nullptr) return readSettingsFile(path);
    if (const auto found = daemon.files.find(path); found != daemon.files.end()) return found->second;
    log::warning(fmt::format("the daemon's {} is in no ConfigMap that can be read; give a copy with --{}", path, flag));
    return std::nullopt;
  };
  try {
    list.push_back(settingsOf(arguments, plan::Goal::FollowSchedules, reader, lastGood));
    list.back().options.mirror.controlNamespace = ns;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} (with the settings of Deployment {})", error.what(), daemon.name));
  }
}

}  // namespace

bool isSetting(std::string_view flag) {
  return (std::ranges::find(allFlags(), flag, &Flag::name)->group & (group::policy | group::daemon)) != 0;
}

operations::Settings withoutDaemon(operations::Settings settings, const operations::Source& source) {
  settings.options.mirror.controlNamespace = source.ownNamespace;
  settings.options.mirror.controlQuietly = true;
  return settings;
}

Installations findDaemons(const Arguments& arguments, const operations::Source& source, const Namespaces& namespaces) {
  const auto choice = text::lower(arguments.text("daemon"));
  if (choice == "none") return {};
  const auto wanted = choice == "auto" ? "" : choice;
  auto found = source.client != nullptr ? operations::findDaemons(*source.client, wanted, namespaces)
                                        : operations::findDaemons(*source.manifests, wanted);
  if (found.daemons.empty() && source.client == nullptr && !choice.empty()) {
    Cluster cluster(arguments);
    found = operations::findDaemons(cluster.client, wanted, namespaces);
  }
  if (found.daemons.empty() && !wanted.empty()) {
    throw std::runtime_error(fmt::format("{}: cannot find Deployment {}; write NAMESPACE/NAME, auto or none",
                                         arguments.find("daemon")->origin, text::quote(wanted)));
  }
  return found;
}

operations::SettingsInForce settingsInForce(const Arguments& arguments, const operations::Source& source,
                                            const Namespaces& namespaces) {
  return settingsInForce(findDaemons(arguments, source, namespaces), arguments, source, namespaces);
}

operations::SettingsInForce settingsInForce(const Installations& found, const Arguments& arguments,
                                            const operations::Source& source, const Namespaces& namespaces) {
  using enum survey::DaemonState;
  operations::SettingsInForce result{.state = found.complete ? Absent : Unknown};
  auto& settings = result.daemons;
  std::vector<std::string> sources;
  for (const auto& daemon : found.daemons) {
    auto own = argumentsOf(daemon);
    if (!own) continue;
    result.state = daemon.stopped && result.state != Running ? Stopped : Running;
    addSettings(settings, daemon, std::move(*own), arguments, source);
    const auto covers = [&](const std::string& ns) {
      return settings.back().config().filters.scopeOf(ns) != policy::Scope::Outside;
    };
    const bool lastResort = sources.empty() && &daemon == &found.daemons.back();
    if (namespaces.empty() || lastResort || std::ranges::any_of(namespaces, covers)) {
      sources.push_back("Deployment " + daemon.name);
    } else {
      settings.pop_back();
    }
  }
  auto own = arguments;
  std::erase_if(own.flags, [](const auto& flag) { return !isSetting(flag.first) && flag.first != "at"; });
  const bool fromDaemon = !settings.empty();
  if (!fromDaemon) {
    own.incomplete = !found.complete || !found.daemons.empty();
    settings.push_back(withoutDaemon(settingsOf(own), source));
    const auto* why = found.complete ? " (no daemon was found)" : " (no daemon was found where we may look)";
    sources.push_back(
        fmt::format("the defaults{}", text::equalsIgnoringCase(arguments.text("daemon"), "none") ? "" : why));
  }
  for (const auto& [flag, given] : own.flags) {
    if (flag != "at" && (!fromDaemon || given.wasTyped())) sources.push_back(given.origin);
  }
  result.origin = text::join(sources, ", ");
  return result;
}

}  // namespace downscaler::cli
