#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "input/published.hpp"

namespace downscaler::cli {
namespace {

using controller::PublishedSettings;
using operations::Installations;
using operations::Installed;

/// One daemon's settings, and where they came from.
struct Adopted {
  operations::Settings settings;
  std::string origin;
  bool dryRun = false;
};

std::string describe(const Installed& daemon) {
  if (daemon.deployment.empty()) return "a daemon in namespace " + daemon.ns;
  return fmt::format("Deployment {}/{}", daemon.ns, daemon.deployment);
}

/// The entry that names its Deployment, or else one with that scope, or with no scope the only one that names none.
const PublishedSettings* entryOf(const Installed& daemon, const std::optional<std::string>& scope) {
  std::vector<const PublishedSettings*> others;
  for (const auto& entry : daemon.published) {
    if (entry.deployment && entry.deployment->name == daemon.deployment) return &entry;
    if (scope ? entry.scope == *scope : !entry.deployment) others.push_back(&entry);
  }
  return others.size() == 1 ? others.front() : nullptr;
}

/// `arguments` are the daemon's own. Throws UsageError.
Adopted adopt(const Installed& daemon, Arguments arguments, const Arguments& typed) {
  const auto* entry = arguments.published != nullptr ? arguments.published : entryOf(daemon, scopeOf(arguments));
  const bool dryRun = arguments.isOn("dry-run");
  for (const auto& flag : typed.flags) {
    if ((isSetting(flag.first) || flag.first == "at") && flag.second.wasTyped())
      arguments.flags[flag.first] = flag.second;
  }
  if (!daemon.deployment.empty()) arguments.deployment = fmt::format("{}/{}", daemon.ns, daemon.deployment);
  const auto reader = [&](std::string_view flag, const std::string& path) -> std::optional<std::string> {
    if (typed.find(flag) != nullptr) return readSettingsFile(path);
    if (!daemon.podSpec || !daemon.podSpec->files.contains(path)) return std::nullopt;
    return daemon.podSpec->files.at(path);
  };
  // A broken file of the daemon's must not stop anyone from looking, or from waking something.
  const auto lastGood = [&](std::string_view flag) {
    return entry == nullptr || typed.find(flag) != nullptr ? controller::SettingsFiles() : entry->files;
  };

  Adopted adopted{settingsOf(arguments, plan::Goal::FollowSchedules, reader, lastGood), describe(daemon), dryRun};
  adopted.settings.options.mirror.controlNamespace = daemon.ns;
  adopted.settings.planner.setInstance(daemon.ns);
  if (entry != nullptr) {
    adopted.settings.wakeAhead = entry->wakeAhead;
    adopted.settings.nodeGroups = entry->nodeGroups;
  }
  auto& rejected = adopted.settings.rejected;
  for (const auto& file : entry != nullptr ? entry->rejected : std::vector<controller::RejectedFile>()) {
    if (std::ranges::count(rejected, file.name, &controller::RejectedFile::name) == 0) rejected.push_back(file);
  }
  if (arguments.published != nullptr) adopted.origin += " (as published)";
  for (const auto& file : rejected)
    adopted.origin += fmt::format(" (it rejects its {}, and goes by the last good one)", file.name);
  if (dryRun) adopted.origin += " (a dry run, which scales nothing)";
  return adopted;
}

/// This machine's variables have no say. Throws UsageError.
Arguments argumentsInPodSpec(const Installed& daemon) {
  const auto& podSpec = *daemon.podSpec;
  auto arguments = parseArguments(allCommands(), podSpec.arguments, podSpec.environment);
  for (const auto& name : podSpec.unreadConfigMaps) {
    log::warning(
        fmt::format("cannot read ConfigMap {}/{}, so some of the daemon's settings may be missing", daemon.ns, name));
    arguments.incomplete = true;
  }
  for (const auto& name : podSpec.secretVariables) {
    if (std::ranges::find(allFlags(), name, &Flag::variable) == allFlags().end()) continue;
    log::warning(fmt::format("the daemon's {} is in a Secret, which is not read", name));
    arguments.incomplete = true;
  }
  return arguments;
}

bool isDryRun(const operations::PodSpec& podSpec) {
  try {
    return parseArguments(allCommands(), podSpec.arguments, podSpec.environment).isOn("dry-run");
  } catch (const UsageError&) {
    return false;
  }
}

/// What it has published comes first, but a dry run publishes nothing. Throws UsageError.
Adopted adoptFromBestSource(const Installed& daemon, const Arguments& typed, bool fromFiles) {
  const auto* entry = entryOf(daemon, std::nullopt);
  if (!daemon.podSpec || (entry != nullptr && !fromFiles && !isDryRun(*daemon.podSpec)))
    return adopt(daemon, argumentsOf(*entry), typed);
  try {
    return adopt(daemon, argumentsInPodSpec(daemon), typed);
  } catch (const UsageError&) {
    if (entry == nullptr) throw;
    return adopt(daemon, argumentsOf(*entry), typed);
  }
}

/// Unset, with a warning that `unusable` gets too, if its own settings are at fault. Throws UsageError if the typed
/// ones are.
std::optional<Adopted> adoptOrWarn(const Installed& daemon, const Arguments& typed, bool fromFiles,
                                   std::string& unusable) {
  try {
    return adoptFromBestSource(daemon, typed, fromFiles);
  } catch (const UsageError& withTypedFlags) {
    try {
      adoptFromBestSource(daemon, {}, fromFiles);
    } catch (const UsageError& error) {
      unusable = fmt::format("cannot use the settings of {}: {}", describe(daemon), error.what());
      log::warning(unusable);
      return std::nullopt;
    }
    throw UsageError(fmt::format("{} (with the settings of {})", withTypedFlags.what(), describe(daemon)));
  }
}

survey::DaemonState stateOf(const Installations& found) {
  using enum survey::DaemonState;
  if (found.daemons.empty()) return found.complete ? Absent : Unknown;
  // An entry with no Deployment is that of a daemon which runs outside the cluster, or has ended.
  if (!found.daemons.front().podSpec) return found.complete && !found.fromFiles ? Absent : Running;
  return std::ranges::all_of(found.daemons, [](const Installed& daemon) { return daemon.podSpec->stopped; }) ? Stopped
                                                                                                             : Running;
}

std::string wantedDaemonOf(const Arguments& arguments) {
  const auto choice = text::lower(arguments.text("daemon"));
  return choice == "auto" ? "" : choice;
}

void requireWanted(const Installations& found, const Arguments& arguments) {
  const auto wanted = wantedDaemonOf(arguments);
  if (!found.daemons.empty() || wanted.empty() || wanted == "none") return;
  throw std::runtime_error(
      fmt::format("{}: {} Deployment {}; write NAMESPACE/NAME, auto or none", arguments.find("daemon")->origin,
                  found.complete ? "cannot find" : "you may not read the settings of", text::quote(wanted)));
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

void loadDaemons(kube::Pipeline& steps, const Arguments& arguments, const operations::Source& source,
                 const Namespaces& namespaces, Installations& found) {
  if (const auto wanted = wantedDaemonOf(arguments); wanted != "none")
    operations::loadDaemons(steps, source, wanted, namespaces, found);
  if (source.client != nullptr) steps.then([&] { requireWanted(found, arguments); });
}

operations::SettingsInForce settingsInForce(const Arguments& arguments, const operations::Source& source,
                                            const Namespaces& namespaces) {
  Installations found;
  const auto lookIn = [&](const operations::Source& place) {
    kube::runToEnd(place.client,
                   [&](kube::Pipeline& steps) { loadDaemons(steps, arguments, place, namespaces, found); });
  };
  lookIn(source);
  const auto choice = text::lower(arguments.text("daemon"));
  if (found.daemons.empty() && source.client == nullptr && !choice.empty() && choice != "none") {
    Cluster cluster(arguments);
    lookIn({.client = &cluster.client});
  }
  return settingsInForce(found, arguments, source, namespaces);
}

operations::SettingsInForce settingsInForce(const Installations& found, const Arguments& arguments,
                                            const operations::Source& source, const Namespaces& namespaces) {
  operations::SettingsInForce result{.state = stateOf(found), .dryRun = true};
  std::vector<std::string> sources;
  for (const auto& daemon : found.daemons) {
    auto adopted = adoptOrWarn(daemon, arguments, found.fromFiles, result.unusable);
    if (!adopted) continue;
    const auto covers = [&](const std::string& ns) {
      return adopted->settings.config().filters.scopeOf(ns) != policy::Scope::Outside;
    };
    // Where every daemon is known, one of them has to say that the namespace is outside its scope.
    const bool lastResort =
        sources.empty() && &daemon == &found.daemons.back() && daemon.podSpec && result.unusable.empty();
    if (!namespaces.empty() && !lastResort && std::ranges::none_of(namespaces, covers)) continue;
    // The warnings of a failed read say what the daemon would do without the right.
    auto& mirror = adopted->settings.options.mirror;
    mirror.quiet = mirror.fewerRights = !found.complete;
    result.daemons.push_back(std::move(adopted->settings));
    result.seesDeployments = daemon.podSpec.has_value();
    result.lacksReadyPods = result.seesDeployments && !found.anyReady && !found.fromFiles;
    result.dryRun = result.dryRun && adopted->dryRun;
    if (std::ranges::count(sources, adopted->origin) == 0) sources.push_back(adopted->origin);
  }

  auto own = arguments;
  std::erase_if(own.flags, [](const auto& flag) { return !isSetting(flag.first) && flag.first != "at"; });
  const bool fromDaemon = !result.daemons.empty();
  if (!fromDaemon) {
    own.incomplete = !found.complete || !result.unusable.empty();
    result.state = own.incomplete ? survey::DaemonState::Unknown : survey::DaemonState::Absent;
    result.dryRun = false;
    auto& mirror = result.daemons.emplace_back(withoutDaemon(settingsOf(own), source)).options.mirror;
    mirror.quiet = mirror.fewerRights = own.incomplete;
    std::string why =
        found.complete ? " (no daemon was found)" : " (no daemon was found in the namespaces that you may read)";
    if (!result.unusable.empty()) why = " (the daemon's settings cannot be used)";
    sources.push_back("the defaults" + (wantedDaemonOf(arguments) == "none" ? "" : why));
  }
  for (const auto& [flag, given] : own.flags) {
    if (flag != "at" && (!fromDaemon || given.wasTyped())) sources.push_back(given.origin);
  }
  result.origin = text::join(sources, ", ");
  if (result.state == survey::DaemonState::Stopped) result.origin += "; the daemon is scaled to zero";
  return result;
}

}  // namespace downscaler::cli
