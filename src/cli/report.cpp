#include "report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "local_time.hpp"

namespace downscaler::cli {
namespace {

using json::Node;
using survey::NamespaceOutlook;

constexpr double gibibyte = 1U << 30U;
constexpr std::size_t mostNeverAsleep = 10;

constexpr std::string_view page =
#include "report_page.inc"
    ;

double rounded(double value, double steps = 1000) { return (std::round(value * steps) / steps) + 0.0; }

std::string figure(double value) { return fmt::format("{}", rounded(value, value < 100 ? 100 : 1)); }

// A spreadsheet would run a cell that starts like a formula.
std::string csvCell(std::string_view value) {
  const auto cell = (value.find_first_of("=+-@\t\r") == 0 ? "'" : "") + std::string(value);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + text::replaceAll(cell, "\"", "\"\"") + '"';
}

}  // namespace

Report::Report(const Examination& examination, Prices prices) : examination_(examination), prices_(std::move(prices)) {
  columns_ = {
      {"workloads", "Workloads", [](const auto& ns) { return static_cast<double>(ns.workloads); }},
      {"sleepingWorkloads", "Sleeping", [](const auto& ns) { return static_cast<double>(ns.sleepers); }},
      {"hoursAsleep", "Hours asleep", [](const auto& ns) { return ns.freed.hoursAsleep; }, false},
      {"cpuCores", "Cores by day", [](const auto& ns) { return ns.daytime.cores; }},
      {"cpuCoresFreed", "Cores freed", [](const auto& ns) { return ns.mostFreed.cores; }},
      {"memoryGiBFreed", "GiB freed", [](const auto& ns) { return ns.mostFreed.bytes / gibibyte; }},
      {"cpuCoreHoursFreed", "Core-hours", [](const auto& ns) { return ns.freed.coreHours; }},
      {"memoryGiBHoursFreed", "GiB-hours", [](const auto& ns) { return ns.freed.byteHours / gibibyte; }},
  };
  if (prices_.given()) {
    columns_.push_back({"money", prices_.currency.empty() ? "Money" : prices_.currency,
                        [prices = prices_](const NamespaceOutlook& ns) {
                          return (ns.freed.coreHours * prices.coreHour.value_or(0)) +
                                 (ns.freed.byteHours / gibibyte * prices.gibHour.value_or(0));
                        }});
  }
  for (const auto& [key, outlook] : examination.week.workloads) {
    if (!outlook.whyAwake.empty() && outlook.daytime() != workload::Resources{}) neverAsleep_.push_back(&outlook);
  }
  std::ranges::stable_sort(neverAsleep_, std::greater(), [](const auto* outlook) {
    return std::pair(outlook->daytime().cores, outlook->daytime().bytes);
  });
  neverAsleep_.resize(std::min(neverAsleep_.size(), mostNeverAsleep));
}

double Report::totalOf(const Column& column) const {
  double total = 0;
  for (const auto& entry : examination_.week.namespaces) total += column.value(entry.second);
  return total;
}

std::vector<std::string> Report::emptiableNodes() const {
  std::vector<std::string> names;
  for (const auto& node : *examination_.nodes) {
    if (node.couldEmpty) names.push_back(node.name);
  }
  return names;
}

void Report::printTable(const Terminal& terminal) const {
  const auto& week = examination_.week;
  print(fmt::format("The week from {}\n\n", formatLocal(week.start)));
  std::vector<std::string> heading{"NAMESPACE"};
  std::vector<std::vector<Cell>> rows;
  rows.reserve(week.namespaces.size() + 1);
  for (const auto& entry : week.namespaces) rows.push_back({{entry.first.str()}});
  rows.push_back({{"total", Colour::Bold}});
  for (const auto& column : columns_) {
    const auto shown = [&](double value) {
      return column.key == "money" ? fmt::format("{:.2f}", value) : figure(value);
    };
    heading.push_back(text::upper(column.title));
    for (auto row = rows.begin(); const auto& entry : week.namespaces)
      (row++)->push_back({shown(column.value(entry.second))});
    rows.back().push_back({column.adds ? shown(totalOf(column)) : "", Colour::Bold});
  }
  terminal.table(heading, std::move(rows));
  if (examination_.nodes) {
    const auto names = emptiableNodes();
    print(fmt::format("\nNodes that could empty, an estimate: {} of {}{}{}\n{}\n", names.size(),
                      examination_.nodes->size(), names.empty() ? "" : ": ", text::printable(text::join(names, ", ")),
                      terminal.paint(survey::nodeEstimateMethod, Colour::Dim)));
  }
  if (!neverAsleep_.empty()) {
    print("\nThe largest workloads that never sleep\n");
    std::vector<std::vector<Cell>> awake;
    awake.reserve(neverAsleep_.size());
    for (const auto* outlook : neverAsleep_) {
      awake.push_back({{outlook->subject->unit.key.describe()},
                       {figure(outlook->daytime().cores)},
                       {figure(outlook->daytime().bytes / gibibyte)},
                       {outlook->whyAwake}});
    }
    terminal.table({"WORKLOAD", "CORES", "GIB", "WHY"}, std::move(awake));
  }
  if (const auto count = examination_.diagnosis.findings.size(); count > 0)
    print(fmt::format("\n`doctor` has {}.\n", text::counted(count, "finding")));
}

Node Report::toJson() const {
  const auto& week = examination_.week;
  auto namespaces = Node::array();
  for (const auto& [name, outlook] : week.namespaces) {
    auto row = Node::object({{"namespace", name.view()}});
    for (const auto& column : columns_) row.set(column.key, rounded(column.value(outlook)));
    namespaces.push(std::move(row));
  }
  auto total = Node::object();
  for (const auto& column : columns_) {
    if (column.adds) total.set(column.key, rounded(totalOf(column)));
  }
  Node nodes;
  if (examination_.nodes) {
    auto names = Node::array();
    for (const auto& name : emptiableNodes()) names.push(name);
    nodes = Node::object({{"estimate", true},
                          {"method", survey::nodeEstimateMethod},
                          {"at", formatTimestamp(week.quietest)},
                          {"total", examination_.nodes->size()},
                          {"couldEmpty", names}});
  }
  auto awake = Node::array();
  for (const auto* outlook : neverAsleep_) {
    const auto& key = outlook->subject->unit.key;
    awake.push(Node::object({{"kind", key.kind()},
                             {"namespace", key.ns.view()},
                             {"name", key.name},
                             {"cpuCores", rounded(outlook->daytime().cores)},
                             {"memoryGiB", rounded(outlook->daytime().bytes / gibibyte)},
                             {"reason", outlook->whyAwake}}));
  }
  auto root = Node::object({{"from", formatTimestamp(week.start)},
                            {"until", formatTimestamp(week.start + schedule::oneWeek)},
                            {"currency", prices_.currency},
                            {"total", total},
                            {"namespaces", namespaces},
                            {"neverAsleep", awake}});
  return root.mergePatch(examination_.findingsAsJson()).set("nodes", std::move(nodes));
}

std::string Report::toCsv() const {
  std::string csv = "namespace";
  for (const auto& column : columns_) csv += fmt::format(",{}", column.key);
  for (const auto& [name, outlook] : examination_.week.namespaces) {
    csv += "\r\n" + csvCell(name.view());
    for (const auto& column : columns_) csv += fmt::format(",{}", rounded(column.value(outlook)));
  }
  return csv + "\r\n";
}

std::string Report::toHtml() const {
  const auto& week = examination_.week;
  auto columns = Node::array();
  for (const auto& column : columns_)
    columns.push(Node::object({{"key", column.key}, {"title", column.title}, {"adds", column.adds}}));
  auto hours = Node::array();
  for (std::size_t index = 0; index < survey::hoursInAWeek; ++index) {
    const Instant hour = week.firstHour + std::chrono::hours(index);
    hours.push(Node::object({{"day", formatLocal(hour, "%a %d %b")}, {"hour", std::stoi(formatLocal(hour, "%H"))}}));
  }
  auto cores = Node::array();
  for (const auto& entry : week.namespaces) {
    auto series = Node::array();
    for (const auto value : entry.second.cores) series.push(rounded(value));
    cores.push(std::move(series));
  }
  const auto data = toJson()
                        .set("columns", std::move(columns))
                        .set("hours", std::move(hours))
                        .set("cores", std::move(cores))
                        .set("start", formatLocal(week.start))
                        .dump();
  // With no `<`, no name can end the script element that holds it.
  return text::replaceAll(page, "/*DATA*/", text::replaceAll(data, "<", "\\u003c"));
}

}  // namespace downscaler::cli
