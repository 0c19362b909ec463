#pragma once

#include "downscaler/controller/ledger.hpp"
#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// The ledgers of the daemons that a command concerns, narrowed to its selection. Those of one month are joined.
struct LedgerSet {
  std::map<controller::Month, controller::Ledger> months;
  std::set<std::string> sources;      ///< Their namespaces.
  std::vector<std::string> failures;  ///< What could not be read.
};

/// Adds the steps that read one month, or all. Where no daemon is installed any more, they look in every namespace.
/// The Lookup need not be loaded, nor outlast them.
void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers);

}  // namespace downscaler::operations
