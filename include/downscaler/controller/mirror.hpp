#pragma once

#include <memory>
#include <stdexcept>

#include "downscaler/controller/cache.hpp"
#include "downscaler/kube/client.hpp"
#include "downscaler/kube/discovery.hpp"
#include "downscaler/policy/policy.hpp"

namespace downscaler::controller {

/// A command cannot go on, because the API server cannot be reached or refuses it.
class ClusterError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

ClusterError unreachable(const kube::Client& client, const kube::Response& response);

struct MirrorOptions {
  /// False lists everything once; an outage then throws ClusterError out of the loop.
  bool watch = true;
  bool podForceUptime = true;
  bool keepLabels = false;
  bool quiet = false;  ///< No warnings about what cannot be read.
  Seconds namespacePollInterval{30};
  /// The plurals of kinds to read although they are not included.
  std::set<std::string> alsoRead;
  bool alsoReadQuietly = false;
  /// Read only these, whatever the filters let in.
  std::set<std::string, std::less<>> namespaces;
};

/// Keeps the cache equal to the parts of the cluster that decisions depend on, and knows what it could not read.
class Mirror {
 public:
  struct Listener {
    Cache::OnChange onChange = [](const workload::Record*, const workload::Record*) {};
    Cache::OnReadiness onReadiness = [](const workload::Record&) {};
    /// What can be read has changed, so any unit's decision may have.
    std::function<void()> onCoverage = [] {};
  };

  Mirror(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, const MirrorOptions& options,
         Listener listener);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  /// Whether every kind has been read, or is known to be out of reach. Until then, nothing may be decided.
  [[nodiscard]] bool settled() const;
  /// Whether something that was asked for could not be read.
  [[nodiscard]] bool incomplete() const;

  [[nodiscard]] Cache& cache();
  [[nodiscard]] const workload::Inventory& inventory() const;
  [[nodiscard]] workload::Unit unit(const workload::ObjectKey& key) const;
  [[nodiscard]] const kube::Resource& resourceOf(const workload::Kind& kind) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace downscaler::controller
