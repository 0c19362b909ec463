#include "downscaler/operations/mornings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "downscaler/operations/json.hpp"
#include "downscaler/operations/report_table.hpp"

namespace downscaler::operations {

std::vector<NamespaceMornings> morningsOf(const LedgerSet& ledgers, std::optional<Months> months) {
  const auto stored = ledgers.months();
  if (stored.empty()) return {};
  const auto [first, last] =
      months.value_or(Months{*std::prev(stored.end(), stored.size() > 1 ? 2 : 1), *stored.rbegin()});
  struct Found {
    const LedgerSet::Book* book = nullptr;
    Tags labels;
    plan::Mornings mornings;
  };
  std::map<std::pair<std::string, std::string>, Found> all;
  for (const auto& [month, book] :
       std::ranges::subrange(ledgers.books.lower_bound(first), ledgers.books.upper_bound(last))) {
    for (const auto& [name, entry] : book.ledger.namespaces) {
      auto& found = all[{book.cluster, name}];
      found.book = &book;
      if (entry.usage != controller::Usage{}) found.labels = entry.labels;
      for (const auto& morning : entry.mornings) plan::addMorning(found.mornings, morning);
    }
  }
  std::vector<NamespaceMornings> rows;
  for (auto& [key, found] : all) {
    auto labels = ledgers.labelsIfSelected(*found.book, key.second, std::move(found.labels));
    if (labels && !found.mornings.empty())
      rows.push_back({plan::summaryOf(found.mornings), key.second, key.first, std::move(*labels)});
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const NamespaceMornings& row) { return std::pair(row.late, row.slowest); });
  return rows;
}

json::Node toJson(const std::vector<NamespaceMornings>& mornings) {
  using json::Node;
  const auto secondsOf = [](std::optional<Seconds> length) { return length ? Node(length->count()) : Node(); };
  return Node::arrayOf(mornings, [&](const NamespaceMornings& row) {
    auto node = Node::object({{"namespace", row.name},
                              {"labels", toJson(row.labels)},
                              {"wakes", row.wakes},
                              {"late", row.late},
                              {"medianSeconds", secondsOf(row.median)},
                              {"slowestSeconds", secondsOf(row.slowest)},
                              {"dueAt", formatTimestamp(row.dueAt)},
                              {"lastWorkload", row.lastWorkload.view()},
                              {"cause", row.cause.view()}});
    return row.cluster.empty() ? node : node.set("cluster", row.cluster);
  });
}

std::string toCsv(const std::vector<NamespaceMornings>& mornings) {
  const auto secondsOf = [](std::optional<Seconds> length) { return length ? std::to_string(length->count()) : ""; };
  std::string csv = "namespace,wakes,late,medianSeconds,slowestSeconds,lastWorkload,cause,dueAt\r\n";
  for (const auto& row : mornings) {
    csv += fmt::format("{},{},{},{},{},{},{},{}\r\n", csvCell(row.name), row.wakes, row.late, secondsOf(row.median),
                       secondsOf(row.slowest), csvCell(row.lastWorkload.view()), csvCell(row.cause.view()),
                       formatTimestamp(row.dueAt));
  }
  return csv;
}

}  // namespace downscaler::operations
