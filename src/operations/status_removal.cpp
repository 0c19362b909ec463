#include <fmt/core.h>

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/controller/published_status.hpp"
#include "downscaler/operations/restore.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

/// With no `writer`, every daemon is.
bool isOf(std::string_view daemon, std::string_view writer) {
  return !daemon.empty() && (writer.empty() || daemon.substr(0, daemon.find('.')) == writer);
}

/// Deletes the ConfigMap, unless it has the settings or keys of other daemons than that in `writer`. Unset if it has no
/// keys to remove.
std::optional<kube::Request> removalOf(json::View configMap, const std::string& path, std::string_view writer) {
  auto patch = json::Node::object();
  std::size_t keys = 0;
  std::size_t removed = 0;
  for (const auto part : controller::statusParts) {
    configMap["data"].forEachMember([&](std::string_view key, json::View /*value*/) {
      const auto daemon = controller::daemonIn(key, part);
      if (daemon.empty()) return;
      ++keys;
      if (!isOf(daemon, writer)) return;
      ++removed;
      patch.setAt({"data", std::string(key)}, {});
    });
  }
  if (removed == keys && configMap["metadata"]["name"].text() == controller::statusName)
    return kube::Request{.method = "DELETE", .path = path};
  if (removed == 0) return std::nullopt;
  return kube::Request{
      .method = "PATCH", .path = path, .contentType = "application/merge-patch+json", .body = patch.dump()};
}

/// Those of its copies of sizes that are for no kind that we know.
std::set<std::string> unknownTypesIn(json::View configMap, const workload::Kinds& kinds, std::string_view writer) {
  std::set<std::string> types;
  configMap["data"].forEachMember([&](std::string_view key, json::View /*value*/) {
    const auto daemon = controller::daemonIn(key, controller::StatusPart::Sizes);
    if (!isOf(daemon, writer)) return;
    for (const auto& copy : controller::sizesIn(configMap, daemon)) {
      if (!copy.orphaned && kinds.find(copy.type) == nullptr) types.insert(copy.type.str());
    }
  });
  return types;
}

}  // namespace

void removeStatuses(kube::Pipeline& steps, const Settings& settings, const std::list<Settings>& daemons,
                    const std::string& writer, bool& failed, std::set<std::string>& unknownTypes) {
  const auto& filters = settings.config().filters;
  auto& removals = steps.keep<std::map<std::string, kube::Request>>();
  const auto remove = [&](json::View configMap, const std::string& ns, std::string_view name) {
    if (auto types = unknownTypesIn(configMap, settings.kinds, writer); !types.empty())
      return unknownTypes.merge(types);
    if (auto removal = removalOf(configMap, controller::statusCollection().resource.path(ns, name), writer))
      removals.insert_or_assign(fmt::format("{}/{}", ns, name), std::move(*removal));
  };
  const auto consider = [&, remove](json::View configMap) {
    const auto ns = configMap["metadata"]["namespace"].str();
    const auto keepsIt = [&](const Settings& daemon) {
      return daemon.config().filters.scopeOf(ns) != policy::Scope::Outside;
    };
    if (keepsIt(settings) && std::ranges::none_of(daemons, keepsIt)) remove(configMap, ns, controller::statusName);
  };
  const auto onGiveUp = [&failed](const kube::Response& response) {
    // Whoever has no right to them cannot have kept any.
    if (response.status == net::status::forbidden) return;
    log::error("cannot list the daemon's statuses: " + response.describe());
    failed = true;
  };
  std::vector<kube::Listing> listings;
  for (const auto& ns : filters.namespaces.empty() ? Namespaces{""} : filters.namespaces) {
    listings.push_back({controller::statusCollection(), consider, onGiveUp});
    listings.back().collection.ns = ns;
  }
  steps.list(std::move(listings));
  // That of the cluster-scoped objects.
  if (const auto& ns = settings.options.mirror.controlNamespace;
      !ns.empty() && filters.namespaces.empty() && daemons.empty()) {
    const auto path = controller::statusCollection().resource.path(ns, controller::settingsName);
    steps.fetch({.path = path}, [&, remove](const kube::Response& response) {
      remove(steps.client().bodyOf(response), ns, controller::settingsName);
    });
  }
  steps.then([&] {
    if (settings.options.dryRun && !removals.empty())
      return log::info("dry run: would remove the daemon's status from " + text::counted(removals.size(), "ConfigMap"));
    for (const auto& [name, removal] : removals) {
      steps.fetch(removal, [&failed, configMap = name](const kube::Response& response) {
        if (response.ok() || response.status == net::status::notFound) return;
        // A team may restore its workloads with no right to delete it.
        failed = failed || response.status != net::status::forbidden;
        log::warning(fmt::format("cannot remove the status from ConfigMap {}: {}", configMap, response.describe()));
      });
    }
  });
}

}  // namespace downscaler::operations
