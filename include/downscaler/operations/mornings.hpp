#pragma once

#include "downscaler/operations/period.hpp"

namespace downscaler::operations {

struct NamespaceMornings : plan::MorningSummary {
  std::string name;
  std::string cluster;
  Tags labels;  ///< The latest that those ledgers have. A selector goes by them for all of its mornings.
};

/// With no months given, from the last two that the ledgers have. Those that were late most often come first, and
/// then the slowest.
std::vector<NamespaceMornings> morningsOf(const LedgerSet& ledgers, std::optional<Months> months = std::nullopt);

json::Node toJson(const std::vector<NamespaceMornings>& mornings);
std::string toCsv(const std::vector<NamespaceMornings>& mornings);

}  // namespace downscaler::operations
