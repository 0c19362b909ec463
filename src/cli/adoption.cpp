#include "adoption.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/log.hpp"

namespace downscaler::cli {
namespace {

bool isSetting(const std::pair<const std::string, Arguments::Given>& flag) {
  return (std::ranges::find(allFlags(), flag.first, &Flag::name)->group & (group::policy | group::daemon)) != 0;
}

bool isTyped(const Arguments::Given& given) { return given.origin.starts_with("--"); }

Installations search(const Arguments& arguments, kube::Client* client, const Manifests* manifests,
                     const Namespaces& namespaces) {
  const auto choice = text::lower(arguments.text("daemon"));
  if (choice == "none") return {};
  const auto wanted = choice == "auto" ? "" : choice;
  auto found = client != nullptr ? findDaemons(*client, wanted, namespaces) : findDaemons(*manifests, wanted);
  if (found.daemons.empty() && client == nullptr && !choice.empty()) {
    Cluster cluster(arguments);
    found = findDaemons(cluster.client, wanted, namespaces);
  }
  if (found.daemons.empty() && !wanted.empty()) {
    throw std::runtime_error(
        fmt::format("--daemon: cannot find Deployment {}; write NAMESPACE/NAME, auto or none", text::quote(wanted)));
  }
  return found;
}

}  // namespace

void Adoption::add(const Installed& daemon, const Arguments& typed) {
  // This machine's variables have no say.
  auto arguments = daemon.arguments;
  for (const auto& flag : typed.flags) {
    if (isSetting(flag) && isTyped(flag.second)) arguments.flags[flag.first] = flag.second;
  }
  const auto reader = [&](std::string_view flag, const std::string& path) -> std::optional<std::string> {
    if (typed.find(flag) != nullptr) return readSettingsFile(path);
    if (const auto found = daemon.files.find(path); found != daemon.files.end()) return found->second;
    log::warning(fmt::format("the daemon's {} is in no ConfigMap that can be read; give a copy with --{}", path, flag));
    return std::nullopt;
  };
  try {
    settings.emplace_back(arguments, plan::Goal::FollowSchedules, reader);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{} (with the settings of Deployment {})", error.what(), daemon.name));
  }
}

Adoption::Adoption(const Arguments& arguments, kube::Client* client, const Manifests* manifests,
                   const Namespaces& namespaces)
    : installations(search(arguments, client, manifests, namespaces)) {
  std::vector<std::string> sources;
  for (const auto& daemon : installations.daemons) {
    add(daemon, arguments);
    const auto covers = [&](const std::string& ns) {
      return settings.back().config().filters.scopeOf(ns) != policy::Scope::Outside;
    };
    const bool lastResort = sources.empty() && &daemon == &installations.daemons.back();
    if (namespaces.empty() || lastResort || std::ranges::any_of(namespaces, covers)) {
      sources.push_back("Deployment " + daemon.name);
    } else {
      settings.pop_back();
    }
  }
  auto own = arguments;
  std::erase_if(own.flags, [](const auto& flag) { return !isSetting(flag); });
  if (settings.empty()) {
    settings.emplace_back(own);
    const auto* why = installations.complete ? " (no daemon was found)" : " (no daemon was found where we may look)";
    sources.push_back(
        fmt::format("the defaults{}", text::equalsIgnoringCase(arguments.text("daemon"), "none") ? "" : why));
  }
  for (const auto& [flag, given] : own.flags) {
    if (installations.daemons.empty() || isTyped(given)) sources.push_back(given.origin);
  }
  origin = text::join(sources, ", ");
}

}  // namespace downscaler::cli
