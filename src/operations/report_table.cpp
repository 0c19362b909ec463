#include "downscaler/operations/report_table.hpp"

#include <fmt/core.h>

#include <cmath>

#include "downscaler/operations/json.hpp"

namespace downscaler::operations {
namespace {

using json::Node;
using Sort = ReportTable::Column::Sort;

void fillInPercentages(ReportTable::Row& row, const std::vector<ReportTable::Column>& columns) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const auto [part, whole] = columns[index].ratioOf;
    if (columns[index].sort == Sort::Percent)
      row.values[index] = row.values[whole] == 0 ? 0 : 100 * row.values[part] / row.values[whole];
  }
}

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
namespace resource = workload::resource;

template <typename Source>
class Builder {
 public:
  /// Gives resources multiplied by hours.
  using Hours = std::function<workload::Resources(const Source&)>;

  explicit Builder(const Prices& prices) : prices_(prices) {}

  void addRow(ReportTable::Row row, const Source& source) {
    figures.rows.push_back(std::move(row));
    sources_.push_back(&source);
  }

  void add(ReportTable::Column column, const std::function<double(const Source&)>& value) {
    figures.columns.push_back(std::move(column));
    for (std::size_t index = 0; index < sources_.size(); ++index)
      figures.rows[index].values.push_back(value(*sources_[index]));
  }

  void addMoney(std::string_view key, std::string_view words, const Hours& hours) {
    if (!prices_.given()) return;
    add({key, fmt::format("{}{}", currency(), words), Sort::Money},
        [&](const Source& source) { return prices_.moneyFor(hours(source)); });
  }

  /// The percentage is of the money or, with no prices, of the core-hours.
  void addBaseline(const Hours& baseline) {
    add({"baselineCpuCoreHours", prices_.given() ? "" : "Core-hours with no sleep"},
        [&](const Source& source) { return baseline(source).cores; });
    addMoney("baselineMoney", " with no sleep", baseline);
    const auto part =
        std::ranges::find(figures.columns, prices_.given() ? "money" : "cpuCoreHoursFreed", &ReportTable::Column::key);
    const std::pair ratioOf(static_cast<std::size_t>(part - figures.columns.begin()), figures.columns.size() - 1);
    add({.key = "percent", .title = "% freed", .sort = Sort::Percent, .ratioOf = ratioOf},
        [](const Source&) { return 0; });
    for (auto& row : figures.rows) fillInPercentages(row, figures.columns);
  }

  void addResources(const Hours& freed, workload::Resources shown = {}) {
    workload::Resources all;
    for (const auto* source : sources_) all += freed(*source);
    shown = withFewNames(shown.others.empty() ? all : shown);
    noteWhatIsLeftOut(all, shown);
    for (const auto& other : shown.others) {
      const auto name = other.first.str();
      const auto hours = [&](const Source& source) {
        double sum = 0;
        for (const auto& [its, amount] : freed(source).others)
          sum += its == name || (name == resource::rest && shown.of(its.view()) == 0) ? amount : 0;
        return sum;
      };
      if (name == resource::hourlyCost) {
        add({"hourlyCostFreed", currency() + " by hourly-cost", Sort::Money}, hours);
      } else if (name != resource::claims) {
        add({.key = "resourceHoursFreed", .title = name + " hours", .resource = name}, hours);
      }
      for (auto& row : figures.rows) {
        if (!row.knowsResources && name != resource::claims) row.values.back() = unknown;
      }
    }
  }

  ReportTable figures;

 private:
  [[nodiscard]] std::string currency() const { return prices_.currency.empty() ? "Money" : prices_.currency; }

  void noteWhatIsLeftOut(const workload::Resources& freed, const workload::Resources& shown) {
    auto& notPriced = figures.notPriced;
    if (freed.cores > 0 && !prices_.coreHour) notPriced.emplace_back("cpu");
    if (freed.bytes > 0 && !prices_.gibHour) notPriced.emplace_back("memory");
    for (const auto& [name, hours] : withFewNames(freed).others) {
      if (name != resource::hourlyCost && name != resource::claims && !prices_.others.contains(name.view()))
        notPriced.push_back(name.str());
    }
    if (!prices_.given()) notPriced.clear();
    if (!notPriced.empty())
      figures.caveats.push_back(
          fmt::format("Freed, but with no price, and so not in the money: {}.", text::join(notPriced, ", ")));
    figures.hasResourceClaims = freed.of(resource::claims) > 0;
    if (figures.hasResourceClaims)
      figures.caveats.emplace_back("Not counted: the devices that pods claim through DRA.");
    if (shown.of(resource::rest) > 0)
      figures.caveats.push_back(fmt::format("Extended resources beyond the first {} are added up as {}.",
                                            workload::mostResourceNames, resource::rest));
  }

  const Prices& prices_;
  std::vector<const Source*> sources_;
};

using Row = ReportTable::Row;
using Columns = std::vector<ReportTable::Column>;

/// Hours overlap, unless the rows are of different months.
void addInto(Row& sum, const Row& row, const Columns& columns, bool addsHours = false) {
  sum.values.resize(columns.size());
  for (std::size_t index = 0; index < columns.size(); ++index) {
    auto& value = sum.values[index];
    value = addsHours || columns[index].adds() ? value + row.values[index] : std::max(value, row.values[index]);
  }
  sum.knowsResources = sum.knowsResources && row.knowsResources;
  fillInPercentages(sum, columns);
}

std::vector<Row> joinedByNamespace(const std::vector<const Row*>& rows, const Columns& columns) {
  std::map<std::pair<std::string_view, std::string_view>, std::map<std::string_view, Row>> byMonth;
  for (const auto* row : rows) addInto(byMonth[{row->cluster, row->name}][row->month], *row, columns);
  std::vector<Row> joined;
  for (const auto& [key, months] : byMonth) {
    auto& sum = joined.emplace_back(Row{.name = std::string(key.second), .cluster = std::string(key.first)});
    for (const auto& entry : months) addInto(sum, entry.second, columns, true);
  }
  return joined;
}

/// With no key for its name, it is the total.
Node nodeOf(const ReportTable& figures, const ReportTable::Row& row, std::string_view nameKey,
            Node node = Node::object()) {
  if (!nameKey.empty()) node.set(nameKey, row.name);
  if (!row.cluster.empty()) node.set("cluster", row.cluster);
  auto resources = Node::object();
  for (std::size_t index = 0; const auto& column : figures.columns) {
    const auto value = row.values[index++];
    if (nameKey.empty() && !column.adds()) continue;
    const auto number = column.sort == Sort::Count ? Node(std::llround(value)) : Node(rounded(value, figures.steps));
    column.resource.empty() ? node.set(column.key, number) : resources.set(column.resource, number);
  }
  return node.set("resourceHoursFreed", row.knowsResources ? resources : Node());
}

std::string headerOf(const ReportTable::Column& column) {
  return fmt::format("{}{}{}", column.key, column.resource.empty() ? "" : ".", column.resource);
}

}  // namespace

double Prices::moneyFor(const workload::Resources& hours) const {
  double money = (hours.cores * coreHour.value_or(0)) + (hours.bytes / gibibyte * gibHour.value_or(0)) +
                 hours.of(resource::hourlyCost);
  for (const auto& [name, price] : others) money += hours.of(name) * price;
  return money;
}

std::string figure(double value) {
  return std::isnan(value) ? "unknown" : fmt::format("{}", rounded(value, value < 100 ? 100 : 1));
}

std::string moneyFigure(double value) {
  return std::isnan(value) ? "unknown" : fmt::format("{:.2f}", rounded(value, 100));
}

double rounded(double value, double steps) { return (std::round(value * steps) / steps) + 0.0; }

// A spreadsheet would run a cell that starts like a formula.
std::string csvCell(std::string_view value) {
  const auto cell = (value.find_first_of("=+-@\t\r") == 0 ? "'" : "") + std::string(value);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : '"' + text::replaceAll(cell, "\"", "\"\"") + '"';
}

ReportTable ReportTable::of(const Survey& survey, const Prices& prices) {
  Builder<survey::NamespaceForecast> table(prices);
  for (const auto& [name, forecast] : survey.namespaces)
    table.addRow({name.str(), survey.labels.contains(name) ? survey.labels.at(name) : Tags()}, forecast);
  table.add({"workloads", "Workloads", Sort::Count}, [](const auto& ns) { return static_cast<double>(ns.workloads); });
  table.add({"sleepingWorkloads", "Sleeping", Sort::Count},
            [](const auto& ns) { return static_cast<double>(ns.sleepers); });
  table.add({"hoursAsleep", "Hours asleep", Sort::Hours}, [](const auto& ns) { return ns.freed.hoursAsleep; });
  table.add({"cpuCores", "Cores by day"}, [](const auto& ns) { return ns.daytime.cores; });
  table.add({"cpuCoresFreed", "Cores freed"}, [](const auto& ns) { return ns.mostFreed.cores; });
  table.add({"memoryGiBFreed", "GiB freed"}, [](const auto& ns) { return ns.mostFreed.bytes / gibibyte; });
  table.add({"cpuCoreHoursFreed", "Core-hours"}, [](const auto& ns) { return ns.freed.hours.cores; });
  table.add({"memoryGiBHoursFreed", "GiB-hours"}, [](const auto& ns) { return ns.freed.hours.bytes / gibibyte; });
  const auto freed = [](const survey::NamespaceForecast& ns) { return ns.freed.hours; };
  table.addMoney("money", "", freed);
  table.addBaseline([](const auto& ns) { return ns.daytime * survey::hoursInAWeek; });
  table.addResources(freed);
  std::ranges::copy(survey.caveats, std::back_inserter(table.figures.caveats));
  return std::move(table.figures);
}

ReportTable ReportTable::of(const Period& period, const Prices& prices, const workload::Resources& shown) {
  using controller::Usage;
  Builder<Period::Row> table(prices);
  table.figures.steps = 1e6;
  for (const auto& row : period.rows)
    table.addRow({row.name, row.labels, {}, row.cluster, controller::formatMonth(row.month), row.knowsCosts}, row);
  table.add({"hoursAsleep", "Hours asleep", Sort::Hours},
            [](const Period::Row& row) { return row.usage.secondsAsleep / secondsInAnHour; });
  const auto hoursOf = [](workload::Resources Usage::* part) {
    return [part](const Period::Row& row) { return row.usage.*part * (1 / secondsInAnHour); };
  };
  const auto addPart = [&](workload::Resources Usage::* part, Column cores, Column memory, std::string_view moneyKey,
                           std::string_view words) {
    const auto hours = hoursOf(part);
    table.add(std::move(cores), [&](const Period::Row& row) { return hours(row).cores; });
    table.add(std::move(memory), [&](const Period::Row& row) { return hours(row).bytes / gibibyte; });
    table.addMoney(moneyKey, words, hours);
  };
  addPart(&Usage::asleep, {"cpuCoreHoursFreed", "Core-hours"}, {"memoryGiBHoursFreed", "GiB-hours"}, "money", "");
  addPart(&Usage::woken, {"cpuCoreHoursWoken", "Core-hours woken"}, {"memoryGiBHoursWoken"}, "moneyWoken", " woken");
  addPart(&Usage::optedOut, {"cpuCoreHoursOptedOut", "Core-hours opted out"}, {"memoryGiBHoursOptedOut"},
          "moneyOptedOut", " opted out");
  // A part of the baseline against all of the saving would flatter it.
  table.addBaseline([&](const Period::Row& row) {
    return row.knowsCosts ? hoursOf(&Usage::baseline)(row) : workload::Resources{unknown};
  });
  table.addResources(hoursOf(&Usage::asleep), shown);

  auto& caveats = table.figures.caveats;
  if (!period.withoutCosts.empty())
    caveats.push_back(
        fmt::format("An earlier release recorded only CPU and memory in all or part of {}. So GPUs, load balancers and "
                    "hourly-cost are unknown there{}.",
                    text::join(period.withoutCosts, ", "), prices.given() ? ", and the money lacks them" : ""));
  if (!period.withDroppedLabels.empty())
    caveats.push_back(fmt::format(
        "The ledger of {} had no room for these labels, so a filter or a group by them misses that time: {}.",
        text::join(period.withDroppedLabels, ", "), text::join(period.droppedLabels, ", ")));
  if (!period.withSeveralLedgers.empty())
    caveats.push_back(
        fmt::format("Several ledgers are added up in {}. Dumps count as one only if they have the same uid.",
                    text::join(period.withSeveralLedgers, ", ")));
  if (!period.withJoinedNames.empty())
    caveats.push_back(fmt::format(
        "The ledger of {} was full, so its smallest namespaces have lost their names, and are added up as {}.",
        text::join(period.withJoinedNames, ", "), Period::joinedName));
  return std::move(table.figures);
}

ReportTable::Row ReportTable::total() const {
  Row sum{.name = "total", .values = std::vector<double>(columns.size())};
  for (const auto& row : rows) addInto(sum, row, columns);
  return sum;
}

double ReportTable::totalOf(std::string_view key) const {
  const auto column = std::ranges::find(columns, key, &Column::key);
  return column != columns.end() ? total().values[static_cast<std::size_t>(column - columns.begin())] : unknown;
}

std::vector<ReportTable::Row> ReportTable::byNamespace() const {
  std::vector<const Row*> all;
  all.reserve(rows.size());
  for (const auto& row : rows) all.push_back(&row);
  return joinedByNamespace(all, columns);
}

std::vector<ReportTable::Row> ReportTable::groupedBy(std::string_view label) const {
  std::map<std::string_view, std::vector<const Row*>> members;
  for (const auto& row : rows) members[lookup(row.labels, label).value_or("")].push_back(&row);
  std::vector<Row> groups;
  for (const auto& [name, its] : members) {
    auto& group = groups.emplace_back(Row{.name = std::string(name)});
    for (const auto& row : joinedByNamespace(its, columns)) addInto(group, row, columns);
  }
  return groups;
}

Node ReportTable::toJson(Node root, std::string_view groupBy, Node ofWholeCluster) const {
  const auto nodesOf = [this](const std::vector<Row>& some, std::string_view nameKey) {
    return Node::arrayOf(some, [&](const Row& row) { return nodeOf(*this, row, nameKey); });
  };
  root.set("total", nodeOf(*this, total(), "", std::move(ofWholeCluster)))
      .set("namespaces", nodesOf(byNamespace(), "namespace"))
      .set("caveats", Node::arrayOf(caveats));
  root.set("notPriced", Node::arrayOf(notPriced))
      .set("resourcesNotCounted", hasResourceClaims ? Node::array({resource::claims}) : Node::array());
  if (!groupBy.empty()) root.set("groupBy", groupBy).set("groups", nodesOf(groupedBy(groupBy), "name"));
  return root;
}

Node ReportTable::toTable() const {
  auto headings = Node::array();
  for (const auto& column : columns) {
    auto heading = Node::object({{"key", headerOf(column)},
                                 {"title", column.title},
                                 {"adds", column.adds()},
                                 {"isMoney", column.sort == Sort::Money}});
    if (column.sort == Sort::Percent)
      heading.set("ratioOf", Node::array({column.ratioOf.first, column.ratioOf.second}));
    headings.push(std::move(heading));
  }
  const auto rowAsJson = [](const Row& row) {
    auto node = Node::object(
        {{"name", row.name}, {"labels", operations::toJson(row.labels)}, {"values", Node::arrayOf(row.values)}});
    if (!row.cluster.empty()) node.set("cluster", row.cluster);
    return row.month.empty() ? node : node.set("month", row.month);
  };
  return Node::object(
      {{"columns", headings}, {"rows", Node::arrayOf(rows, rowAsJson)}, {"caveats", Node::arrayOf(caveats)}});
}

std::string ReportTable::toCsv(std::string_view groupBy) const {
  std::string csv = groupBy.empty() ? "namespace" : "name";
  for (const auto& column : columns) csv += "," + csvCell(headerOf(column));
  if (groupBy.empty() && !rows.empty() && !rows.front().cluster.empty()) csv += ",cluster";
  for (const auto& row : groupBy.empty() ? byNamespace() : groupedBy(groupBy)) {
    csv += "\r\n" + csvCell(row.name);
    for (const auto value : row.values) csv += std::isnan(value) ? "," : fmt::format(",{}", rounded(value, steps));
    if (!row.cluster.empty()) csv += "," + csvCell(row.cluster);
  }
  return csv + "\r\n";
}

}  // namespace downscaler::operations
