#include "own_deployment.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"
#include "downscaler/support/notice.hpp"
#include "downscaler/workload/decode.hpp"

namespace downscaler::controller {

OwnDeployment::OwnDeployment(kube::Client& client, std::string ns, const std::string& pod, net::Task onAnswer)
    : client_(client), ns_(std::move(ns)), onAnswer_(std::move(onAnswer)) {
  if (!pod.empty()) read({.plural = "pods"}, pod);
}

void OwnDeployment::read(const kube::Resource& resource, const std::string& name) {
  step_ = client_.send({.path = resource.path(ns_, name)}, [this, resource, name](const kube::Response& response) {
    const auto metadata = client_.bodyOf(response)["metadata"];
    if (!metadata.exists() && response.status != net::status::notFound && !kube::isFinal(response, ++failures_)) {
      step_ = client_.loop().after(Seconds(1), [this, resource, name] { read(resource, name); });
      return;
    }
    if (response.status == net::status::forbidden) {
      log::info(
          fmt::format("missing permission to get {} in namespace {}, so the published settings name no Deployment",
                      resource.plural, ns_),
          {{"code", nameOf(Code::MissingPermission)}});
    }

    const auto owner = workload::ownerOf(metadata);
    if (resource.plural == "pods" && owner["kind"].text() == "ReplicaSet")
      return read({.group = "apps", .plural = "replicasets"}, owner["name"].str());
    if (owner["kind"].text() == "Deployment")
      found_ = {owner["name"].str(), owner["uid"].str(),
                metadata["annotations"]["deployment.kubernetes.io/revision"].str()};
    answer();
  });
}

void OwnDeployment::answer() {
  step_.reset();
  onAnswer_();
}

}  // namespace downscaler::controller
