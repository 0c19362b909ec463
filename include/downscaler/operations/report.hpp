#pragma once

#include "downscaler/operations/ledgers.hpp"
#include "downscaler/operations/report_table.hpp"

namespace downscaler::operations {

/// What sleeping saves in the coming week, or has saved in a month.
struct Report {
  Prices prices;
  std::string groupBy;
  std::string part;                 ///< Like `namespace shop`; empty if it covers the whole cluster.
  std::vector<std::string> whatIf;  ///< The flags that were typed over the daemon's own.
  ReportTable table;
  std::optional<Survey> week;
  std::optional<controller::Ledger> ledger;  ///< Of a month, or the sum of several.
  LedgerSet ledgers;                         ///< Those, and for the page the ones before them.

  /// What finance asks first, as sentences.
  [[nodiscard]] std::vector<std::string> headlines() const;
  /// The week's, by name. `awake` chooses those that could even if nothing slept, or else the rest.
  [[nodiscard]] std::vector<std::string> emptiableNodes(bool awake) const;
  /// The largest of the week's workloads that never sleep.
  [[nodiscard]] std::span<const Survey::SleeplessWorkload> largestSleepless() const;
};

inline constexpr std::size_t mostSleepless = 10;

std::string describePart(const Selection& selection);

/// Like `2027-01`, or `2027-01..2027-03`.
std::string formatPeriod(const controller::Ledger& ledger);
/// What became of the nodes, as sentences. It says nothing of a part of the cluster.
std::vector<std::string> describeRemoval(const controller::Ledger& ledger, const Prices& prices);
/// Empty if a daemon has watched all of the month.
std::string describeGaps(const controller::Ledger& ledger);

/// Null if none are given.
json::Node toJson(const Prices& prices);
/// The months for a page, all with the same columns.
json::PackedArray toTables(const LedgerSet& ledgers, const Prices& prices, bool isWholeCluster);
json::Node toJson(const Survey::SleeplessWorkload& workload);
json::Node toJson(const Report& report);

}  // namespace downscaler::operations
