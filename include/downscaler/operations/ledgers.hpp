#pragma once

#include "downscaler/controller/ledger.hpp"
#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// The ledgers of the daemons that a command concerns, narrowed to its selection. Those of one month are joined.
struct LedgerSet {
  std::map<controller::Month, controller::Ledger> months;
  std::set<std::string> sources;      ///< Their namespaces.
  std::vector<std::string> failures;  ///< What could not be read.

  /// One ledger for those months; unset if none of them has any.
  [[nodiscard]] std::optional<controller::Ledger> sumOf(controller::Month first, controller::Month last) const;
  /// Its namespaces become `CLUSTER/NAME`, and get the label `cluster`.
  static LedgerSet ofClusters(const std::map<std::string, LedgerSet>& byCluster);
};

/// Adds the steps that read one month, or all. Where no daemon is installed any more, they look in every namespace.
/// The Lookup need not be loaded, nor outlast them.
void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers);

}  // namespace downscaler::operations
