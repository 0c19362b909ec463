#include <fmt/core.h>

#include "commands.hpp"
#include "downscaler/plan/savings.hpp"
#include "local_time.hpp"
#include "lookup.hpp"
#include "plan_item.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

std::string describeSaved(const workload::Unit& unit) {
  std::vector<std::string> parts;
  if (const auto replicas = savedReplicas(unit)) parts.push_back(std::to_string(*replicas));
  if (const auto* hpa = hpaOf(unit); hpa != nullptr && hpa->saved.hasOriginals())
    parts.push_back("hpa " + describeSavedBounds(*hpa));
  if (parts.empty() && plan::isAsleep(unit)) return "yes";
  return parts.empty() ? "-" : text::join(parts, ", ");
}

void printTable(const std::vector<PlanItem>& items, const Terminal& terminal) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(items.size());
  for (const auto& item : items) {
    const auto replicas = replicasOf(item.unit);
    const auto pending = item.decision.patches.empty() ? "" : "; still to do: " + item.describeChanges();
    rows.push_back({{item.unit.key.ns.str()},
                    {item.name()},
                    {item.describeState(), colourOf(item.decision.state)},
                    {replicas ? std::to_string(*replicas) : "-"},
                    {describeSaved(item.unit)},
                    {item.nextChange ? formatLocal(*item.nextChange) : "-"},
                    {item.decision.reason + pending}});
  }
  terminal.table({"NAMESPACE", "NAME", "STATE", "REPLICAS", "SAVED", "NEXT CHANGE", "REASON"}, std::move(rows));
}

}  // namespace

int runStatus(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments);
  Lookup lookup(arguments, Lookup::Breadth::OwnNamespace);
  const auto choices = lookup.read();
  lookup.requireTargets(choices);
  std::vector<PlanItem> items;
  for (const auto& [unit, settings] : choices) {
    PlanItem item(unit, settings->planner, at);
    const bool named = !lookup.targets().empty() && !lookup.targets().front().isNamespace();
    if (item.decision.relevant || named || plan::isAsleep(unit)) items.push_back(std::move(item));
  }
  tell("Settings: " + lookup.origin());
  if (output == "json") {
    auto list = json::Node::array();
    for (const auto& item : items) list.push(item.toDetailedJson());
    printJson(json::Node::object({{"at", formatTimestamp(at)}, {"settingsFrom", lookup.origin()}})
                  .set("items", std::move(list)));
  } else if (items.empty()) {
    tell(lookup.namespaces().empty() ? "Nothing was found." : "Nothing was found in this namespace; try -A.");
  } else {
    printTable(items, Terminal(arguments.environment));
    logWarnings(items);
  }
  return exitCodeOf(items, lookup.incomplete());
}

}  // namespace downscaler::cli
