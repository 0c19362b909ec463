#pragma once

#include <array>
#include <map>
#include <vector>

#include "downscaler/controller/ledger.hpp"
#include "downscaler/net/loop.hpp"
#include "downscaler/plan/view.hpp"

namespace downscaler::controller {

/// What one unit adds to its namespace's figures each second.
struct ResourceRate {
  /// Resources, in less room, since every unit has two.
  struct Amount {
    float cores = 0;
    float bytes = 0;
    Boxed<workload::Resources::Others> others;

    bool operator==(const Amount&) const = default;
  };

  Amount part;
  Amount baseline;
  plan::AwakeReason awakeReason = plan::AwakeReason::None;  ///< With none, the part is asleep, and so a saving.

  static ResourceRate of(const workload::Unit& unit, const plan::Intent& intent, const plan::Observation& seen);
  bool operator==(const ResourceRate&) const = default;
};

/// Adds up the savings of each namespace, with their times, for as long as those are not known to be in the ledger.
/// Keeping the times lets any instance go on from wherever another has stopped.
class Meter {
 public:
  Meter(const net::Loop& loop, const workload::Inventory& inventory) : loop_(loop), inventory_(inventory) {}

  /// The meter's own time, which does not step with the wall clock.
  [[nodiscard]] Instant now() const;
  /// Takes the wall clock's time if that has been off by the same since the last call. This drops the history.
  void followWallClock();

  void change(const Symbol& ns, const ResourceRate& from, const ResourceRate& to);
  using Nodes = Capacity::Nodes;
  /// Unset while they cannot be seen.
  void setNodes(std::optional<Nodes> nodes);
  [[nodiscard]] bool watchesNodes() const { return !nodes_.empty(); }
  /// Whether we can see any of the cluster.
  void setConnected(bool connected);

  /// Until this is called it keeps no history.
  void begin() { since_ = now(); }
  /// Nothing before it is known.
  [[nodiscard]] Instant since() const { return since_; }
  [[nodiscard]] bool isEmpty() const { return accounts_.empty(); }
  /// Beside the baselines, which there always are.
  [[nodiscard]] bool hasAnythingBefore(Instant time) const;
  /// Each adds what lies between the two times, and returns whether that was anything.
  bool addTo(Capacity& capacity, Instant from, Instant until) const;
  bool addTo(Ledger& ledger, Instant from, Instant until) const;
  [[nodiscard]] Seconds connectedBetween(Instant from, Instant until) const;
  void forgetBefore(Instant time);

  /// For the metrics: what was saved since `restartTotals`.
  [[nodiscard]] std::map<Symbol, workload::Resources> totals() const;
  void restartTotals();
  /// The namespace is gone. What the ledger has yet to get stays.
  void forgetTotal(const Symbol& ns);

 private:
  /// In whole numbers, so that what is added and taken away again leaves nothing.
  struct Step {
    Instant at;
    std::array<workload::Resources, 3> parts;  // By AwakeReason. All but bytes are in millionths.
    workload::Resources baseline;

    [[nodiscard]] Usage over(Seconds length) const;
    [[nodiscard]] bool isZero() const { return parts == decltype(parts){}; }
  };
  struct Account {
    Tags labels;
    std::vector<Step> steps;
    workload::Resources metricsTotal;
    Instant metricsTotalUntil;
    bool gone = false;

    void addUpTo(Instant time);
  };
  struct Outage {
    Instant start;
    Instant end = endOfTime;
  };

  [[nodiscard]] net::Duration wallClockOffset() const {
    return loop_.wallTime().time_since_epoch() - loop_.now().time_since_epoch();
  }

  const net::Loop& loop_;
  const workload::Inventory& inventory_;
  net::Duration offset_ = wallClockOffset();
  net::Duration lastSeenOffset_ = offset_;
  std::map<Symbol, Account> accounts_;
  std::map<Instant, std::optional<Nodes>> nodes_;  // From each time on.
  std::vector<Outage> outages_;
  Instant since_ = endOfTime;
};

}  // namespace downscaler::controller
