#pragma once

#include "downscaler/controller/ledger.hpp"
#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// The ledgers of the daemons that a command concerns, whole.
struct LedgerSet {
  struct Book {
    std::string cluster;  ///< Set in a report on several.
    std::string ns;       ///< Of its ConfigMap.
    controller::Ledger ledger;
  };

  std::multimap<controller::Month, Book> books;
  Selection selection;
  std::set<std::string> clusters;     ///< That were read, in a report on several.
  std::vector<std::string> failures;  ///< What could not be read.

  /// The labels that a selector sees on one of its namespaces; unset if that is not selected.
  [[nodiscard]] std::optional<Tags> labelsIfSelected(const Book& book, const std::string& name, Tags labels) const;
  [[nodiscard]] std::set<controller::Month> months() const;
  /// Where they were found, in words.
  [[nodiscard]] std::string sources() const;
  /// Its namespaces get the label `cluster`.
  void addCluster(const std::string& name, LedgerSet its);
};

/// Adds the steps that read one month, or all. Where no daemon is installed any more, they look in every namespace.
/// The Lookup need not be loaded, nor outlast them.
void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers);

}  // namespace downscaler::operations
