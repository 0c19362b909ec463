#pragma once

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/kube/client.hpp"
#include "downscaler/kube/discovery.hpp"

namespace downscaler::controller {

/// Finds the Deployment and the revision that a pod belongs to, through its ReplicaSet.
class OwnDeployment {
 public:
  /// With no pod's name it has its answer at once. Otherwise `onAnswer` runs when it has.
  OwnDeployment(kube::Client& client, std::string ns, const std::string& pod, net::Task onAnswer);

  [[nodiscard]] bool answered() const { return step_ == nullptr; }
  /// Unset if there is none, or it cannot be read.
  [[nodiscard]] const std::optional<DeploymentRevision>& found() const { return found_; }

 private:
  void read(const kube::Resource& resource, const std::string& name);
  void answer();

  kube::Client& client_;
  std::string ns_;
  net::Task onAnswer_;
  unsigned failures_ = 0;
  std::optional<DeploymentRevision> found_;
  net::Handle step_;
};

}  // namespace downscaler::controller
