#pragma once

#include "downscaler/operations/ledgers.hpp"

namespace downscaler::operations {

struct Months {
  controller::Month first;
  controller::Month last;

  [[nodiscard]] Instant start() const { return controller::startOf(first); }
  [[nodiscard]] Instant end() const { return controller::endOf(last); }
  /// Like `2027-01`, or `2027-01..2027-03`.
  [[nodiscard]] std::string describe() const;
};

/// What the ledgers say of the selected namespaces in some months.
struct Period {
  /// One namespace in one ledger, with the labels that it had there. So any sum of rows is the sum of its months.
  struct Row {
    std::string cluster;
    controller::Month month;
    std::string name;
    Tags labels;
    controller::Usage usage;
    bool knowsCosts = true;  ///< Its baseline, and the resources beside CPU and memory.
  };
  /// In place of the names that a full ledger has given up.
  static constexpr std::string_view joinedName = "(others)";

  Months months;
  std::vector<Row> rows;
  Seconds covered{};  ///< In the cluster where that is least.
  Instant countedUntil;
  std::string gaps;  ///< Empty if a daemon has watched all of it.
  std::set<std::string> droppedLabels;
  /// Each is a month, with its cluster if there are several.
  std::set<std::string> withoutCosts;
  std::set<std::string> withJoinedNames;
  std::set<std::string> withDroppedLabels;
  std::set<std::string> withSeveralLedgers;  ///< Each also says how many.

  bool sawNodes = false;
  bool sawNodesThroughout = true;
  double nodeSeconds = 0;
  workload::Resources removed;

  /// Unset if there is no ledger for any of them.
  static std::optional<Period> of(const LedgerSet& ledgers, Months months);
};

}  // namespace downscaler::operations
