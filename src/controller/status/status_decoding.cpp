// Reads the decisions. Whatever is wrong with them throws InputError, and every text is made printable.

#include "status_encoding.hpp"

namespace downscaler::controller {
namespace {

std::string wordsIn(json::View value) { return text::printable(value.text()); }

bool isTrue(json::View value) { return value.boolean() == true; }

std::optional<Instant> timeIn(json::View value) {
  return value.exists() ? std::optional(parseTimestamp(value.text())) : std::nullopt;
}

Seconds secondsIn(json::View value) {
  return Seconds(std::clamp<std::int64_t>(value.integer().value_or(0), 0, INT32_MAX));
}

template <typename Enum, typename NameOf>
Enum valueNamed(json::View name, Enum last, NameOf nameOfValue) {
  for (std::size_t number = 0; number <= static_cast<std::size_t>(last); ++number) {
    if (nameOfValue(static_cast<Enum>(number)) == name.text()) return static_cast<Enum>(number);
  }
  throw InputError(text::quote(name.text()) + " is not known");
}

template <typename Enum>
Enum valueIn(json::View name, const std::array<std::string_view, 3>& names) {
  return valueNamed(name, static_cast<Enum>(names.size() - 1),
                    [&](Enum value) { return names.at(static_cast<std::size_t>(value)); });
}

plan::State stateIn(json::View name) {
  return valueNamed(name, plan::State::Invalid, [](plan::State state) { return plan::nameOf(state); });
}

std::vector<workload::ObjectKey> keysIn(json::View byType, const Symbol& ns) {
  std::vector<workload::ObjectKey> keys;
  byType.forEachMember([&](std::string_view type, json::View names) {
    for (const auto name : names.items()) keys.push_back({ns, Symbol(text::printable(type)), wordsIn(name)});
  });
  return keys;
}

Notice noticeIn(json::View node) {
  // A later release may have more codes.
  return {codeNamed(node["code"].text()).value_or(Code::IgnoredSetting), wordsIn(node["message"]), wordsIn(node["fix"]),
          isTrue(node["failed"]) ? Severity::Error : Severity::Warning};
}

std::optional<plan::OptOutLimit> limitIn(json::View node) {
  if (!node.exists()) return std::nullopt;
  return plan::OptOutLimit{wordsIn(node["rule"]), secondsIn(node["seconds"]), secondsIn(node["gapSeconds"])};
}

plan::PlacedOverride overrideIn(json::View node, const Symbol& ns) {
  auto objects = keysIn(node["objects"], ns);
  const auto found = policy::readOverrides({{Symbol(node["annotation"].text()), Symbol(node["value"].text())}});
  if (found.empty() || objects.empty()) throw InputError("a hold cannot be read");
  plan::PlacedOverride placed{found.front(), std::move(objects), timeIn(node["limitedTo"])};
  const auto& first = placed.objects.front();
  placed.level = first.type == "Namespace" ? policy::Level::Namespace : policy::Level::Workload;
  if (first.type == "ConfigMap") placed.level = policy::Level::Cluster;
  placed.kind = Symbol(first.kind());
  placed.name = Symbol(first.name);
  placed.id = text::printable(placed.id);
  placed.by = placed.byHand ? wordsIn(node["by"]) : text::printable(placed.by);
  placed.reason = placed.byHand ? wordsIn(node["reason"]) : text::printable(placed.reason);
  return placed;
}

plan::Verdict verdictIn(json::View node) {
  plan::Verdict verdict{{.state = stateIn(node["state"])}, wordsIn(node["reason"])};
  for (const auto& [name, flag] : encoding::intentFlags) verdict.*flag = isTrue(node[name]);
  verdict.due = valueIn<plan::Intent::Due>(node["due"], encoding::dues);
  verdict.awakeReason = valueIn<plan::AwakeReason>(node["keptUpBy"], encoding::awakeReasons);
  verdict.downtimeReplicas =
      static_cast<std::int32_t>(std::clamp<std::int64_t>(node["downtimeReplicas"].integer().value_or(0), 0, INT32_MAX));
  if (node["override"].exists())
    verdict.overriddenBy =
        valueNamed(node["override"], policy::Action::Wake, [](policy::Action action) { return nameOf(action); });
  verdict.nextChange = timeIn(node["nextChange"]);
  if (node["obstacle"].exists()) verdict.obstacle = noticeIn(node["obstacle"]);
  for (const auto warning : node["warnings"].items()) {
    verdict.warnings.push_back(
        {noticeIn(warning),
         {Symbol(wordsIn(warning["namespace"])), Symbol(wordsIn(warning["type"])), wordsIn(warning["name"])}});
  }
  verdict.limit = limitIn(node["maxOptOut"]);
  verdict.sleepsByAutoscaler = isTrue(node["sleepsByAutoscaler"]);
  return verdict;
}

plan::Details detailsIn(json::View node) {
  constexpr std::size_t mostReasonBytes = 2 * mostStatusBytes;
  plan::Details details;
  for (const auto setting : node["settings"].items()) {
    const auto parts = setting.items();
    if (parts.size() < 3) throw InputError("a setting lacks its value or its source");
    details.settings.push_back({wordsIn(parts[0]), wordsIn(parts[1]), wordsIn(parts[2]),
                                parts[2].text() == policy::Source{.level = policy::Level::Default}.describe()});
  }
  if (node["wakeAheadSeconds"].exists()) details.learntWakeAhead = secondsIn(node["wakeAheadSeconds"]);
  const auto reasons = node["reasons"].items();
  std::size_t reasonBytes = 0;
  for (const auto stretch : node["stretches"].items()) {
    const auto start = details.week.empty() ? Instant() : details.week.back().end;
    const auto end = stretch["until"].text() == "forever" ? endOfTime : parseTimestamp(stretch["until"].text());
    const auto reason = static_cast<std::size_t>(stretch["reason"].integer().value_or(-1));
    if (end <= start || reason >= reasons.size()) throw InputError("a stretch is out of order, or has no reason");
    // One long reason, named many times, must not take much memory.
    reasonBytes += reasons[reason].text().size();
    if (reasonBytes > mostReasonBytes) break;
    details.week.push_back({.start = start,
                            .end = end,
                            .state = stateIn(stretch["state"]),
                            .peak = isTrue(stretch["peak"]),
                            .asleep = isTrue(stretch["asleep"]),
                            .reason = wordsIn(reasons[reason])});
  }
  return details;
}

IncludedKinds kindsIn(json::View node) {
  IncludedKinds kinds{node["includeResources"].str(), node["kindsFile"].str()};
  for (const auto resource : node["resources"].items()) {
    const auto apiVersion = resource["apiVersion"].text();
    kinds.resources.push_back({.group = std::string(workload::groupOfApiVersion(apiVersion)),
                               .version = std::string(apiVersion.substr(apiVersion.rfind('/') + 1)),
                               .plural = resource["plural"].str(),
                               .kind = wordsIn(resource["kind"]),
                               .scalable = true});
    if (!workload::isValidName(kinds.resources.back().version)) throw InputError("a resource has no version");
  }
  return kinds;
}

}  // namespace

std::vector<PublishedStatus> PublishedStatus::readAll(json::View configMap, const Symbol& ns) {
  std::vector<PublishedStatus> all;
  forEachPart(configMap, StatusPart::Decisions, [&](std::string_view daemon, json::View root) {
    if (!root["decisions"].isArray()) return;
    PublishedStatus status{.daemon = std::string(daemon),
                           .updated = parseTimestamp(root["updated"].text()),
                           .kinds = kindsIn(root["kinds"]),
                           .limit = limitIn(root["maxOptOut"]),
                           .isPartial = isTrue(root["partial"])};
    for (const auto hold : root["holds"].items()) status.overrides.push_back(overrideIn(hold, ns));
    for (const auto entry : root["decisions"].items()) {
      for (auto& unit : keysIn(entry["workloads"], ns)) status.units.emplace(std::move(unit), status.decisions.size());
      auto& decision = status.decisions.emplace_back(SharedDecision{verdictIn(entry), isTrue(entry["asleep"])});
      if (entry["details"].exists()) decision.details = detailsIn(entry["details"]);
    }
    all.push_back(std::move(status));
  });
  return all;
}

}  // namespace downscaler::controller
