#pragma once

#include <array>

#include "downscaler/controller/ledger.hpp"
#include "downscaler/plan/decision.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::controller {

/// What one unit adds to its namespace's figures each second.
struct UsageRate {
  float cores = 0;
  float bytes = 0;
  plan::AwakeReason awakeReason = plan::AwakeReason::None;  ///< With none, these are asleep.

  /// Going by what its objects show, and not by what we are about to write.
  static UsageRate of(const workload::Unit& unit, const plan::Decision& decision);
  bool operator==(const UsageRate&) const = default;
};

/// What has been asleep in each namespace, and when, for as long as that is not known to be in the ledger. Keeping the
/// times lets any instance go on from wherever another has stopped.
class Meter {
 public:
  void change(const workload::Record* ns, const Symbol& name, UsageRate from, UsageRate to, Instant now);
  /// Nothing before it is known.
  [[nodiscard]] Instant since() const { return since_; }
  /// Until this is called it keeps no history.
  void begin(Instant now) { since_ = now; }
  [[nodiscard]] bool hasAnythingBefore(Instant time) const;

  /// Adds what lies between the two times. Returns whether that was anything.
  bool addTo(Ledger& ledger, Instant from, Instant until, const workload::Inventory& inventory) const;
  void forgetBefore(Instant time, const workload::Inventory& inventory);
  /// The same, but a quiet time costs no memory, and so still counts as watched.
  void dropSleepBefore(Instant time, const workload::Inventory& inventory) {
    if (hasAnythingBefore(time)) forgetBefore(time, inventory);
  }

  /// For the metrics: what was asleep since `restartTotals`.
  [[nodiscard]] std::map<Symbol, workload::Resources> totals(Instant now) const;
  void restartTotals(Instant now);

 private:
  /// In whole numbers, so that what is added and taken away again leaves nothing.
  struct Step {
    Instant at;
    std::array<std::int64_t, 3> microcores{};  // By AwakeReason.
    std::array<std::int64_t, 3> bytes{};

    [[nodiscard]] Usage over(Seconds length) const;
    [[nodiscard]] bool isZero() const { return over(Seconds(1)) == Usage{}; }
  };
  struct Account {
    Tags labels;
    std::vector<Step> steps;
    workload::Resources total;
    Instant totalUntil;
  };

  std::map<Symbol, Account> accounts_;
  Instant since_ = endOfTime;
};

}  // namespace downscaler::controller
