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

kube::Request patchOf(const std::string& path, const json::Node& patch) {
  return {.method = "PATCH", .path = path, .contentType = "application/merge-patch+json", .body = patch.dump()};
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
  return patchOf(path, patch);
}

/// Leaves only the copies of sizes whose objects the pass has not seen, and adds their types. Unset if there are none.
std::optional<json::Node> keepUnseenSizes(json::View configMap, std::string_view writer,
                                          const controller::PassResult& pass, std::set<std::string>& types) {
  auto patch = json::Node::object();
  bool keepsAny = false;
  configMap["data"].forEachMember([&](std::string_view key, json::View /*value*/) {
    const auto daemon = controller::daemonIn(key, controller::StatusPart::Sizes);
    if (!isOf(daemon, writer)) return;
    auto copies = controller::sizesIn(configMap, daemon);
    std::erase_if(copies, [&](const plan::SizeCopy& copy) { return pass.listedTypes.contains(copy.type); });
    for (const auto& copy : copies) types.insert(copy.type.str());
    keepsAny = keepsAny || !copies.empty();
    patch.setAt({"data", std::string(key)}, controller::encodeSizes(copies, controller::mostStatusBytes));
  });
  return keepsAny ? std::optional(patch) : std::nullopt;
}

/// By the name of their ConfigMap.
using Removals = std::map<std::string, kube::Request>;

void send(kube::Pipeline& steps, const Removals& removals, bool& failed) {
  for (const auto& [name, removal] : removals) {
    steps.fetch(removal, [&failed, configMap = name](const kube::Response& response) {
      if (response.ok() || response.status == net::status::notFound) return;
      // A team may restore its workloads with no right to delete it.
      failed = failed || response.status != net::status::forbidden;
      log::warning(fmt::format("cannot remove the status from ConfigMap {}: {}", configMap, response.describe()));
    });
  }
}

}  // namespace

void removeStatuses(kube::Pipeline& steps, const Settings& settings, const std::list<Settings>& daemons,
                    const std::string& writer, const controller::PassResult& pass, StatusRemoval& result) {
  const auto& filters = settings.config().filters;
  auto& failed = result.failed;
  auto& removals = steps.keep<Removals>();
  const auto remove = [&](json::View configMap, const std::string& ns, std::string_view name) {
    if (pass.stranded.contains(Symbol(name == controller::statusName ? ns : ""))) return;
    const auto path = controller::statusCollection().resource.path(ns, name);
    if (const auto patch = keepUnseenSizes(configMap, writer, pass, result.unseenTypes)) {
      if (!settings.options.dryRun) removals.insert_or_assign(fmt::format("{}/{}", ns, name), patchOf(path, *patch));
    } else if (auto removal = removalOf(configMap, path, writer)) {
      removals.insert_or_assign(fmt::format("{}/{}", ns, name), std::move(*removal));
    }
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
    send(steps, removals, failed);
  });
}

}  // namespace downscaler::operations
