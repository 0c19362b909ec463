#include "downscaler/operations/names.hpp"

#include <fmt/core.h>

#include "downscaler/controller/mirror.hpp"

namespace downscaler::operations {
namespace {

void tryToLocate(kube::Pipeline& steps, const workload::Kind& kind, kube::Resource& resource, unsigned tries) {
  auto& discovery = steps.keep<kube::Discovery>(steps.client());
  auto& found = steps.keep<kube::Discovered>();
  steps.await([&](const net::Task& resume) {
    return discovery.find({.group = kind.group, .plural = kind.plural},
                          [&found, resume](const kube::Discovered& result) {
                            found = result;
                            resume();
                          });
  });
  steps.then([&, tries] {
    if (found.resource) {
      resource = *found.resource;
      return;
    }
    if (!found.failure) throw std::runtime_error("the cluster has no " + kind.resource());
    if (kube::isFinal(*found.failure, tries)) throw controller::unreachable(steps.client(), *found.failure);
    steps.pause(steps.client().loop().backoff(tries, net::Millis(200), Seconds(2)));
    tryToLocate(steps, kind, resource, tries + 1);
  });
}

void askForOwnName(kube::Pipeline& steps, std::string_view version, std::string& name) {
  const kube::Request review{.method = "POST",
                             .path = fmt::format("/apis/authentication.k8s.io/{}/selfsubjectreviews", version),
                             .body = "{}"};
  steps.fetch(review, [&, version](const kube::Response& response) {
    if (response.status == net::status::notFound && version == "v1") return askForOwnName(steps, "v1beta1", name);
    name = steps.client().bodyOf(response)["status"]["userInfo"]["username"].text();
  });
}

}  // namespace

void locate(kube::Pipeline& steps, const workload::Kind& kind, kube::Resource& resource) {
  if (kind.strategy != workload::Strategy::ReadOnly) return tryToLocate(steps, kind, resource, 1);
  resource = {.plural = kind.plural, .kind = kind.name, .namespaced = kind.role != workload::Role::Namespace};
}

void loadNames(kube::Pipeline& steps, const workload::Kind& kind, const std::string& ns,
               const std::string& labelSelector, std::set<std::string>& names) {
  auto& collection = steps.keep<kube::Collection>(
      kube::Collection{.ns = ns, .labelSelector = labelSelector, .metadataOnly = true, .pageSize = 500});
  auto& failure = steps.keep<std::string>();
  locate(steps, kind, collection.resource);
  steps.then([&] {
    steps.list({{collection, [&](json::View object) { names.insert(object["metadata"]["name"].str()); },
                 [&](const kube::Response& response) { failure = response.describe(); }}});
  });
  steps.then([&] {
    if (!failure.empty()) throw std::runtime_error(fmt::format("cannot list {}: {}", kind.resource(), failure));
  });
}

void loadOwnName(kube::Pipeline& steps, std::string& name) { askForOwnName(steps, "v1", name); }

}  // namespace downscaler::operations
