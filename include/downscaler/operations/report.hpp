#pragma once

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
  std::optional<Period> period;
  LedgerSet ledgers;  ///< Those of the period, and for the page the ones before it.

  /// What finance asks first, as sentences.
  [[nodiscard]] std::vector<std::string> headlines() const;
  /// The week's, by name. `awake` chooses those that could even if nothing slept, or else the rest.
  [[nodiscard]] std::vector<std::string> emptiableNodes(bool awake) const;
  /// The largest of the week's workloads that never sleep.
  [[nodiscard]] std::span<const Survey::SleeplessWorkload> largestSleepless() const;
};

inline constexpr std::size_t mostSleepless = 10;

std::string describePart(const Selection& selection);

/// What became of the whole cluster's nodes, as sentences.
std::vector<std::string> describeRemoval(const Period& period, const Prices& prices);

/// Null if none are given.
json::Node toJson(const Prices& prices);
/// The months for a page, all with the same columns. With no `visible`, they have every namespace.
json::PackedArray toTables(const LedgerSet& ledgers, const Prices& prices, const std::set<Symbol>* visible = nullptr);
json::Node toJson(const Survey::SleeplessWorkload& workload);
json::Node toJson(const Report& report);

}  // namespace downscaler::operations
