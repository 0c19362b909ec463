#include "input/published.hpp"

#include <fmt/core.h>

#include <set>

#include "commands/commands.hpp"
#include "downscaler/operations/installed.hpp"
#include "input/settings.hpp"

namespace downscaler::cli {
namespace {

bool isPublished(const Flag& flag) {
  // These may hold a URL, a header or a credential.
  if (flag.name.starts_with("prometheus") || flag.name == "activity-query") return false;
  constexpr std::array<std::string_view, 5> others{"wake-rate", "ready-timeout", "activator-target-ref", "health-port",
                                                   "metrics-port"};
  return (flag.group & (group::policy | group::scope)) != 0 || std::ranges::count(others, flag.name) > 0;
}

}  // namespace

std::string scopeOf(const Arguments& arguments) {
  std::vector<std::string> parts;
  const auto namespaces =
      arguments.isOn("all-namespaces") ? std::nullopt : arguments.read("namespace", parseNamespaces);
  if (namespaces && !namespaces->empty()) parts.push_back("--namespace=" + text::join(*namespaces, ","));
  for (const auto* flag : {"exclude-namespaces", "exclude-deployments", "matching-labels"}) {
    if (arguments.find(flag) == nullptr) continue;
    const auto list = arguments.text(flag);
    const auto items = text::items(list);
    const std::set<std::string> sorted(items.begin(), items.end());
    parts.push_back(fmt::format("--{}={}", flag, text::join(sorted, ",")));
  }
  return parts.empty() ? "--all-namespaces" : text::join(parts, " ");
}

controller::PublishedSettings publishedSettingsOf(const Arguments& arguments, const operations::Settings& settings) {
  controller::PublishedSettings published{.scope = scopeOf(arguments),
                                          .version = DOWNSCALER_VERSION,
                                          .hasActivator = settings.hasActivator(),
                                          .hasActivityQuery = settings.config().hasActivityQuery,
                                          .files = settings.files,
                                          .rejected = settings.rejected};
  for (const auto& flag : allFlags()) {
    const auto* given = isPublished(flag) ? arguments.find(flag.name) : nullptr;
    if (given != nullptr) published.flags.push_back({std::string(flag.name), given->values, given->origin});
  }
  return published;
}

controller::StatusOptions statusOptionsOf(const Arguments& arguments, const operations::Settings& settings) {
  controller::StatusOptions status{
      .daemon = settings.options.mirror.controlNamespace,
      .includeResources = arguments.text("include-resources"),
      .kindsFile = settings.files.kinds ? controller::withoutComments(*settings.files.kinds) : ""};
  if (text::items(status.includeResources).empty()) status.includeResources = "deployments";
  // The name has to outlast a restart and a change of the flags, and yet differ between instances in one namespace.
  if (std::string_view pod = settings.options.ownPod; !pod.empty()) {
    constexpr std::size_t neverCutByKubernetes = 46;
    for (int suffix = 0; suffix < 2; ++suffix) pod = pod.substr(0, pod.rfind('-'));
    status.daemon += fmt::format(".{}", pod.substr(0, neverCutByKubernetes));
  } else {
    text::Fingerprint print;
    print.add(status.includeResources);
    print.add(arguments.text("matching-labels"));
    print.add(arguments.text("exclude-deployments"));
    status.daemon += fmt::format(".{:08x}", static_cast<std::uint32_t>(print.value()));
  }
  return status;
}

Arguments argumentsOf(const controller::PublishedSettings& entry) {
  Arguments arguments{.command = &allCommands().front(), .published = &entry};
  for (const auto& given : entry.flags) {
    // Two flags may share a name, as the daemon's `--namespace` does with the commands'.
    const auto isIt = [&given](const Flag& flag) { return flag.name == given.name && isPublished(flag); };
    if (std::ranges::any_of(allFlags(), isIt) && !given.values.empty())
      arguments.flags[given.name] = {given.values, given.origin};
  }
  return arguments;
}

}  // namespace downscaler::cli
