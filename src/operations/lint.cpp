#include "downscaler/operations/lint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/snapshot.hpp"
#include "downscaler/schedule/icalendar.hpp"

namespace downscaler::operations {
namespace {

std::optional<Notice> checkAnnotation(std::string_view key, json::View value) {
  if (policy::keyOf(key)) {
    if (value.isString() || !value.exists()) return std::nullopt;
    return Notice{Code::UnquotedValue, "has a value that is not a string, which the API server refuses",
                  "put it in quotes"};
  }
  const auto word = text::lower(key);
  const auto meant = std::string(policy::keyPrefix) + word.substr(word.find_last_of("/.") + 1);
  const bool wrongPrefix = !word.starts_with(policy::keyPrefix) && word.find("scaler") != std::string::npos &&
                           word.find("autoscaler") == std::string::npos && policy::keyOf(meant);
  if (!wrongPrefix) return std::nullopt;
  return Notice{Code::UnknownKey, "is not a setting and is ignored", "the nearest is " + meant};
}

std::optional<Notice> checkLabel(std::string_view key, json::View /*value*/) {
  if (!policy::keyOf(key)) return std::nullopt;
  return Notice{Code::MisplacedSetting, "is a label, where it has no effect", "make it an annotation"};
}

std::optional<Notice> checkPodAnnotation(std::string_view key, json::View /*value*/) {
  if (!policy::keyOf(key) || policy::keyOf(key) == policy::Key::ForceUptime) return std::nullopt;
  return Notice{Code::MisplacedSetting, "is on the pod template, where it has no effect",
                "move it to the workload's own annotations"};
}

/// Settings that the daemon would never see, or that the API server would refuse.
void checkPlacement(const Manifest& manifest, const workload::Record& record, std::set<LintFinding>& findings) {
  const auto check = [&](const workload::Path& path, auto problemOf) {
    manifest.object.at(path).forEachMember([&](std::string_view key, json::View value) {
      auto notice = problemOf(key, value);
      if (!notice) return;
      notice->message.insert(0, text::quote(key) + " ");
      notice->severity = Severity::Error;
      findings.insert({.file = std::string(manifest.file),
                       .line = manifest.lineOf(fmt::format("/{}/{}", text::join(path, "/"), key)),
                       .object = record.key.describe(),
                       .notice = std::move(*notice)});
    });
  };
  check({"metadata", "annotations"}, checkAnnotation);
  check({"metadata", "labels"}, checkLabel);
  check({"spec", "template", "metadata", "annotations"}, checkPodAnnotation);
}

}  // namespace

std::set<LintFinding> findingsOf(const policy::PolicyFile& policy, const std::string& path) {
  std::set<LintFinding> findings;
  for (const auto& flaw : policy.flaws) {
    findings.insert({.file = path, .line = flaw.line, .notice = static_cast<const Notice&>(flaw)});
  }
  return findings;
}

std::set<LintFinding> reviewHolidays(const policy::Config& config, const std::string& policyPath, Instant now) {
  std::set<LintFinding> findings;
  const auto review = [&](std::optional<std::string_view> value, LintFinding place) {
    auto notice = value ? plan::reviewHolidays(*value, config, now) : std::nullopt;
    if (!notice) return;
    notice->message.insert(0, fmt::format("holidays {}: ", text::quote(*value)));
    place.notice = std::move(*notice);
    findings.insert(std::move(place));
  };
  if (const auto flag = config.globals.find(policy::Key::Holidays); flag != config.globals.end())
    review(flag->second.text, {.file = flag->second.name, .line = 1});
  if (!config.ruleSet) return findings;
  const auto key = policy::annotationOf(policy::Key::Holidays);
  for (const auto& [name, settings] : config.ruleSet->schedules)
    review(lookup(settings, key), {.file = policyPath, .line = 1, .object = "schedule " + name});
  for (const auto& rule : config.ruleSet->rules)
    review(lookup(rule.settings, key), {.file = policyPath, .line = rule.line, .object = "rule " + rule.name});
  return findings;
}

void loadNamespaceLabels(kube::Pipeline& steps, std::map<Symbol, Tags>& labels) {
  steps.list(
      {{{.resource = {.plural = "namespaces", .namespaced = false}, .metadataOnly = true},
        [&labels](json::View ns) { labels[Symbol(ns["metadata"]["name"].text())] = tagsOf(ns["metadata"]["labels"]); },
        [&labels](const kube::Response&) { labels.clear(); }}});
}

std::set<LintFinding> unmatchedRules(const policy::RuleSet& ruleSet, const std::string& path,
                                     std::map<Symbol, Tags> labels, const Manifests& manifests) {
  manifests.forEach([&](const Manifest& manifest) {
    const auto metadata = manifest.object["metadata"];
    if (manifest.kind == "Namespace") labels[Symbol(metadata["name"].scalar())] = tagsOf(metadata["labels"]);
  });
  std::set<LintFinding> findings;
  for (const auto* rule : ruleSet.matchingNoneOf(labels))
    findings.insert({.file = path, .line = rule->line, .notice = policy::matchesNoNamespace(*rule)});
  return findings;
}

// One file may define again what another has, as overlays do, so each definition gets a turn in the inventory.
Linted lint(const Manifests& manifests, Settings& settings, Instant now) {
  struct Definition {
    workload::Record record;
    Manifest place;
  };
  Linted result;
  auto& findings = result.findings;
  for (const auto& [file, warnings] : settings.calendars) {
    result.comingHolidays[file.name] = schedule::comingYear(settings.config().calendars.at(file.name), now);
    for (const auto& notice : warnings)
      findings.insert({.file = file.path, .object = "calendar " + file.name, .notice = notice});
  }
  learnKinds(manifests, settings.kinds);
  std::map<workload::ObjectKey, std::vector<Definition>> definitions;
  std::size_t turns = 0;
  manifests.forEach([&](const Manifest& manifest) {
    try {
      auto record = recordOf(manifest, settings);
      if (!record) return;
      checkPlacement(manifest, *record, findings);
      auto& all = definitions[record->key];
      all.push_back({.record = std::move(*record),
                     .place = {.file = manifest.file, .document = manifest.document, .path = manifest.path}});
      turns = std::max(turns, all.size());
    } catch (const InputError& error) {
      findings.insert({.file = std::string(manifest.file),
                       .line = manifest.lineOf(""),
                       .notice = {Code::InvalidValue, error.problem(), error.fix(), Severity::Error}});
    }
  });
  for (std::size_t turn = 0; turn < turns; ++turn) {
    const auto inTurn = [&](const std::vector<Definition>& all) -> const Definition& {
      return all[std::min(turn, all.size() - 1)];
    };
    workload::Inventory inventory(settings.kinds);
    for (const auto& entry : definitions) inventory.put(inTurn(entry.second).record);
    for (const auto& remark : plan::lint(inventory, settings.planner.resolver(), now)) {
      const auto& place = inTurn(definitions.at(remark.object)).place;
      findings.insert({.file = std::string(place.file),
                       .line = place.lineOf(remark.annotation.empty() ? "/spec/schedule"
                                                                      : "/metadata/annotations/" + remark.annotation),
                       .object = remark.object.describe(),
                       .notice = static_cast<const Notice&>(remark)});
    }
  }
  for (const auto& [file, line, detail] : manifests.unreadable())
    findings.insert(
        {.file = file, .line = std::max(line, 1), .notice = {Code::UnreadableFile, detail, "", Severity::Error}});
  return result;
}

}  // namespace downscaler::operations
