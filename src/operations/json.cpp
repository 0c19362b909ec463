#include "downscaler/operations/json.hpp"

namespace downscaler::operations {
namespace {

using json::Node;

Node orNull(std::optional<std::int64_t> number) { return number ? Node(*number) : Node(); }
Node orNull(std::optional<Instant> instant) { return instant ? Node(formatTimestamp(*instant)) : Node(); }

template <typename Items, typename Convert>
Node arrayOf(const Items& items, Convert convert) {
  auto array = Node::array();
  for (const auto& item : items) array.push(convert(item));
  return array;
}

Node identityOf(const workload::ObjectKey& key) {
  return Node::object({{"kind", key.kind()}, {"namespace", key.ns.view()}, {"name", key.name}});
}

Node changeAsJson(const FieldChange& change) {
  return Node::object({{"kind", change.object.kind()},
                       {"name", change.object.name},
                       {"field", change.field},
                       {"from", Node::parse(workload::toJson(change.from))},
                       {"to", Node::parse(workload::toJson(change.to))}});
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
  return node.set("minReplicas", orNull(autoscaler.bounds->min))
      .set("maxReplicas", orNull(autoscaler.bounds->max))
      .set("savedMinReplicas", orNull(saved.min))
      .set("savedMaxReplicas", orNull(saved.max));
}

Node decisionAsJson(const UnitStatus& unit) {
  auto node =
      identityOf(unit.key)
          .set("state", plan::nameOf(unit.state))
          .set("peak", unit.peak)
          .set("reason", unit.reason)
          .set("nextChange", orNull(unit.nextChange))
          .set("changes", arrayOf(unit.changes, changeAsJson))
          .set("warnings", arrayOf(unit.warnings, [](const plan::Warning& warning) { return warning.describe(); }));
  if (!unit.warnings.empty()) node.set("warningDetails", arrayOf(unit.warnings, warningAsJson));
  return node;
}

Node statusAsJson(const UnitStatus& unit) {
  return decisionAsJson(unit)
      .set("replicas", orNull(unit.replicas))
      .set("savedReplicas", orNull(unit.savedReplicas))
      .set("autoscalers", arrayOf(unit.autoscalers, autoscalerAsJson));
}

Node explanationAsJson(const Explanation& unit) {
  const auto settingAsJson = [](const Explanation::Setting& setting) {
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
  return statusAsJson(unit)
      .set("settings", arrayOf(unit.settings, settingAsJson))
      .set("week", arrayOf(unit.week, entryAsJson));
}

template <typename Item, typename Convert>
Node answerAsJson(const Answer<Item>& answer, Convert convert) {
  auto root = Node::object({{"at", formatTimestamp(answer.at)}});
  if (!answer.settingsFrom.empty()) root.set("settingsFrom", answer.settingsFrom);
  root.set("items", arrayOf(answer.items, convert));
  return root;
}

}  // namespace

Node toJson(const Tags& labels) {
  auto node = Node::object();
  for (const auto& [key, value] : labels) node.set(key.view(), value.view());
  return node;
}

Node toJson(const UnitReason& holdout) { return identityOf(holdout.key).set("reason", holdout.reason); }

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
                       {"reason", ns.reason}});
}

Node toJson(const std::vector<NamespaceStatus>& namespaces) {
  return arrayOf(namespaces, [](const NamespaceStatus& ns) { return toJson(ns); });
}

Node toJson(const Diff& diff) {
  const auto sideAsJson = [](const WeekChange::Side& side) {
    return Node::object({{"hoursAsleep", side.hoursAsleep},
                         {"state", plan::nameOf(side.state)},
                         {"replicas", orNull(side.replicas)},
                         {"reason", side.reason}});
  };
  const auto convert = [&](const WeekChange& change) {
    return Node::object({{"namespace", change.ns.view()},
                         {"workloads", arrayOf(change.workloads, identityOf)},
                         {"firstDifference", formatTimestamp(change.firstDifference)},
                         {"before", sideAsJson(change.before)},
                         {"after", sideAsJson(change.after)}});
  };
  return Node::object({{"at", formatTimestamp(diff.at)}, {"changes", arrayOf(diff.changes, convert)}});
}

Node toJson(const Answer<Explanation>& explanations) { return answerAsJson(explanations, explanationAsJson); }

Node toJson(const Linted& linted) {
  const auto convert = [](const LintFinding& finding) {
    return Node::object({{"file", finding.file},
                         {"line", finding.line},
                         {"severity", plan::nameOf(finding.severity)},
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
    return Node::object({{"name", entry.first}, {"comingDays", arrayOf(entry.second, holidayAsJson)}});
  };
  auto root = Node::object({{"findings", arrayOf(linted.findings, convert)}});
  if (!linted.comingHolidays.empty()) root.set("calendars", arrayOf(linted.comingHolidays, calendarAsJson));
  return root;
}

Node toJson(const Override& request, const std::vector<Annotated>& objects) {
  auto items = Node::array();
  for (const auto& object : objects) {
    if (!object.error.empty()) continue;
    const auto until = object.earlier && object.earlier->kept ? object.earlier->until : request.until;
    auto item = identityOf(object.key).set("until", until ? Node(formatEnd(*until)) : Node());
    if (object.earlier && object.earlier->kept) item.set("keptFor", object.earlier->requester);
    if (object.inVain) item.set("inVain", true);
    items.push(std::move(item));
  }
  auto root = Node::object({{"items", items}});
  if (request.dryRun) root.set("dryRun", true);
  return root;
}

Node findingsAsJson(const Survey& survey) {
  const auto convert = [](const survey::Finding& finding) {
    return Node::object({{"check", finding.check}, {"severity", plan::nameOf(finding.severity)}})
        .mergePatch(identityOf(finding.object))
        .set("message", finding.message)
        .set("fix", finding.fix);
  };
  return Node::object(
      {{"findings", arrayOf(survey.diagnosis.findings, convert)},
       {"notChecked", arrayOf(survey.diagnosis.notChecked, [](const std::string& note) { return note; })},
       {"settingsFrom", survey.settingsFrom}});
}

}  // namespace downscaler::operations
