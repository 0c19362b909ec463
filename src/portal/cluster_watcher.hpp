#pragma once

#include "downscaler/kube/store.hpp"
#include "downscaler/operations/ledgers.hpp"
#include "downscaler/operations/statuses.hpp"
#include "downscaler/portal/portal.hpp"

namespace downscaler::portal {

/// For what the portal can do without, if it may not read it.
inline constexpr kube::Reflector::Options optionalWatch{.longestWaitWhenForbidden = std::chrono::minutes(10)};

/// Keeps up with the cluster's workloads, the daemons' statuses and settings, and the ledger, and knows when it does
/// not.
class ClusterWatcher {
 public:
  /// `onChange` gets a namespace, or an empty name for all.
  ClusterWatcher(kube::Client& client, const Options& options, std::function<void(const Symbol&)> onChange);

  /// Set if the cluster or the settings could not be read the first time.
  [[nodiscard]] std::exception_ptr failureAtStart() const { return failureAtStart_; }
  /// Null until all has been read once. It is replaced when the settings change.
  [[nodiscard]] const operations::Lookup* lookup() const { return lookup_.get(); }
  /// One that has read nothing yet, for a request.
  [[nodiscard]] operations::Lookup lookupFor(const Symbol& ns) const;
  /// Whether a daemon may be expected to answer a request.
  [[nodiscard]] bool mayHaveADaemon() const;
  [[nodiscard]] const operations::LedgerSet& ledgers() const { return ledgers_; }
  /// Whether what it shows may be out of date.
  [[nodiscard]] bool lost() const;
  /// The members `daemon`, `pausedUntil`, `dryRun`, `settingsKnown` and `settingsError`.
  [[nodiscard]] json::Node condition() const;

 private:
  /// Loads something soon, and only once however often that is asked for meanwhile.
  class Reloading {
   public:
    Reloading(kube::Client& client, std::function<void(kube::Pipeline&)> addSteps,
              std::function<void(std::exception_ptr)> onFailure)
        : client_(client), addSteps_(std::move(addSteps)), onFailure_(std::move(onFailure)), timer_(client.loop()) {}
    void startIn(net::Millis delay);

   private:
    void start();

    kube::Client& client_;
    std::function<void(kube::Pipeline&)> addSteps_;
    std::function<void(std::exception_ptr)> onFailure_;
    net::Timer timer_;
    std::optional<kube::Pipeline> steps_;
  };

  void loadSettings(kube::Pipeline& steps);
  /// Unset if they are those in use, or broken.
  std::optional<operations::SettingsInForce> newSettings();
  void loadCluster(kube::Pipeline& steps, operations::SettingsInForce settings);
  void loadLedgers(kube::Pipeline& steps, const operations::Lookup& lookup);
  void failed(const std::exception_ptr& failure);
  void watchDaemons();
  void ping();

  kube::Client& client_;
  const Options& options_;
  std::function<void(const Symbol&)> onChange_;
  operations::Installations found_;
  operations::Installations inUse_;  // The last that could be parsed.
  std::string settingsError_;
  bool everComplete_ = false;
  std::unique_ptr<operations::Statuses> statuses_;
  std::unique_ptr<operations::Lookup> lookup_;
  operations::LedgerSet ledgers_;
  std::exception_ptr failureAtStart_;
  Reloading settingsReloading_;
  Reloading ledgersReloading_;
  std::map<std::string, kube::Store<std::string>> versions_;
  net::Handle ping_;
  unsigned silentPings_ = 0;
  bool cutOff_ = false;
};

}  // namespace downscaler::portal
