#include "downscaler/operations/report_table.hpp"

#include <fmt/core.h>

#include <cmath>

#include "downscaler/operations/json.hpp"

namespace downscaler::operations {
namespace {

using json::Node;
using Sort = ReportTable::Column::Sort;

constexpr double secondsInAnHour = 3600;

template <typename Source>
class Builder {
 public:
  explicit Builder(const Prices& prices) : prices_(prices) {}

  void addRow(std::string name, Tags labels, const Source& source) {
    figures.namespaces.push_back({std::move(name), std::move(labels)});
    sources_.push_back(&source);
  }

  void add(ReportTable::Column column, const std::function<double(const Source&)>& value) {
    figures.columns.push_back(std::move(column));
    for (std::size_t index = 0; index < sources_.size(); ++index)
      figures.namespaces[index].values.push_back(value(*sources_[index]));
  }

  /// `hours` gives requests multiplied by hours.
  void addMoney(std::string_view key, std::string_view words,
                const std::function<workload::Resources(const Source&)>& hours) {
    if (!prices_.given()) return;
    const auto title = fmt::format("{}{}", prices_.currency.empty() ? "Money" : prices_.currency, words);
    add({key, title, Sort::Money}, [&](const Source& source) {
      return (hours(source).cores * prices_.coreHour.value_or(0)) +
             (hours(source).bytes / gibibyte * prices_.gibHour.value_or(0));
    });
  }

  ReportTable figures;

 private:
  const Prices& prices_;
  std::vector<const Source*> sources_;
};

void addInto(ReportTable::Row& sum, const ReportTable::Row& row, const std::vector<ReportTable::Column>& columns) {
  sum.values.resize(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    auto& value = sum.values[index];
    value = columns[index].adds() ? value + row.values[index] : std::max(value, row.values[index]);
  }
}

/// With no key for its name, it is the total.
Node nodeOf(const ReportTable& figures, const ReportTable::Row& row, std::string_view nameKey) {
  auto node = nameKey.empty() ? Node::object() : Node::object({{nameKey, row.name}});
  for (std::size_t index = 0; const auto& column : figures.columns) {
    const auto value = row.values[index++];
    if (nameKey.empty() && !column.adds()) continue;
    node.set(column.key, column.sort == Sort::Count ? Node(std::llround(value)) : Node(rounded(value, figures.steps)));
  }
  return node;
}

}  // namespace

double rounded(double value, double steps) { return (std::round(value * steps) / steps) + 0.0; }

// A spreadsheet would run a cell that starts like a formula.
std::string csvCell(std::string_view value) {
  const auto cell = (value.find_first_of("=+-@\t\r") == 0 ? "'" : "") + std::string(value);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + text::replaceAll(cell, "\"", "\"\"") + '"';
}

ReportTable ReportTable::of(const Survey& survey, const Prices& prices) {
  Builder<survey::NamespaceForecast> table(prices);
  for (const auto& [name, forecast] : survey.namespaces)
    table.addRow(name.str(), survey.labels.contains(name) ? survey.labels.at(name) : Tags(), forecast);
  table.add({"workloads", "Workloads", Sort::Count}, [](const auto& ns) { return static_cast<double>(ns.workloads); });
  table.add({"sleepingWorkloads", "Sleeping", Sort::Count},
            [](const auto& ns) { return static_cast<double>(ns.sleepers); });
  table.add({"hoursAsleep", "Hours asleep", Sort::Hours}, [](const auto& ns) { return ns.freed.hoursAsleep; });
  table.add({"cpuCores", "Cores by day"}, [](const auto& ns) { return ns.daytime.cores; });
  table.add({"cpuCoresFreed", "Cores freed"}, [](const auto& ns) { return ns.mostFreed.cores; });
  table.add({"memoryGiBFreed", "GiB freed"}, [](const auto& ns) { return ns.mostFreed.bytes / gibibyte; });
  table.add({"cpuCoreHoursFreed", "Core-hours"}, [](const auto& ns) { return ns.freed.coreHours; });
  table.add({"memoryGiBHoursFreed", "GiB-hours"}, [](const auto& ns) { return ns.freed.byteHours / gibibyte; });
  table.addMoney("money", "",
                 [](const auto& ns) { return workload::Resources{ns.freed.coreHours, ns.freed.byteHours}; });
  return std::move(table.figures);
}

ReportTable ReportTable::of(const controller::Ledger& ledger, const Prices& prices) {
  using controller::Usage;
  Builder<Usage> table(prices);
  table.figures.steps = 1e6;
  for (const auto& [name, entry] : ledger.namespaces) table.addRow(name, entry.labels, entry.usage);
  table.add({"hoursAsleep", "Hours asleep", Sort::Hours},
            [](const Usage& usage) { return usage.secondsAsleep / secondsInAnHour; });
  const auto addPart = [&](workload::Resources Usage::* part, Column cores, Column memory, std::string_view moneyKey,
                           std::string_view words) {
    const auto hours = [part](const Usage& usage) { return usage.*part * (1 / secondsInAnHour); };
    table.add(std::move(cores), [&](const Usage& usage) { return hours(usage).cores; });
    table.add(std::move(memory), [&](const Usage& usage) { return hours(usage).bytes / gibibyte; });
    table.addMoney(moneyKey, words, hours);
  };
  addPart(&Usage::asleep, {"cpuCoreHoursFreed", "Core-hours"}, {"memoryGiBHoursFreed", "GiB-hours"}, "money", "");
  addPart(&Usage::woken, {"cpuCoreHoursWoken", "Core-hours woken"}, {"memoryGiBHoursWoken"}, "moneyWoken", " woken");
  addPart(&Usage::optedOut, {"cpuCoreHoursOptedOut", "Core-hours opted out"}, {"memoryGiBHoursOptedOut"},
          "moneyOptedOut", " opted out");
  return std::move(table.figures);
}

ReportTable::Row ReportTable::total() const {
  Row sum{.name = "total", .values = std::vector<double>(columns.size())};
  for (const auto& row : namespaces) addInto(sum, row, columns);
  return sum;
}

std::vector<ReportTable::Row> ReportTable::groupedBy(std::string_view label) const {
  std::map<std::string_view, Row> byName;
  for (const auto& row : namespaces) addInto(byName[lookup(row.labels, label).value_or("")], row, columns);
  std::vector<Row> groups;
  groups.reserve(byName.size());
  for (auto& [name, group] : byName) groups.emplace_back(std::move(group)).name = name;
  return groups;
}

Node ReportTable::toJson(std::string_view groupBy) const {
  const auto listOf = [this](const std::vector<Row>& rows, std::string_view nameKey) {
    return Node::arrayOf(rows, [&](const Row& row) { return nodeOf(*this, row, nameKey); });
  };
  auto root = Node::object({{"total", nodeOf(*this, total(), "")}, {"namespaces", listOf(namespaces, "namespace")}});
  if (!groupBy.empty()) root.set("groupBy", groupBy).set("groups", listOf(groupedBy(groupBy), "name"));
  return root;
}

Node ReportTable::toTable() const {
  auto headings = Node::array();
  for (const auto& column : columns) {
    headings.push(Node::object({{"key", column.key},
                                {"title", column.title},
                                {"adds", column.adds()},
                                {"isMoney", column.sort == Sort::Money}}));
  }
  auto rows = Node::array();
  for (const auto& row : namespaces) {
    rows.push(Node::object(
        {{"name", row.name}, {"labels", operations::toJson(row.labels)}, {"values", Node::arrayOf(row.values)}}));
  }
  return Node::object({{"columns", headings}, {"rows", rows}});
}

std::string ReportTable::toCsv(std::string_view groupBy) const {
  std::string csv = groupBy.empty() ? "namespace" : "name";
  for (const auto& column : columns) csv += fmt::format(",{}", column.key);
  for (const auto& row : groupBy.empty() ? namespaces : groupedBy(groupBy)) {
    csv += "\r\n" + csvCell(row.name);
    for (const auto value : row.values) csv += fmt::format(",{}", rounded(value, steps));
  }
  return csv + "\r\n";
}

}  // namespace downscaler::operations
