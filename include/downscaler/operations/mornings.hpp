#pragma once

#include "downscaler/operations/ledgers.hpp"

namespace downscaler::operations {

struct NamespaceMornings : plan::MorningSummary {
  std::string name;
};

/// From the last two months that the ledgers have. Those that were late most often come first, and then the slowest.
std::vector<NamespaceMornings> morningsOf(const LedgerSet& ledgers);

json::Node toJson(const std::vector<NamespaceMornings>& mornings);
std::string toCsv(const std::vector<NamespaceMornings>& mornings);

}  // namespace downscaler::operations
