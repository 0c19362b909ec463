#pragma once

#include <list>

#include "downscaler/workload/selector.hpp"
#include "installed.hpp"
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

/// What a command for people looks at, chosen as kubectl would, and under the installed daemons' settings.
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
  [[nodiscard]] const std::set<std::string, std::less<>>& namespaces() const { return namespaces_; }
  /// Where the settings came from.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] const Installations& installations() const { return installations_; }
  [[nodiscard]] bool incomplete() const;
  /// One of the two is null.
  [[nodiscard]] kube::Client* client() const { return manifests_ == nullptr ? &cluster_->client : nullptr; }
  [[nodiscard]] const Manifests* manifests() const { return manifests_.get(); }

 private:
  struct Daemon {
    Daemon(const Arguments& arguments, const FileReader& reader)
        : settings(arguments, plan::Goal::FollowSchedules, reader) {}
    Settings settings;
    std::unique_ptr<Snapshot> snapshot;
  };
  void adoptSettings(const Arguments& arguments);
  [[nodiscard]] bool isChosen(const workload::Unit& unit) const;

  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<Manifests> manifests_;
  std::vector<Target> targets_;
  workload::Selector selector_;
  std::set<std::string, std::less<>> namespaces_;
  Installations installations_;
  std::list<Daemon> daemons_;
  std::string origin_;
};

}  // namespace downscaler::cli
