#include <fmt/core.h>

#include <algorithm>

#include "commands.hpp"
#include "downscaler/support/log.hpp"
#include "plan_item.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

void printTable(const std::vector<PlanItem>& items, const Terminal& terminal) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(items.size());
  for (const auto& item : items) {
    rows.push_back({{item.unit.key.ns.str()},
                    {item.name()},
                    {item.describeState(), colourOf(item.decision.state)},
                    {item.describeChanges()},
                    {item.nextChange ? formatTimestamp(*item.nextChange) : "-"},
                    {item.decision.reason}});
  }
  terminal.table({"NAMESPACE", "NAME", "STATE", "CHANGES", "NEXT CHANGE", "REASON"}, std::move(rows));
  logWarnings(items);
}

int show(const Snapshot& snapshot, const Settings& settings, const Arguments& arguments) {
  const auto at = timeOf(arguments);
  std::vector<PlanItem> items;
  std::set<std::string> annotatedButLeftOut;
  snapshot.forEachUnit([&](const workload::Unit& unit) {
    PlanItem item(unit, settings.planner, at);
    if (item.decision.relevant) {
      items.push_back(std::move(item));
    } else if (unit.workload != nullptr && !unit.workload->settings.empty()) {
      annotatedButLeftOut.insert(unit.workload->kind->resource());
    }
  });

  if (outputOf(arguments) == "json") {
    auto list = json::Node::array();
    for (const auto& item : items) list.push(item.toJson());
    printJson(json::Node::object({{"at", formatTimestamp(at)}}).set("items", std::move(list)));
  } else {
    printTable(items, Terminal(arguments.environment));
  }
  for (const auto& resource : annotatedButLeftOut)
    log::warning(fmt::format("some {} have settings, but --include-resources leaves them out", resource));
  if (items.empty()) log::warning("found nothing of the kinds in --include-resources");
  return exitCodeOf(items, snapshot.incomplete());
}

}  // namespace

int runPlan(const Arguments& arguments) {
  Settings settings(arguments);
  timeOf(arguments);
  outputOf(arguments);
  settings.announce(arguments);
  if (const auto files = arguments.all("filename"); !files.empty())
    return show(Snapshot(Manifests(files), settings), settings, arguments);
  Cluster cluster(arguments);
  return show(Snapshot(cluster.client, settings), settings, arguments);
}

}  // namespace downscaler::cli
