#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/diff.hpp"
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

std::string summaryOf(const std::vector<operations::UnitStatus>& units) {
  std::map<plan::State, std::size_t> byState;
  for (const auto& unit : units) ++byState[unit.state];
  std::vector<std::string> parts;
  parts.reserve(byState.size());
  for (const auto& [state, count] : byState) parts.push_back(fmt::format("{} {}", count, plan::nameOf(state)));
  return fmt::format("{}: {}; {} to change", text::counted(units.size(), "workload"), text::join(parts, ", "),
                     std::ranges::count_if(units, [](const auto& unit) { return !unit.changes.empty(); }));
}

operations::Lookup ownLookup(const Arguments& arguments, const operations::Source& source,
                             operations::Settings settings) {
  announce(settings, arguments);
  operations::SettingsInForce own;
  own.daemons.push_back(withoutDaemon(std::move(settings), source));
  return {source, {.selector = arguments.read("selector", Selector::parse)}, std::move(own)};
}

operations::Lookup adoptedLookup(const Arguments& arguments, const operations::Source& source) {
  operations::Selection selection{.selector = arguments.read("selector", Selector::parse)};
  if (!arguments.isOn("all-namespaces"))
    selection.namespaces = arguments.read("namespace", parseNamespaces).value_or(Namespaces());
  auto settings = settingsInForce(arguments, source, selection.namespaces);
  if (!settings.complete())
    throw std::runtime_error("cannot read all of the daemon's settings; give its flags, and --daemon=none");
  return {source, std::move(selection), std::move(settings)};
}

int runDiff(const Arguments& arguments, Instant at, std::string_view output) {
  OpenSource open(arguments);
  auto after = adoptedLookup(arguments, open.source());
  // With no daemon, the other flags stand for it.
  auto installed = arguments;
  std::erase_if(installed.flags, [&](const auto& flag) {
    return after.settings().found() ? isSetting(flag.first) : flag.first == "policy";
  });
  auto before = adoptedLookup(installed, open.source());
  open.run([&](kube::Pipeline& steps) {
    operations::loadWeek(steps, before);
    operations::loadWeek(steps, after);
  });
  const auto diff = operations::diff(before, after, at);
  open.wipeProgress();
  tell("Before: " + before.settings().origin);
  tell("After: " + after.settings().origin);
  if (output == "json") printJson(operations::toJson(diff));
  if (output != "json") {
    printDiff(diff, Terminal(arguments.environment));
    tell(fmt::format("Something changes in {} of {}", diff.changedNamespaces,
                     text::counted(diff.namespaces, "namespace")));
  }
  return exitCodeOf(diff.failed || (arguments.isOn("exit-code") && !diff.groups.empty()));
}

}  // namespace

int runPlan(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments);
  if (arguments.isOn("diff")) return runDiff(arguments, at, output);
  if (arguments.isOn("exit-code")) throw UsageError("--exit-code goes with --diff");
  const bool adopts = !text::equalsIgnoringCase(arguments.text("daemon", "none"), "none");
  // Wrong flags are told before anything is opened.
  auto own = adopts ? std::nullopt : std::optional(settingsOf(arguments));
  OpenSource open(arguments);
  auto lookup = own ? ownLookup(arguments, open.source(), std::move(*own)) : adoptedLookup(arguments, open.source());
  open.run([&](kube::Pipeline& steps) { lookup.load(steps); });
  const auto plan = operations::planOf(lookup, at);
  open.wipeProgress();
  if (adopts) tell("Settings: " + lookup.settings().origin);
  if (output == "json") printJson(operations::toJson(plan));
  if (output != "json") printTable(plan.items, Terminal(arguments.environment));
  for (const auto& resource : plan.annotatedButLeftOut)
    log::warning(fmt::format("some {} have settings, but --include-resources leaves them out", resource));
  if (plan.items.empty()) log::warning("found nothing of the kinds in --include-resources");
  if (!plan.items.empty() && output != "json") tell(summaryOf(plan.items));
  return exitCodeOf(plan.failed);
}

}  // namespace downscaler::cli
