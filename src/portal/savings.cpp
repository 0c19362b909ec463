#include "savings.hpp"

#include <fmt/core.h>

#include "downscaler/operations/report.hpp"

namespace downscaler::portal {

using json::Node;

std::vector<Symbol> Savings::namespaces() const {
  const auto present = list_.names();
  std::set<Symbol> names(present.begin(), present.end());
  for (const auto& month : cluster_.ledgers().months) {
    for (const auto& entry : month.second.namespaces) names.emplace(entry.first);
  }
  return {names.begin(), names.end()};
}

operations::Survey Savings::weekOf(const std::set<Symbol>& namespaces) {
  static constexpr std::chrono::minutes longestKept{10};
  std::erase_if(forecasts_, [this](const auto& one) {
    const auto* entry = list_.find(one.first);
    return entry == nullptr || entry->revision != one.second.revision ||
           one.second.madeAt + longestKept < loop_.instant();
  });
  const auto& lookup = *cluster_.lookup();
  operations::Survey week;
  for (const auto& ns : namespaces) {
    const auto* entry = list_.find(ns);
    if (entry == nullptr) continue;
    if (!forecasts_.contains(ns)) {
      forecasts_[ns] = {entry->revision, loop_.instant(), operations::forecastOf(lookup, ns, loop_.instant())};
      loop_.runFor({});  // The open pages get their turn.
    }
    if (const auto& forecast = forecasts_[ns].forecast) week.namespaces.emplace(ns, *forecast);
    if (const auto* record = lookup.findNamespace(ns)) week.labels.emplace(ns, record->labels);
  }
  return week;
}

std::string Savings::jsonFor(const std::set<Symbol>& namespaces) {
  const auto week = operations::ReportTable::of(weekOf(namespaces), prices_).toTable().dump();
  // A month at a time, since two years as one tree would take more memory than all the rest.
  std::string months;
  for (auto entry : cluster_.ledgers().months) {
    std::erase_if(entry.second.namespaces, [&](const auto& ns) { return !namespaces.contains(Symbol(ns.first)); });
    if (entry.second.namespaces.empty()) continue;
    months += (months.empty() ? "" : ",") + operations::toTable(entry.second, prices_).dump();
  }
  auto unread = Node::array();
  for (const auto& failure : cluster_.ledgers().failures) unread.push(failure);
  return fmt::format(R"({{"currency":{},"prices":{},"unreadMonths":{},"week":{},"months":[{}]}})",
                     Node(prices_.currency).dump(), operations::toJson(prices_).dump(), unread.dump(), week, months);
}

}  // namespace downscaler::portal
