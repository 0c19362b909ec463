#pragma once

#include "downscaler/operations/ledgers.hpp"
#include "downscaler/portal/portal.hpp"
#include "errands.hpp"
#include "watched.hpp"

namespace downscaler::portal {

/// Keeps up with the cluster's workloads, the daemons' settings and the ledger, and knows when it does not.
class ClusterWatcher {
 public:
  /// `onChange` gets a namespace, or an empty name for all.
  ClusterWatcher(kube::Client& client, const Options& options, Errands& errands,
                 std::function<void(const Symbol&)> onChange);

  /// An errand. Throws if the cluster or the settings cannot be read.
  void start();

  /// Null until it has started. An errand may replace it.
  [[nodiscard]] const operations::Lookup* lookup() const { return lookup_.get(); }
  /// One that has read nothing yet, for a request.
  [[nodiscard]] operations::Lookup lookupFor(const Symbol& ns) const;
  [[nodiscard]] const operations::LedgerSet& ledgers() const { return ledgers_; }
  /// Whether what it shows may be out of date.
  [[nodiscard]] bool lost() const;
  /// The members `daemon`, `pausedUntil`, `settingsKnown` and `settingsError`.
  [[nodiscard]] json::Node condition() const;

 private:
  /// Runs an errand soon, however often it is asked for meanwhile.
  class Chore {
   public:
    Chore(net::Loop& loop, Errands& errands, net::Task task)
        : timer_(loop), errands_(errands), task_(std::move(task)) {}
    void doIn(net::Millis delay);

   private:
    net::Timer timer_;
    Errands& errands_;
    net::Task task_;
    bool queued_ = false;
  };

  void readSettings();
  void readSettingsAgain();
  void readLedgers();
  void watchDaemons();
  void ping();

  kube::Client& client_;
  const Options& options_;
  std::function<void(const Symbol&)> onChange_;
  operations::Installations found_;
  operations::Installations inUse_;  // The last that could be parsed.
  std::string settingsError_;
  bool everComplete_ = false;
  std::unique_ptr<operations::Lookup> lookup_;
  operations::LedgerSet ledgers_;
  Chore settingsChore_;
  Chore ledgersChore_;
  std::map<std::string, Watched<std::string>> versions_;
  net::Handle ping_;
  unsigned silentPings_ = 0;
  bool cutOff_ = false;
};

}  // namespace downscaler::portal
