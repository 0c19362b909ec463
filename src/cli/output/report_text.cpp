#include "output/report_text.hpp"

#include <fmt/core.h>

#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

using operations::ReportTable;

void printReportTable(const ReportTable& figures, std::string_view what, std::vector<ReportTable::Row> rows,
                      bool isPartial, const Terminal& terminal) {
  std::vector<std::string> heading{text::upper(text::printable(what))};
  for (const auto& column : figures.columns) {
    if (!column.title.empty()) heading.push_back(text::upper(text::printable(column.title)));
  }
  rows.push_back(figures.total());
  if (isPartial) rows.back().name += " (partial)";
  std::vector<std::vector<Cell>> lines;
  for (const auto& row : rows) {
    const bool isTotal = &row == &rows.back();
    const auto colour = isTotal ? Colour::Bold : Colour::None;
    auto& cells = lines.emplace_back(std::vector<Cell>{{row.name.empty() ? "(none)" : row.fullName(), colour}});
    for (std::size_t index = 0; const auto& column : figures.columns) {
      const auto value = row.values[index++];
      const auto shown =
          column.sort == ReportTable::Column::Sort::Money ? operations::moneyFigure(value) : figure(value);
      if (!column.title.empty()) cells.push_back({isTotal && !column.adds() ? "" : shown, colour});
    }
  }
  terminal.table(heading, std::move(lines));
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

void printReport(const operations::Report& report, const Terminal& terminal) {
  const auto part = report.part.empty() ? "" : ", only for " + text::printable(report.part);
  if (report.week) {
    print(fmt::format("The week from {}{}{}{}\n\n", formatMoment(report.week->start, report.week->start), part,
                      report.whatIf.empty() ? "" : ", what if ", text::printable(text::join(report.whatIf, " "))));
  } else {
    print(fmt::format("What really slept in {} (UTC){}{}\n\n", operations::formatPeriod(*report.ledger), part,
                      operations::describeGaps(*report.ledger).empty() ? "" : ", only partly covered"));
  }
  for (const auto& line : report.headlines()) print(text::printable(line) + "\n");
  print("\n");
  const auto& figures = report.table;
  const bool isPartial = report.ledger && !report.ledgers.failures.empty();
  printReportTable(figures, "namespace", figures.namespaces, isPartial, terminal);
  if (!report.groupBy.empty()) {
    print("\n");
    printReportTable(figures, report.groupBy, figures.groupedBy(report.groupBy), isPartial, terminal);
  }
  if (report.week) printForecast(report, terminal);
}

}  // namespace downscaler::cli
