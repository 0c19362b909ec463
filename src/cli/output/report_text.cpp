#include "output/report_text.hpp"

#include <fmt/core.h>

#include <numeric>

#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

using operations::ReportTable;

/// Those that come first here are the last to be left out.
std::size_t rankOf(const ReportTable::Column& column) {
  constexpr auto keys =
      std::to_array<std::string_view>({"money", "cpuCoreHoursFreed", "resourceHoursFreed", "hourlyCostFreed", "percent",
                                       "hoursAsleep", "sleepingWorkloads", "workloads", "baselineMoney", "moneyWoken",
                                       "moneyOptedOut", "memoryGiBHoursFreed", "cpuCoresFreed"});
  return static_cast<std::size_t>(std::ranges::find(keys, column.key) - keys.begin());
}

void printReportTable(const operations::Report& report, const Terminal& terminal, bool isWide) {
  const auto& figures = report.table;
  auto rows = report.groupBy.empty() ? figures.byNamespace() : figures.groupedBy(report.groupBy);
  rows.push_back(figures.total());
  if (report.period && !report.ledgers.failures.empty()) rows.back().name += " (partial)";
  const auto colourOfRow = [&](const ReportTable::Row& row) {
    return &row == &rows.back() ? Colour::Bold : Colour::None;
  };

  std::vector<std::string> heading{text::upper(text::printable(report.groupBy.empty() ? "namespace" : report.groupBy))};
  std::vector<std::vector<Cell>> lines;
  std::size_t width = heading.front().size();
  for (const auto& row : rows) {
    lines.push_back({{row.name.empty() ? "(none)" : row.fullName(), colourOfRow(row)}});
    width = std::max(width, lines.back().front().text.size());
  }
  std::vector<std::size_t> byRank(figures.columns.size());
  std::iota(byRank.begin(), byRank.end(), 0);
  std::erase_if(byRank, [&](std::size_t index) { return figures.columns[index].title.empty(); });
  std::ranges::stable_sort(byRank, {}, [&](std::size_t index) { return rankOf(figures.columns[index]); });
  std::map<std::size_t, std::vector<Cell>> shown;
  for (const auto index : byRank) {
    const auto& column = figures.columns[index];
    std::vector<Cell> cells;
    auto widest = column.title.size();
    for (const auto& row : rows) {
      const auto value = row.values[index];
      const auto words =
          column.sort == ReportTable::Column::Sort::Money ? operations::moneyFigure(value) : figure(value);
      cells.push_back({&row == &rows.back() && !column.adds() ? "" : words, colourOfRow(row)});
      widest = std::max(widest, words.size());
    }
    width += widest + 2;
    if (width > terminal.width() && !isWide && !shown.empty()) break;
    shown.emplace(index, std::move(cells));
  }
  for (auto& [index, cells] : shown) {
    heading.push_back(text::upper(text::printable(figures.columns[index].title)));
    for (std::size_t line = 0; line < lines.size(); ++line) lines[line].push_back(std::move(cells[line]));
  }
  terminal.table(heading, std::move(lines));
  if (const auto more = byRank.size() - shown.size(); more > 0)
    print(terminal.paint(fmt::format("-o wide shows {}.", text::counted(more, "more column")), Colour::Dim) + "\n");
}

void printNodes(const operations::Report& report, const Terminal& terminal) {
  static constexpr std::size_t mostNodesNamed = 20;
  const auto named = [](std::vector<std::string> names) {
    const auto more = names.size() > mostNodesNamed ? fmt::format(" and {} more", names.size() - mostNodesNamed) : "";
    names.resize(std::min(names.size(), mostNodesNamed));
    return names.empty() ? "" : ": " + text::printable(text::join(names, ", ")) + more;
  };
  const auto bySleep = report.emptiableNodes(false);
  const auto anyway = report.emptiableNodes(true);
  print(fmt::format("\nNodes that could empty, an estimate: {} of {}\n  {} thanks to sleep{}\n  {} without any{}\n{}\n",
                    bySleep.size() + anyway.size(), report.week->nodes->size(), bySleep.size(), named(bySleep),
                    anyway.size(), named(anyway), terminal.paint(survey::nodeEstimateMethod, Colour::Dim)));
}

void printForecast(const operations::Report& report, const Terminal& terminal) {
  if (report.week->nodes) printNodes(report, terminal);
  std::vector<std::vector<Cell>> rows;
  for (const auto& [key, requests, reason] : report.largestSleepless())
    rows.push_back(
        {{key.describe()}, {figure(requests.cores)}, {figure(requests.bytes / operations::gibibyte)}, {reason}});
  if (!rows.empty()) {
    print("\nThe largest workloads that never sleep\n");
    terminal.table({"WORKLOAD", "CORES", "GIB", "WHY"}, std::move(rows));
  }
  if (const auto count = report.week->diagnosis.findings.size(); count > 0)
    print(fmt::format("\n`doctor` has {}.\n", text::counted(count, "finding")));
}

}  // namespace

void printReport(const operations::Report& report, const Terminal& terminal, bool isWide) {
  const auto part = report.part.empty() ? "" : ", only for " + text::printable(report.part);
  if (report.week) {
    print(fmt::format("The week from {}{}{}{}\n\n", formatMoment(report.week->start, report.week->start), part,
                      report.whatIf.empty() ? "" : ", what if ", text::printable(text::join(report.whatIf, " "))));
  } else {
    print(fmt::format("What really slept in {} (UTC){}{}\n\n", report.period->months.describe(), part,
                      report.period->gaps.empty() ? "" : ", only partly covered"));
  }
  for (const auto& line : report.headlines()) print(text::printable(line) + "\n");
  print("\n");
  printReportTable(report, terminal, isWide);
  if (report.week) printForecast(report, terminal);
}

}  // namespace downscaler::cli
