#include "downscaler/operations/mornings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "downscaler/operations/report_table.hpp"

namespace downscaler::operations {

std::vector<NamespaceMornings> morningsOf(const LedgerSet& ledgers) {
  controller::MorningsByNamespace all;
  for (const auto& month : ledgers.months | std::views::reverse | std::views::take(2)) {
    for (const auto& [name, mornings] : month.second.mornings) {
      for (const auto& morning : mornings) plan::addMorning(all[name], morning);
    }
  }
  std::vector<NamespaceMornings> rows;
  rows.reserve(all.size());
  for (const auto& [name, mornings] : all) rows.push_back({plan::summaryOf(mornings), name});
  std::ranges::stable_sort(rows, std::greater(),
                           [](const NamespaceMornings& row) { return std::pair(row.late, row.slowest); });
  return rows;
}

json::Node toJson(const std::vector<NamespaceMornings>& mornings) {
  using json::Node;
  const auto secondsOf = [](std::optional<Seconds> length) { return length ? Node(length->count()) : Node(); };
  return Node::arrayOf(mornings, [&](const NamespaceMornings& row) {
    return Node::object({{"namespace", row.name},
                         {"wakes", row.wakes},
                         {"late", row.late},
                         {"medianSeconds", secondsOf(row.median)},
                         {"slowestSeconds", secondsOf(row.slowest)},
                         {"lastWorkload", row.lastWorkload.view()},
                         {"cause", row.cause.view()}});
  });
}

std::string toCsv(const std::vector<NamespaceMornings>& mornings) {
  const auto secondsOf = [](std::optional<Seconds> length) { return length ? std::to_string(length->count()) : ""; };
  std::string csv = "namespace,wakes,late,medianSeconds,slowestSeconds,lastWorkload,cause\r\n";
  for (const auto& row : mornings) {
    csv += fmt::format("{},{},{},{},{},{},{}\r\n", csvCell(row.name), row.wakes, row.late, secondsOf(row.median),
                       secondsOf(row.slowest), csvCell(row.lastWorkload.view()), csvCell(row.cause.view()));
  }
  return csv;
}

}  // namespace downscaler::operations
