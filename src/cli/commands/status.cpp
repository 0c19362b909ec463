#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/units.hpp"

namespace downscaler::cli {
namespace {

using operations::UnitStatus;

std::string describeSaved(const UnitStatus& unit) {
  std::vector<std::string> parts;
  if (unit.savedReplicas) parts.push_back(std::to_string(*unit.savedReplicas));
  for (const auto& autoscaler : unit.autoscalers) {
    if (autoscaler.saved) parts.push_back("hpa " + describeSavedBounds(autoscaler));
  }
  if (parts.empty()) return unit.asleep ? "yes" : "-";
  return text::join(parts, ", ");
}

void printTable(const std::vector<UnitStatus>& units, const Terminal& terminal) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(units.size());
  for (const auto& unit : units) {
    rows.push_back({{unit.key.ns.str()},
                    {shortNameOf(unit.key)},
                    {describeState(unit), colourOf(unit.state)},
                    {unit.replicas ? std::to_string(*unit.replicas) : "-"},
                    {describeSaved(unit)},
                    {unit.nextChange ? formatLocal(*unit.nextChange) : "-"},
                    {unit.reason + (unit.stillToDo.empty() ? "" : "; still to do: " + unit.stillToDo)}});
  }
  terminal.table({"NAMESPACE", "NAME", "STATE", "REPLICAS", "SAVED", "NEXT CHANGE", "REASON"}, std::move(rows));
  logWarnings(units);
}

}  // namespace

int runStatus(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments);
  Inquiry inquiry(arguments, Inquiry::Breadth::OwnNamespace);
  const auto status = operations::status(inquiry.lookup(), at);
  inquiry.wipeProgress();
  tell("Settings: " + status.settingsFrom);
  if (output == "json") {
    printJson(operations::toJson(status));
  } else if (status.items.empty()) {
    const bool everywhere = inquiry.lookup().selection().namespaces.empty();
    tell(everywhere ? "Nothing was found." : "Nothing was found in this namespace; try -A.");
  } else {
    printTable(status.items, Terminal(arguments.environment));
  }
  return exitCodeOf(status.failed);
}

}  // namespace downscaler::cli
