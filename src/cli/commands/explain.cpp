#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/operations/statuses.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/overrides.hpp"
#include "output/units.hpp"
#include "output/week.hpp"

namespace downscaler::cli {
namespace {

using plan::TimelineEntry;

constexpr Seconds cellLength = std::chrono::minutes(30);

Cell markOf(const TimelineEntry& entry) {
  if (entry.asleep) return {"\u00b7", Colour::Blue};
  if (entry.peak) return {"\u25b2", Colour::Yellow};
  if (entry.state == plan::State::Invalid) return {"!", Colour::Red};
  if (entry.state == plan::State::Unknown) return {"?", Colour::Dim};
  if (entry.state == plan::State::Excluded) return {"\u2591", Colour::Dim};
  return {"\u2588", Colour::Green};
}

/// Each cell shows the entry that has most of its time.
Cell cellAt(const std::vector<TimelineEntry>& week, Instant start) {
  const auto share = [&](const TimelineEntry& entry) {
    return std::min(entry.end, start + cellLength) - std::max(entry.start, start);
  };
  const auto longest = std::ranges::max_element(week, {}, share);
  return share(*longest) > Seconds(0) ? markOf(*longest) : Cell{" "};
}

/// One row of the picture of a week. Local times are costly, so all workloads share these.
struct DayRow {
  std::string label;
  std::vector<Instant> cells;
};

std::vector<DayRow> daysFrom(Instant at) {
  std::vector<DayRow> rows;
  for (int day = 0; localTime(at, day, Seconds(0)) < at + schedule::oneWeek; ++day) {
    auto& row = rows.emplace_back(DayRow{formatLocal(localTime(at, day, std::chrono::hours(12)), "%a %d %b")});
    for (Seconds time(0); time < schedule::oneDay; time += cellLength) row.cells.push_back(localTime(at, day, time));
  }
  return rows;
}

std::string drawComingWeek(const std::vector<TimelineEntry>& week, const std::vector<DayRow>& days,
                           const Terminal& terminal) {
  std::vector<DayInPicture> rows;
  for (const auto& [label, cells] : days) {
    auto& row = rows.emplace_back(DayInPicture{label});
    for (const auto start : cells) row.halfHours.push_back(cellAt(week, start));
  }
  const bool unknown = week.back().state == plan::State::Unknown;
  return drawWeek(
      "The coming week, in " + formatLocal(week.front().start, "%Z"), rows,
      fmt::format("\u2588 up  \u00b7 asleep  \u25b2 peak  \u2591 excluded  ! invalid{}", unknown ? "  ? unknown" : ""),
      terminal);
}

std::string describeAutoscaler(const operations::AutoscalerStatus& autoscaler) {
  if (!autoscaler.bounds) return autoscaler.key.describe();
  const auto& [min, max] = *autoscaler.bounds;
  return fmt::format("{}, {}-{} replicas{}", autoscaler.key.describe(), min.value_or(1),
                     max ? std::to_string(*max) : "",
                     autoscaler.saved ? ", saved " + describeSavedBounds(autoscaler) : "");
}

/// The daemon has read some in that namespace, and we have read none.
bool mayMissHpas(const operations::Lookup& lookup, const Symbol& ns) {
  const auto hasHpas = [](const controller::PublishedStatus* status) {
    return std::ranges::count(status->kinds.resources, "horizontalpodautoscalers", &kube::Resource::plural) > 0;
  };
  const auto& statuses = lookup.source().statuses;
  return statuses != nullptr && std::ranges::any_of(statuses->in(ns), hasHpas) &&
         std::ranges::all_of(lookup.choices(ns), [](const auto& choice) { return choice.unit.autoscalers.empty(); });
}

void printText(const operations::Explanation& unit, Instant at, const Terminal& terminal, bool seesHpas) {
  const auto line = [&](std::string_view label, const std::string& value, Colour colour = Colour::None) {
    print(fmt::format("{:<13}{}\n", label, terminal.paint(value, colour)));
  };
  print(terminal.paint(unit.key.describe(), Colour::Bold) + "\n");
  line("State:", describeState(unit), colourOf(unit.state));
  line("Because:", withLocalTimes(unit.reason, at));
  line("Phase:", cellOf(unit.phase).text, cellOf(unit.phase).colour);
  if (const auto& obstacle = unit.obstacle) {
    line("Cause:", withLocalTimes(obstacle->message, at), obstacle->isError() ? Colour::Red : Colour::None);
    if (!obstacle->fix.empty()) line("Fix:", obstacle->fix);
  }
  if (unit.readyReplicas) line("Ready:", describeReadiness(unit));
  if (unit.replicas)
    line("Replicas:", unit.savedReplicas ? fmt::format("{}, saved {}", *unit.replicas, *unit.savedReplicas)
                                         : std::to_string(*unit.replicas));
  if (unit.autoscalers.empty()) line("Autoscaler:", seesHpas ? "none" : "unknown, since you may not list HPAs");
  for (const auto& autoscaler : unit.autoscalers) line("Autoscaler:", describeAutoscaler(autoscaler));
  if (unit.learntWakeAhead) line("Wakes ahead:", "by " + formatDuration(*unit.learntWakeAhead));
  if (!unit.stillToDo.empty()) line("Still to do:", unit.stillToDo);
  const auto* none = unit.week.back().state == plan::State::Unknown ? "unknown" : "none";
  line("Next change:", unit.nextChange ? formatMoment(*unit.nextChange, at) : none);
  for (const auto& warning : unit.warnings) line("Warning:", withLocalTimes(warning.describe(), at), Colour::Yellow);
  std::vector<std::vector<Cell>> rows;
  rows.reserve(unit.settings.size());
  for (const auto& [key, value, source, isDefault] : unit.settings) {
    const auto colour = isDefault ? Colour::Dim : Colour::None;
    rows.push_back({{key, colour}, {std::string(text::prefix(value, 200)), colour}, {source, colour}});
  }
  if (rows.empty()) return;
  print("\n");
  terminal.table({"SETTING", "VALUE", "FROM"}, std::move(rows));
}

/// Each distinct week once, under the workloads that have it.
void printByWeek(const operations::Answer<operations::Explanation>& answer, const Terminal& terminal) {
  std::vector<std::pair<std::string, std::vector<std::vector<Cell>>>> groups;
  const auto days = daysFrom(answer.at);
  for (const auto& unit : answer.items) {
    const auto week = drawComingWeek(unit.week, days, terminal);
    auto group = std::ranges::find(groups, week, [](const auto& one) -> const std::string& { return one.first; });
    if (group == groups.end()) group = groups.insert(group, {week, {}});
    group->second.push_back({{unit.key.describe()},
                             {describeState(unit), colourOf(unit.state)},
                             {unit.nextChange ? formatMoment(*unit.nextChange, answer.at) : "-"},
                             cellOf(unit.phase),
                             {withLocalTimes(describeReason(unit), answer.at)}});
  }
  for (auto& [week, rows] : groups) {
    if (&week != &groups.front().first) print("\n");
    terminal.table({"WORKLOAD", "STATE", "NEXT CHANGE", "PHASE", "BECAUSE"}, std::move(rows));
    print(week);
  }
  std::map<Symbol, Seconds> wakeAhead;
  for (const auto& unit : answer.items) {
    if (unit.learntWakeAhead) wakeAhead.emplace(unit.key.ns, *unit.learntWakeAhead);
  }
  for (const auto& [ns, length] : wakeAhead)
    print(fmt::format("\nNamespace {} wakes ahead by {}.\n", ns.view(), formatDuration(length)));
  logWarnings({answer.items.begin(), answer.items.end()});
}

}  // namespace

int runExplain(const Arguments& arguments) {
  const auto at = timeOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  if (arguments.operands.empty() && arguments.find("selector") == nullptr)
    throw UsageError("name a workload or a namespace, like deploy/web or namespace/shop");
  Inquiry inquiry(arguments, Inquiry::Breadth::OwnNamespace,
                  isWhatIf(arguments) ? Inquiry::StatusUse::None : Inquiry::StatusUse::Decisions);
  auto& lookup = inquiry.lookup();
  inquiry.run([&](kube::Pipeline& steps) { operations::loadTargets(steps, lookup, at); });
  const auto units = operations::statusAt(lookup, {}, at).items;
  if (units.empty()) throw std::runtime_error("nothing was found");
  const auto evidence = inquiry.evidenceFor(units);
  const auto choices = lookup.choices();
  auto answer = operations::explanationAt(lookup, evidence, at, choices);
  answer.overrides = operations::overridesReaching(lookup, choices, at);
  inquiry.tellOfSource(arguments, units, at);
  if (output == "json") {
    printJson(operations::toJson(answer));
    return exitCodeOf(answer.failed);
  }
  const Terminal terminal(arguments.environment);
  if (lookup.selection().namesNamespaces()) {
    printByWeek(answer, terminal);
  } else {
    const auto days = daysFrom(at);
    std::map<Symbol, bool> seesHpas;
    for (const auto& unit : answer.items) {
      if (&unit != &answer.items.front()) print("\n");
      if (!seesHpas.contains(unit.key.ns)) seesHpas[unit.key.ns] = !mayMissHpas(lookup, unit.key.ns);
      printText(unit, at, terminal, seesHpas[unit.key.ns]);
      print(drawComingWeek(unit.week, days, terminal));
    }
  }
  if (!answer.overrides.empty()) print("\n");
  for (const auto& placed : answer.overrides) print(describePlaced(placed, at) + "\n");
  return exitCodeOf(answer.failed);
}

}  // namespace downscaler::cli
