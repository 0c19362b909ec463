#include "downscaler/operations/slices.hpp"

#include <fmt/core.h>

#include "downscaler/controller/sleep_hook.hpp"
#include "downscaler/kube/reflector.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

namespace slices = controller::slices;
using workload::ObjectKey;

struct ActivatorSlice {
  std::string service;
  std::string instance;
  std::string address;
};

struct Found {
  void addSlice(json::View object) {
    const auto metadata = object["metadata"];
    if (metadata["labels"][slices::managerLabel].text() != workload::ownManager) return;
    auto& slice = all[{Symbol(metadata["namespace"].text()), Symbol("EndpointSlice"), metadata["name"].str()}];
    slice = {metadata["labels"][slices::serviceLabel].str(), metadata["labels"][slices::instanceLabel].str()};
    for (const auto endpoint : object["endpoints"].items()) {
      for (const auto address : endpoint["addresses"].items()) slice.address = address.text();
    }
  }

  void addPod(json::View pod) {
    if (pod["status"]["phase"].text() == "Running")
      running.emplace(pod["metadata"]["namespace"].text(), pod["status"]["podIP"].text());
  }

  void list(kube::Client& client, kube::Collection collection, const Namespaces& namespaces,
            void (Found::*add)(json::View)) {
    std::vector<kube::Listing> listings;
    for (const auto& ns : namespaces) {
      collection.ns = ns;
      listings.push_back({collection, [this, add](json::View object) { (this->*add)(object); },
                          [this](const kube::Response& response) { failure = response; }});
    }
    kube::listAll(client, listings);
  }

  void listSlices(kube::Client& client, const Namespaces& namespaces) {
    const auto ours = fmt::format("{}={}", slices::managerLabel, workload::ownManager);
    list(client, {.resource = slices::resource(), .labelSelector = ours},
         namespaces.empty() ? Namespaces{""} : namespaces, &Found::addSlice);
  }

  std::map<ObjectKey, ActivatorSlice> all;
  std::set<std::pair<std::string, std::string>> running;  // The namespace and address of each pod.
  std::optional<kube::Response> failure;
};

}  // namespace

void checkSlices(const Lookup& lookup, survey::Diagnosis& diagnosis) {
  const auto& source = lookup.source();
  const auto& namespaces = lookup.selection().namespaces;
  Found found;
  if (source.client != nullptr) {
    found.listSlices(*source.client, namespaces);
    Namespaces instances;
    for (const auto& entry : found.all) instances.insert(entry.second.instance);
    found.list(*source.client, {.resource = {.plural = "pods"}}, instances, &Found::addPod);
  } else {
    source.manifests->forEach([&](const Manifest& manifest) {
      if (manifest.kind == "EndpointSlice") found.addSlice(manifest.object);
      if (manifest.kind == "Pod") found.addPod(manifest.object);
    });
  }

  const auto& settings = lookup.settings();
  const bool hasActivator = std::ranges::any_of(settings.daemons, &Settings::hasActivator);
  if (found.failure && (hasActivator || !found.all.empty()))
    diagnosis.notChecked.insert("stale-slice: " + found.failure->describe());
  if (found.failure) return;
  const bool turnedOff = settings.found() && settings.complete() && !hasActivator;
  for (const auto& [key, slice] : found.all) {
    const bool leadsToAPod = found.running.contains({slice.instance, slice.address});
    if ((leadsToAPod && !turnedOff) || (!namespaces.empty() && !namespaces.contains(key.ns.view()))) continue;
    diagnosis.findings.push_back(
        {plan::Severity::Error, "stale-slice", key,
         fmt::format("it sends a share of Service {}'s traffic to {}, where no pod of namespace {} runs an activator",
                     slice.service, slice.address, slice.instance),
         "start the daemon with its activator, or delete the slice, as `downscaler restore --leave-to=auto` does"});
  }
}

bool deleteSlices(kube::Client& client, const Settings& settings, const std::list<Settings>& daemons) {
  const auto& filters = settings.config().filters;
  Found found;
  found.listSlices(client, filters.namespaces);
  // Whoever never turned the activator on was never given the right.
  bool done = !found.failure || (found.failure->status == net::status::forbidden && !settings.hasActivator());
  if (!done) log::error("cannot list the activator's EndpointSlices: " + found.failure->describe());

  for (const auto& entry : found.all) {
    const auto& key = entry.first;
    const auto keepsIt = [&](const Settings& daemon) {
      return daemon.hasActivator() && daemon.config().filters.scopeOf(key.ns.view()) != policy::Scope::Outside;
    };
    if (filters.scopeOf(key.ns.view()) == policy::Scope::Outside || std::ranges::any_of(daemons, keepsIt)) continue;
    if (settings.options.dryRun) {
      log::info("dry run: would delete " + key.describe());
      continue;
    }
    const auto response = client.fetch({.method = "DELETE", .path = slices::resource().path(key.ns.view(), key.name)});
    const bool gone = response.ok() || response.status == net::status::notFound;
    gone ? log::info("deleted " + key.describe())
         : log::error(fmt::format("cannot delete {}: {}", key.describe(), response.describe()));
    done = done && gone;
  }
  return done;
}

}  // namespace downscaler::operations
