#pragma once

#include "manifests.hpp"
#include "settings.hpp"

namespace downscaler::cli {

/// The units of a cluster or of some files, read once.
class Snapshot {
 public:
  /// Throws ClusterError.
  Snapshot(kube::Client& client, Settings& settings);
  /// Throws InputError.
  Snapshot(const Manifests& manifests, Settings& settings);

  [[nodiscard]] const workload::Inventory& inventory() const {
    return mirror_ != nullptr ? mirror_->inventory() : fromFiles_;
  }
  [[nodiscard]] workload::Unit unit(const workload::ObjectKey& key) const {
    return mirror_ != nullptr ? mirror_->unit(key) : fromFiles_.unit(key);
  }
  /// By namespace, kind and name.
  void forEachUnit(const std::function<void(const workload::Unit&)>& visit) const;
  [[nodiscard]] bool incomplete() const { return mirror_ != nullptr && mirror_->incomplete(); }

 private:
  std::unique_ptr<controller::Mirror> mirror_;
  workload::Inventory fromFiles_;
};

/// Reads an object of a kind in the table; unset for any other. Throws InputError.
std::optional<workload::Record> recordOf(const Manifest& manifest, const Settings& settings);

/// Teaches the table the names of users' kinds and of autoscalers' targets.
void learnKinds(const Manifests& manifests, workload::Kinds& kinds);

}  // namespace downscaler::cli
