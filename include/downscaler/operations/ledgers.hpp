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

/// One month, or all. Where no daemon is installed any more, it looks in every namespace.
LedgerSet readLedgers(const Lookup& lookup, std::optional<controller::Month> month);

}  // namespace downscaler::operations
