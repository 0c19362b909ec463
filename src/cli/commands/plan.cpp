#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/units.hpp"

namespace downscaler::cli {
namespace {

void printTable(const std::vector<operations::UnitStatus>& units, const Terminal& terminal) {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(units.size());
  for (const auto& unit : units) {
    rows.push_back({{unit.key.ns.str()},
                    {shortNameOf(unit.key)},
                    {describeState(unit), colourOf(unit.state)},
                    {unit.stillToDo.empty() ? "-" : unit.stillToDo},
                    {unit.nextChange ? formatTimestamp(*unit.nextChange) : "-"},
                    {unit.reason}});
  }
  terminal.table({"NAMESPACE", "NAME", "STATE", "CHANGES", "NEXT CHANGE", "REASON"}, std::move(rows));
  logWarnings(units);
}

}  // namespace

int runPlan(const Arguments& arguments) {
  auto settings = settingsOf(arguments);
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments);
  announce(settings, arguments);
  const auto plan = operations::planOf(OpenSource(arguments).source(), settings, at);
  output == "json" ? printJson(operations::toJson(plan)) : printTable(plan.items, Terminal(arguments.environment));
  for (const auto& resource : plan.annotatedButLeftOut)
    log::warning(fmt::format("some {} have settings, but --include-resources leaves them out", resource));
  if (plan.items.empty()) log::warning("found nothing of the kinds in --include-resources");
  return exitCodeOf(plan.failed);
}

}  // namespace downscaler::cli
