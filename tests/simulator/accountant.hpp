#pragma once

#include "simulation.hpp"

namespace downscaler::simulator {

/// The judge's own sum of the pods that were missing, from etcd and a steady clock. It counts the workloads that it has
/// metered.
class Accountant {
 public:
  explicit Accountant(Simulation& simulation);

  /// Each of the workload's pods requests one core.
  static void meter(Simulation& simulation, const Id& workload);
  /// What its owners mean it to have by day. Without this, the workload must keep its saved count on itself.
  void expect(const Id& workload, std::int64_t pods);

  [[nodiscard]] double coreSeconds();
  [[nodiscard]] double coreSecondsOf(const Id& workload);
  /// What the ledgers say, in all or for one month, like `2027-01`.
  [[nodiscard]] double booked(std::string_view month = "") const;
  /// Call when etcd has been restored, of which no observer is told.
  void recount();

 private:
  struct Account {
    std::optional<std::int64_t> expected;
    std::int64_t missing = 0;
    double coreSeconds = 0;
    net::TimePoint countedUntil;
  };

  void note(const Stored& stored, bool deleted);

  Simulation& simulation_;
  std::map<Id, Account> accounts_;
};

}  // namespace downscaler::simulator
