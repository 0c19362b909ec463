#include "downscaler/operations/json.hpp"

#include <ranges>

namespace downscaler::operations {
namespace {

using json::Node;

constexpr std::size_t mostUnitsListed = 10;
Node orNull(std::optional<Instant> instant) { return instant ? Node(formatTimestamp(*instant)) : Node(); }

Node identityOf(const workload::ObjectKey& key) {
  return Node::object({{"kind", key.kind()}, {"namespace", key.ns.view()}, {"name", key.name}});
}

Node changeAsJson(const FieldChange& change) {
  return Node::object({{"kind", change.object.kind()},
                       {"name", change.object.name},
                       {"field", change.field},
                       {"from", workload::toJson(change.from)},
                       {"to", workload::toJson(change.to)}});
}

Node warningAsJson(const plan::Warning& warning) {
  return identityOf(warning.object)
      .set("code", nameOf(warning.code))
      .set("message", warning.message)
      .set("fix", warning.fix);
}

Node autoscalerAsJson(const AutoscalerStatus& autoscaler) {
  auto node = Node::object({{"kind", autoscaler.key.kind()}, {"name", autoscaler.key.name}});
  if (!autoscaler.bounds) return node;
  const auto saved = autoscaler.saved.value_or(AutoscalerStatus::Bounds{});
  return node.set("minReplicas", autoscaler.bounds->min)
      .set("maxReplicas", autoscaler.bounds->max)
      .set("savedMinReplicas", saved.min)
      .set("savedMaxReplicas", saved.max);
}

Node decisionAsJson(const UnitStatus& unit) {
  auto node = identityOf(unit.key)
                  .set("state", plan::nameOf(unit.state))
                  .set("peak", unit.peak)
                  .set("reason", unit.reason)
                  .set("nextChange", orNull(unit.nextChange))
                  .set("changes", Node::arrayOf(unit.changes, changeAsJson))
                  .set("warnings",
                       Node::arrayOf(unit.warnings, [](const plan::Warning& warning) { return warning.describe(); }));
  if (!unit.warnings.empty()) node.set("warningDetails", Node::arrayOf(unit.warnings, warningAsJson));
  return node;
}

Node statusAsJson(const UnitStatus& unit) {
  Node obstacle;
  if (const auto& found = unit.obstacle)
    obstacle = Node::object({{"cause", found->message}, {"fix", found->fix}, {"failed", found->isError()}});
  return decisionAsJson(unit)
      .set("replicas", unit.replicas)
      .set("savedReplicas", unit.savedReplicas)
      .set("autoscalers", Node::arrayOf(unit.autoscalers, autoscalerAsJson))
      .set("phase", plan::nameOf(unit.phase))
      .set("readyReplicas", unit.readyReplicas)
      .set("obstacle", std::move(obstacle));
}

Node explanationAsJson(const Explanation& unit) {
  const auto settingAsJson = [](const plan::Details::Setting& setting) {
    return Node::object({{"key", setting.key}, {"value", setting.value}, {"source", setting.source}});
  };
  const auto entryAsJson = [](const plan::TimelineEntry& entry) {
    return Node::object({{"from", formatTimestamp(entry.start)},
                         {"until", formatTimestamp(entry.end)},
                         {"state", plan::nameOf(entry.state)},
                         {"peak", entry.peak},
                         {"asleep", entry.asleep},
                         {"reason", entry.reason}});
  };
  auto node = statusAsJson(unit);
  if (unit.learntWakeAhead) node.set("wakeAheadSeconds", unit.learntWakeAhead->count());
  return node.set("settings", Node::arrayOf(unit.settings, settingAsJson))
      .set("week", Node::arrayOf(unit.week, entryAsJson));
}

Node overrideAsJson(const plan::PlacedOverride& placed) {
  auto node = toJson(placed).set("action", nameOf(placed.action)).set("on", Node::arrayOf(placed.objects, identityOf));
  if (placed.limitedTo) node.set("limitedTo", formatTimestamp(*placed.limitedTo));
  return node;
}

Node overridesAsJson(const std::vector<policy::Override>& wakes) {
  return Node::arrayOf(wakes, [](const auto& wake) { return toJson(wake); });
}

template <typename Item, typename Convert>
Node answerAsJson(const Answer<Item>& answer, Convert convert) {
  auto root = Node::object({{"at", formatTimestamp(answer.at)}});
  if (!answer.settingsFrom.empty()) root.set("settingsFrom", answer.settingsFrom);
  root.set("items", Node::arrayOf(answer.items, convert));
  if (!answer.overrides.empty()) root.set("overrides", toJson(answer.overrides));
  return root;
}

}  // namespace

Node toJson(const Tags& labels) {
  auto node = Node::object();
  for (const auto& [key, value] : labels) node.set(key.view(), value.view());
  return node;
}

Node toJson(const plan::Warning& unit) {
  auto node = identityOf(unit.object).set("reason", unit.message).set("failed", unit.isError());
  if (unit.isError()) node.set("fix", unit.fix);
  return node;
}

Node firstFewAsJson(const std::vector<plan::Warning>& units) {
  return Node::arrayOf(units | std::views::take(mostUnitsListed),
                       [](const plan::Warning& unit) { return toJson(unit); });
}

Node toJson(const policy::Override& wake) {
  return Node::object({{"id", wake.id},
                       {"from", orNull(wake.from)},
                       {"until", policy::formatEnd(wake.until)},
                       {"by", wake.by},
                       {"reason", wake.reason}});
}

Node toJson(const std::vector<plan::PlacedOverride>& overrides) { return Node::arrayOf(overrides, overrideAsJson); }

Node toJson(const Plan& plan) { return answerAsJson(plan, decisionAsJson); }
Node toJson(const Answer<UnitStatus>& status) { return answerAsJson(status, statusAsJson); }
Node toJson(const NamespaceStatus& ns) {
  auto states = Node::object();
  for (const auto& [state, count] : ns.byState) states.set(plan::nameOf(state), count);
  return Node::object({{"name", ns.name.view()},
                       {"state", ns.state ? plan::nameOf(*ns.state) : "mixed"},
                       {"workloads", ns.workloads},
                       {"asleep", ns.asleep},
                       {"states", states},
                       {"nextChange", orNull(ns.nextChange)},
                       {"reason", ns.reason},
                       {"phase", plan::nameOf(ns.phase)},
                       {"notReady", firstFewAsJson(ns.notReady)},
                       {"running", firstFewAsJson(ns.running)},
                       {"stopped", firstFewAsJson(ns.stopped)}});
}

Node toJson(const std::vector<NamespaceStatus>& namespaces) {
  return Node::arrayOf(namespaces, [](const NamespaceStatus& ns) { return toJson(ns); });
}

Node toJson(const Diff& diff) {
  const auto sideAsJson = [](const Change::Side& side) {
    return Node::object({{"hoursAsleep", side.hoursAsleep},
                         {"hoursAsleepInAYear", side.hoursAsleepInAYear},
                         {"state", plan::nameOf(side.state)},
                         {"replicas", side.replicas},
                         {"reason", side.reason}});
  };
  const auto settingAsJson = [](const Change::Setting& setting) {
    return Node::object({{"name", setting.name}, {"before", setting.before}, {"after", setting.after}});
  };
  auto changes = Node::array();
  for (const auto& [change, byNamespace] : diff.groups) {
    for (const auto& [ns, workloads] : byNamespace) {
      changes.push(Node::object({{"namespace", ns.view()},
                                 {"workloads", Node::arrayOf(workloads, identityOf)},
                                 {"firstDifference", formatTimestamp(change.firstDifference.value_or(diff.at))},
                                 {"before", sideAsJson(change.before)},
                                 {"after", sideAsJson(change.after)},
                                 {"settings", Node::arrayOf(change.settings, settingAsJson)},
                                 {"overruled", Node::arrayOf(change.overruled)}}));
    }
  }
  return Node::object({{"at", formatTimestamp(diff.at)}, {"changes", changes}});
}

Node toJson(const Explanation& explanation) { return explanationAsJson(explanation); }
Node toJson(const Answer<Explanation>& explanations) { return answerAsJson(explanations, explanationAsJson); }

Node toJson(const Linted& linted) {
  const auto convert = [](const LintFinding& finding) {
    return Node::object({{"file", finding.file},
                         {"line", finding.line},
                         {"severity", nameOf(finding.notice.severity)},
                         {"object", finding.object},
                         {"message", finding.notice.text()},
                         {"code", nameOf(finding.notice.code)},
                         {"fix", finding.notice.fix}});
  };
  const auto holidayAsJson = [](const schedule::Holiday& holiday) {
    return Node::object({{"first", schedule::formatDay(holiday.first)},
                         {"last", schedule::formatDay(holiday.last)},
                         {"name", holiday.name}});
  };
  const auto calendarAsJson = [&](const auto& entry) {
    return Node::object({{"name", entry.first}, {"comingDays", Node::arrayOf(entry.second, holidayAsJson)}});
  };
  auto root = Node::object({{"findings", Node::arrayOf(linted.findings, convert)}});
  if (!linted.comingHolidays.empty()) root.set("calendars", Node::arrayOf(linted.comingHolidays, calendarAsJson));
  return root;
}

Node toJson(const OverrideRequest& request, const std::vector<Annotated>& objects, const DaemonAnswer& answer) {
  auto items = Node::array();
  for (const auto& object : objects) {
    if (!object.error.empty()) continue;
    const auto until = object.kept ? object.kept->until : request.until;
    auto item = identityOf(object.key).set("until", until ? Node(policy::formatEnd(*until)) : Node());
    if (object.kept) item.set("keptFor", object.kept->by);
    if (!object.ended.empty() && request.id.empty()) item.set("replaced", toJson(object.ended.front()));
    if (!request.id.empty()) item.set("id", request.id);
    if (request.from) item.set("from", formatTimestamp(*request.from));
    if (!object.otherWakes.empty()) item.set("otherWakes", overridesAsJson(object.otherWakes));
    if (object.inVain) item.set("inVain", true);
    if (object.confirmation != Annotated::Confirmation::None)
      item.set("confirmed", object.confirmation == Annotated::Confirmation::Given);
    if (object.limitedTo) item.set("limitedTo", formatTimestamp(*object.limitedTo));
    if (const auto& hold = object.stillHeld)
      item.set("stillHeld", Node::object({{"as", nameOf(hold->actsAs)},
                                          {"until", policy::formatEnd(hold->until)},
                                          {"reason", hold->reason}}));
    items.push(std::move(item));
  }
  auto root = Node::object(
      {{"items", items}, {"holdouts", Node::arrayOf(answer.holdouts, [](const auto& unit) { return toJson(unit); })}});
  if (request.dryRun) root.set("dryRun", true);
  return root;
}

Node toJson(const Symbol& ns, const controller::HistoryEntry& entry) {
  return Node::object({{"at", formatTimestamp(entry.at)}, {"namespace", ns.view()}}).mergePatch(entry.toJson());
}

Node toJson(const Preview& preview) {
  auto node = Node::object({{"waking", preview.waking},
                            {"sleeping", preview.sleeping},
                            {"holdouts", firstFewAsJson(preview.holdouts)},
                            {"longerWakes", overridesAsJson(preview.longerWakes)},
                            {"withdraws", Node::arrayOf(preview.withdraws)}});
  if (preview.ownLongerWake) node.set("ownLongerWake", toJson(*preview.ownLongerWake));
  if (const auto& stretch = preview.longStretch) {
    node.set("longStretch", Node::object({{"from", formatTimestamp(stretch->from)},
                                          {"until", policy::formatEnd(stretch->until)},
                                          {"others", overridesAsJson(stretch->others)}}));
  }
  return node;
}

Node findingsAsJson(const Survey& survey) {
  const auto convert = [](const survey::Finding& finding) {
    return Node::object({{"check", finding.check}, {"severity", nameOf(finding.severity)}})
        .mergePatch(identityOf(finding.object))
        .set("message", finding.message)
        .set("fix", finding.fix);
  };
  return Node::object({{"findings", Node::arrayOf(survey.diagnosis.findings, convert)},
                       {"notChecked", Node::arrayOf(survey.diagnosis.notChecked)},
                       {"settingsFrom", survey.settingsFrom}});
}

}  // namespace downscaler::operations
