#include "downscaler/operations/report.hpp"

#include <fmt/core.h>

#include <cmath>

#include "downscaler/operations/json.hpp"

namespace downscaler::operations {
namespace {

using json::Node;

Node weekAsJson(const Report& report) {
  const auto& survey = *report.week;
  auto awake = Node::array();
  for (const auto& workload : report.largestSleepless()) awake.push(toJson(workload));
  auto root = Node::object({{"from", formatTimestamp(survey.start)},
                            {"until", formatTimestamp(survey.start + schedule::oneWeek)},
                            {"whatIf", Node::arrayOf(report.whatIf)},
                            {"neverAsleep", awake},
                            {"nodes", Node()}});
  root.set("notSized", Node::arrayOf(survey.notSized, [](const workload::ObjectKey& key) {
             return Node::object({{"kind", key.kind()}, {"namespace", key.ns.view()}, {"name", key.name}});
           }));
  for (const auto& [resource, count] : survey.notCounted) root.setAt({"notCounted", resource}, count);
  if (survey.nodes) {
    auto names = Node::array();
    for (const auto& node : *survey.nodes) {
      if (node.couldEmpty) names.push(node.name);
    }
    root.set("nodes", Node::object({{"estimate", true},
                                    {"method", survey::nodeEstimateMethod},
                                    {"at", formatTimestamp(survey.quietest)},
                                    {"total", survey.nodes->size()},
                                    {"couldEmpty", names},
                                    {"couldEmptyWithoutSleep", Node::arrayOf(report.emptiableNodes(true))}}));
  }
  return root.mergePatch(findingsAsJson(survey));
}

/// Requests multiplied by hours. Load balancers and `hourly-cost` need no node to go.
struct Removal {
  workload::Resources removed;
  workload::Resources withoutNodes;
  std::optional<workload::Resources> stillPaid;  ///< Unset if the nodes were seen for only a part of the time.
};

Removal removalIn(const Period& period) {
  workload::Resources freed;
  for (const auto& row : period.rows) freed += row.usage.asleep * (1 / secondsInAnHour);
  Removal removal{period.removed * (1 / secondsInAnHour)};
  for (const auto name : {workload::resource::loadBalancer, workload::resource::hourlyCost})
    removal.withoutNodes.add(name, freed.of(name));
  if (period.sawNodesThroughout)
    removal.stillPaid = larger(freed + ((removal.removed + removal.withoutNodes) * -1), {});
  return removal;
}

Node removalAsJson(const Period& period, const Prices& prices) {
  const auto [removed, withoutNodes, stillPaid] = removalIn(period);
  const bool known = period.sawNodes;
  const auto ifKnown = [known](double value) { return known ? Node(rounded(value, 1e6)) : Node(); };
  auto others = Node::object();
  for (const auto& [name, hours] : removed.others) others.set(name.view(), rounded(hours, 1e6));
  auto node = Node::object({{"cpuCoreHoursRemoved", ifKnown(removed.cores)},
                            {"cpuCoreHoursStillPaid", stillPaid ? Node(rounded(stillPaid->cores, 1e6)) : Node()},
                            {"resourceHoursRemoved", known ? others : Node()},
                            {"nodeHours", ifKnown(period.nodeSeconds / secondsInAnHour)}});
  if (!prices.given()) return node;
  return node.set("moneyRemoved", ifKnown(prices.moneyFor(removed + withoutNodes)))
      .set("moneyStillPaid", stillPaid ? Node(rounded(prices.moneyFor(*stillPaid), 1e6)) : Node());
}

std::string amountInWords(double money, double coreHours, const Prices& prices) {
  if (!prices.given()) return figure(coreHours) + " core-hours";
  return moneyFigure(money) + (prices.currency.empty() ? "" : " " + prices.currency);
}

Node monthAsJson(const Report& report) {
  const auto& period = *report.period;
  return Node::object({{"month", period.months.describe()},
                       {"from", formatTimestamp(period.months.start())},
                       {"until", formatTimestamp(period.months.end())},
                       {"partial", !period.gaps.empty() || !report.ledgers.failures.empty()},
                       {"gaps", period.gaps},
                       {"hoursCovered", rounded(static_cast<double>(period.covered.count()) / secondsInAnHour)},
                       {"countedUntil", formatTimestamp(period.countedUntil)},
                       {"droppedLabels", Node::arrayOf(period.droppedLabels)},
                       {"notChecked", Node::arrayOf(report.ledgers.failures)}});
}

}  // namespace

std::vector<std::string> describeRemoval(const Period& period, const Prices& prices) {
  if (!period.sawNodes)
    return {"How much of that really left the cluster is unknown, since the ledger has no record of the nodes."};
  const auto [removed, withoutNodes, stillPaid] = removalIn(period);
  auto details = prices.given() ? figure(removed.cores) + " core-hours, " : "";
  for (const auto& [name, hours] : removed.others)
    details += fmt::format("{} hours of {}, ", figure(hours), name.view());
  const auto gone =
      fmt::format("Really removed: {}, by a cautious estimate ({}while the nodes that stayed ran for {} node-hours).",
                  amountInWords(prices.moneyFor(removed + withoutNodes), removed.cores, prices), details,
                  figure(period.nodeSeconds / secondsInAnHour));
  if (!stillPaid) return {gone, "The nodes were seen for only a part of that time, so it may be more."};
  return {gone, fmt::format("Still paid for, because nodes stayed: {}. `downscaler doctor` says why they stay.",
                            amountInWords(prices.moneyFor(*stillPaid), stillPaid->cores, prices))};
}

std::vector<std::string> Report::headlines() const {
  const auto freed = amountInWords(table.totalOf("money"), table.totalOf("cpuCoreHoursFreed"), prices);
  std::vector<std::string> lines;
  if (const auto percent = table.totalOf("percent"); std::isnan(percent)) {
    lines = {"With no sleep: unknown, since an earlier release kept the ledger.", fmt::format("Freed: {}.", freed)};
  } else {
    lines = {fmt::format("With no sleep: {}.",
                         amountInWords(table.totalOf("baselineMoney"), table.totalOf("baselineCpuCoreHours"), prices)),
             fmt::format("Freed: {}, or {:.0f}% of that.", freed, percent)};
  }
  if (period && part.empty()) std::ranges::move(describeRemoval(*period, prices), std::back_inserter(lines));
  if (period && !part.empty()) lines.emplace_back("What was really removed is known only for the whole cluster.");
  std::ranges::copy(table.caveats, std::back_inserter(lines));
  return lines;
}

std::vector<std::string> Report::emptiableNodes(bool awake) const {
  std::vector<std::string> names;
  for (const auto& node : *week->nodes) {
    if (node.couldEmpty && node.couldEmptyAwake == awake) names.push_back(node.name);
  }
  return names;
}

std::span<const Survey::SleeplessWorkload> Report::largestSleepless() const {
  return std::span(week->sleepless).first(std::min(week->sleepless.size(), mostSleepless));
}

std::string describePart(const Selection& selection) {
  const auto& names = selection.namespaces;
  std::vector<std::string> parts;
  if (!names.empty()) parts.push_back((names.size() == 1 ? "namespace " : "namespaces ") + text::join(names, ", "));
  if (selection.selector) parts.push_back("what matches " + selection.selector->describe());
  return text::join(parts, ", and there ");
}

Node toJson(const Prices& prices) {
  if (!prices.given()) return {};
  auto node =
      Node::object({{"cpuCoreHour", prices.coreHour.value_or(0)}, {"memoryGiBHour", prices.gibHour.value_or(0)}});
  for (const auto& [name, price] : prices.others) node.setAt({"resourceHour", name}, price);
  return node;
}

json::PackedArray toTables(const LedgerSet& ledgers, const Prices& prices, const std::set<Symbol>* visible) {
  std::vector<Period> periods;
  workload::Resources everFreed;
  for (const auto month : ledgers.months()) {
    auto period = Period::of(ledgers, {month, month}).value();
    std::erase_if(period.rows,
                  [&](const auto& row) { return visible != nullptr && !visible->contains(Symbol(row.name)); });
    for (const auto& row : period.rows) everFreed += row.usage.asleep;
    if (visible == nullptr || !period.rows.empty()) periods.push_back(std::move(period));
  }
  const bool isWhole = visible == nullptr && describePart(ledgers.selection).empty();
  json::PackedArray tables;
  for (const auto& period : periods) {
    auto table = ReportTable::of(period, prices, everFreed).toTable();
    table.set("month", period.months.describe())
        .set("gaps", period.gaps)
        .set("droppedLabels", Node::arrayOf(period.droppedLabels));
    table.set("removal", isWhole ? Node::arrayOf(describeRemoval(period, prices)) : Node::array());
    tables.push(json::Packed(table));
  }
  return tables;
}

Node toJson(const Survey::SleeplessWorkload& workload) {
  const auto& [key, requests, reason] = workload;
  return Node::object({{"kind", key.kind()},
                       {"namespace", key.ns.view()},
                       {"name", key.name},
                       {"cpuCores", rounded(requests.cores)},
                       {"memoryGiB", rounded(requests.bytes / gibibyte)},
                       {"reason", reason}});
}

Node toJson(const Report& report) {
  auto root = (report.week ? weekAsJson(report) : monthAsJson(report)).set("currency", report.prices.currency);
  if (!report.part.empty()) root.set("onlyFor", report.part);
  if (report.prices.given()) root.set("prices", toJson(report.prices));
  if (report.period && report.part.empty())
    return report.table.toJson(std::move(root), report.groupBy, removalAsJson(*report.period, report.prices));
  return report.table.toJson(std::move(root), report.groupBy, Node::object());
}

}  // namespace downscaler::operations
