#include <fmt/core.h>

#include <algorithm>

#include "commands.hpp"
#include "local_time.hpp"
#include "lookup.hpp"
#include "plan_item.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

using json::Node;
using plan::Phase;

constexpr Seconds cellLength = std::chrono::minutes(30);

std::string keyName(const policy::Entry& entry) {
  return std::string(policy::annotationOf(entry.key).substr(policy::keyPrefix.size()));
}

Cell cellOf(const Phase& phase) {
  if (phase.asleep) return {"\u00b7", Colour::Blue};
  if (phase.peak) return {"\u25b2", Colour::Yellow};
  if (phase.state == plan::State::Invalid) return {"!", Colour::Red};
  if (phase.state == plan::State::Excluded) return {"\u2591", Colour::Dim};
  return {"\u2588", Colour::Green};
}

/// Each cell shows the phase that has most of its time.
Cell cellAt(const std::vector<Phase>& week, Instant start) {
  const auto share = [&](const Phase& phase) {
    return std::min(phase.end, start + cellLength) - std::max(phase.start, start);
  };
  const auto longest = std::ranges::max_element(week, {}, share);
  return share(*longest) > Seconds(0) ? cellOf(*longest) : Cell{" "};
}

void printWeek(const std::vector<Phase>& week, Instant at, const Terminal& terminal) {
  std::string out = fmt::format("\nThe coming week, in {}:\n{:13}", formatLocal(at, "%Z"), "");
  for (int hour = 0; hour < 24; hour += 3) out += fmt::format("{:<6}", hour);
  for (int day = 0; localTime(at, day, Seconds(0)) < week.back().end; ++day) {
    out += formatLocal(localTime(at, day, std::chrono::hours(12)), "\n  %a %d %b ");
    for (Seconds time(0); time < schedule::oneDay; time += cellLength) {
      const auto cell = cellAt(week, localTime(at, day, time));
      out += terminal.paint(cell.text, cell.colour);
    }
  }
  print(out + "\n  \u2588 up  \u00b7 asleep  \u25b2 peak  \u2591 excluded  ! invalid\n");
}

std::string describeAutoscaler(const workload::Record& record) {
  if (record.kind->strategy != workload::Strategy::Bounds || record.managedByKeda) return record.key.describe();
  return fmt::format("{}, {}-{} replicas{}", record.key.describe(), record.count().value_or(1),
                     workload::textOf(record.second.value),
                     record.saved.hasOriginals() ? ", saved " + describeSavedBounds(record) : "");
}

void printText(const PlanItem& item, const std::vector<policy::Entry>& settings, const Terminal& terminal) {
  const auto line = [&](std::string_view label, const std::string& value, Colour colour = Colour::None) {
    print(fmt::format("{:<13}{}\n", label, terminal.paint(value, colour)));
  };
  print(terminal.paint(item.unit.subject().key.describe(), Colour::Bold) + "\n");
  line("State:", item.describeState(), colourOf(item.decision.state));
  line("Because:", item.decision.reason);
  if (const auto replicas = replicasOf(item.unit)) {
    const auto saved = savedReplicas(item.unit);
    line("Replicas:", saved ? fmt::format("{}, saved {}", *replicas, *saved) : std::to_string(*replicas));
  }
  if (item.unit.autoscalers.empty()) line("Autoscaler:", "none");
  for (const auto* autoscaler : item.unit.autoscalers) line("Autoscaler:", describeAutoscaler(*autoscaler));
  if (!item.decision.patches.empty()) line("Still to do:", item.describeChanges());
  line("Next change:", item.nextChange ? formatLocal(*item.nextChange) : "none");
  for (const auto& warning : item.decision.warnings) line("Warning:", warning.describe(), Colour::Yellow);
  std::vector<std::vector<Cell>> rows;
  rows.reserve(settings.size());
  for (const auto& entry : settings) {
    const auto colour = entry.source.level == policy::Level::Default ? Colour::Dim : Colour::None;
    rows.push_back({{keyName(entry), colour},
                    {std::string(text::prefix(entry.text, 200)), colour},
                    {entry.source.describe(), colour}});
  }
  print("\n");
  terminal.table({"SETTING", "VALUE", "FROM"}, std::move(rows));
}

Node toJson(const PlanItem& item, const std::vector<policy::Entry>& settings, const std::vector<Phase>& week) {
  auto entries = Node::array();
  for (const auto& entry : settings)
    entries.push(Node::object({{"key", keyName(entry)}, {"value", entry.text}, {"source", entry.source.describe()}}));
  auto phases = Node::array();
  for (const auto& phase : week) {
    phases.push(Node::object({{"from", formatTimestamp(phase.start)},
                              {"until", formatTimestamp(phase.end)},
                              {"state", plan::nameOf(phase.state)},
                              {"peak", phase.peak},
                              {"asleep", phase.asleep},
                              {"reason", phase.reason}}));
  }
  return item.toDetailedJson().set("settings", std::move(entries)).set("week", std::move(phases));
}

}  // namespace

int runExplain(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  if (arguments.operands.empty() && arguments.find("selector") == nullptr)
    throw UsageError("name a workload, like deploy/web");
  Lookup lookup(arguments, Lookup::Breadth::OwnNamespace);
  const auto choices = lookup.read();
  lookup.requireTargets(choices);
  if (choices.empty()) throw std::runtime_error("nothing was found");
  tell("Settings: " + lookup.origin());
  const Terminal terminal(arguments.environment);
  std::vector<PlanItem> items;
  auto list = Node::array();
  for (const auto& [unit, settings] : choices) {
    const auto& item = items.emplace_back(unit, settings->planner, at);
    const auto entries = settings->planner.settingsOf(unit);
    const auto week = settings->planner.timeline(unit, at, at + schedule::oneWeek);
    if (output == "json") {
      list.push(toJson(item, entries, week));
    } else {
      if (items.size() > 1) print("\n");
      printText(item, entries, terminal);
      printWeek(week, at, terminal);
    }
  }
  if (output == "json")
    printJson(
        Node::object({{"at", formatTimestamp(at)}, {"settingsFrom", lookup.origin()}}).set("items", std::move(list)));
  return exitCodeOf(items, lookup.incomplete());
}

}  // namespace downscaler::cli
