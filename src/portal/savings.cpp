#include "savings.hpp"

#include <fmt/core.h>

#include "downscaler/operations/mornings.hpp"
#include "downscaler/operations/report.hpp"

namespace downscaler::portal {

using json::Node;

std::vector<Symbol> Savings::namespaces() const {
  const auto present = list_.names();
  std::set<Symbol> names(present.begin(), present.end());
  const auto& ledgers = cluster_.ledgers();
  for (const auto& [month, book] : ledgers.books) {
    for (const auto& [name, entry] : book.ledger.namespaces) {
      if (ledgers.labelsIfSelected(book, name, entry.labels)) names.emplace(name);
    }
  }
  return {names.begin(), names.end()};
}

bool Savings::refresh(const Symbol& ns) {
  static constexpr std::chrono::minutes longestKept{10};
  const auto* entry = list_.find(ns);
  if (entry == nullptr) return false;
  auto& known = forecasts_[ns];
  if (known.revision == entry->revision && loop_.instant() <= known.madeAt + longestKept) return false;
  known = {entry->revision, loop_.instant(), operations::forecastOf(*cluster_.lookup(), ns, loop_.instant())};
  return true;
}

void Savings::prepare(kube::Pipeline& steps, const std::set<Symbol>& namespaces) {
  std::erase_if(forecasts_, [this](const auto& one) { return list_.find(one.first) == nullptr; });
  for (const auto& ns : namespaces) {
    steps.then([this, &steps, ns] {
      if (refresh(ns)) steps.pause({});
    });
  }
}

operations::Survey Savings::weekOf(const std::set<Symbol>& namespaces) {
  operations::Survey week;
  for (const auto& ns : namespaces) {
    const auto known = forecasts_.find(ns);
    if (known == forecasts_.end() || !known->second.forecast) continue;
    week.namespaces.emplace(ns, *known->second.forecast);
    if (const auto* record = cluster_.lookup()->findNamespace(ns)) week.labels.emplace(ns, record->labels);
  }
  return week;
}

std::string Savings::jsonFor(const std::set<Symbol>& namespaces, bool areAll) {
  const auto months = operations::toTables(cluster_.ledgers(), prices_, areAll ? nullptr : &namespaces);
  auto root = Node::object({{"currency", prices_.currency},
                            {"prices", operations::toJson(prices_)},
                            {"unreadMonths", Node::arrayOf(cluster_.ledgers().failures)}});
  root.set("onlyFor",
           areAll ? operations::describePart(cluster_.lookup()->selection()) : "the namespaces that you may see");
  auto mornings = operations::morningsOf(cluster_.ledgers());
  std::erase_if(mornings, [&](const auto& row) { return !namespaces.contains(Symbol(row.name)); });
  root.set("mornings", operations::toJson(mornings));
  root.set("week", operations::ReportTable::of(weekOf(namespaces), prices_).toTable());
  return months.dumpIn(std::move(root), "months");
}

}  // namespace downscaler::portal
