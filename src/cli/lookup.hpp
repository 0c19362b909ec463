#pragma once

#include "adoption.hpp"
#include "downscaler/workload/selector.hpp"
#include "snapshot.hpp"

namespace downscaler::cli {

/// An operand, like `deploy/web`. With no name it is every object of the kind.
struct Target {
  std::string kind;
  std::string name;

  [[nodiscard]] bool isNamespace() const { return kind == "ns" || kind == "namespace" || kind == "namespaces"; }
};

/// A unit, and the settings of the daemon that looks after it.
struct Choice {
  workload::Unit unit;
  const Settings* settings = nullptr;
};

/// What a command for people looks at, chosen as kubectl would.
class Lookup {
 public:
  /// What a cluster's view is with neither `-n` nor `-A`.
  enum class Breadth : std::uint8_t { OwnNamespace, Everything };

  /// Throws UsageError, InputError or ClusterError.
  Lookup(const Arguments& arguments, Breadth breadth);

  /// Reads the chosen units afresh; they last until the next call. `adjust` may change what is read.
  std::vector<Choice> read(const std::function<void(Settings&)>& adjust = nullptr);
  /// Throws std::runtime_error if a target that has a name was not among them.
  void requireTargets(const std::vector<Choice>& choices) const;
  /// Throws UsageError.
  const workload::Kind& kindOf(const Target& target);

  [[nodiscard]] const std::vector<Target>& targets() const { return targets_; }
  /// Empty for all.
  [[nodiscard]] const Namespaces& namespaces() const { return namespaces_; }
  /// Where the settings came from.
  [[nodiscard]] const std::string& origin() const { return adoption_.origin; }
  [[nodiscard]] const Installations& installations() const { return adoption_.installations; }
  [[nodiscard]] bool incomplete() const;
  /// One of the two is null.
  [[nodiscard]] kube::Client* client() const { return cluster_ != nullptr ? &cluster_->client : nullptr; }
  [[nodiscard]] const Manifests* manifests() const { return manifests_.get(); }

 private:
  [[nodiscard]] Namespaces namespacesOf(const Arguments& arguments, Breadth breadth) const;
  [[nodiscard]] bool isChosen(const workload::Unit& unit) const;

  std::vector<Target> targets_;
  workload::Selector selector_;
  std::unique_ptr<Manifests> manifests_;
  std::unique_ptr<Cluster> cluster_;
  Namespaces namespaces_;
  Adoption adoption_;
  std::list<Snapshot> snapshots_;  // One for each daemon.
};

}  // namespace downscaler::cli
