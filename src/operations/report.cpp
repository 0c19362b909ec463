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

Node monthAsJson(const Report& report) {
  const auto& ledger = report.ledger();
  return Node::object({{"month", controller::formatMonth(ledger.month)},
                       {"from", formatTimestamp(controller::startOf(ledger.month))},
                       {"until", formatTimestamp(controller::endOf(ledger.month))},
                       {"partial", !describeGaps(ledger).empty()},
                       {"hoursCovered", rounded(static_cast<double>(ledger.covered.count()) / 3600)},
                       {"countedUntil", formatTimestamp(ledger.countedUntil)},
                       {"droppedLabels", Node::arrayOf(ledger.droppedLabels)},
                       {"notChecked", Node::arrayOf(report.ledgers.failures)}});
}

}  // namespace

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
  if (!names.empty())
    parts.push_back((names.size() == 1 ? "namespace " : "namespaces ") +
                    text::join({names.begin(), names.end()}, ", "));
  if (selection.selector) parts.push_back("what matches " + selection.selector->describe());
  return text::join(parts, ", and there ");
}

std::string describeGaps(const controller::Ledger& ledger) {
  using std::chrono::hours;
  const auto end = controller::endOf(ledger.month);
  const auto length = end - controller::startOf(ledger.month);
  // Each restart misses a few seconds.
  if (ledger.covered + std::chrono::minutes(30) >= length) return "";
  return fmt::format("only partly covered: {} of its {} hours were counted{}", ledger.covered / hours(1),
                     length / hours(1),
                     ledger.countedUntil < end ? ", up to " + formatTimestamp(ledger.countedUntil) : "");
}

Node toJson(const Prices& prices) {
  if (!prices.given()) return {};
  return Node::object({{"cpuCoreHour", prices.coreHour.value_or(0)}, {"memoryGiBHour", prices.gibHour.value_or(0)}});
}

Node toTable(const controller::Ledger& ledger, const Prices& prices) {
  auto table = ReportTable::of(ledger, prices).toTable();
  table.set("month", controller::formatMonth(ledger.month)).set("gaps", describeGaps(ledger));
  table.set("droppedLabels", Node::arrayOf(ledger.droppedLabels));
  return table;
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
  return root.mergePatch(report.table.toJson(report.groupBy));
}

}  // namespace downscaler::operations
