// The part of the Resolver that applies the policy file.
#include <fmt/core.h>

#include <algorithm>

#include "downscaler/policy/resolver.hpp"

namespace downscaler::policy {
namespace {

constexpr std::size_t mostNamespacesRemembered = 16384;

void ignoreAsInvalid(Problem& problem, const CentralRule& lock) {
  problem.code = Code::Locked;
  problem.message += fmt::format(", so under the locked rule {} it is ignored", lock.name);
}

/// The control ConfigMap takes requests, and is no second policy file.
void keepOnlyOverrides(Layer& layer, std::vector<Problem>& problems) {
  for (const auto& tag : *layer.annotations) {
    const auto key = keyOf(tag.key.view());
    const auto entry = key && !isOverride(*key) ? layer.find(*key) : std::nullopt;
    if (!entry) continue;
    problems.push_back(
        problemWith(*entry, {Code::IgnoredSetting, "it is ignored here", "make it a flag, or a rule of --policy"}));
    layer.ignored.add(*key);
  }
}

}  // namespace

void Resolver::setRuleSet(RuleSet ruleSet) {
  matchesByNamespace_.clear();
  config_.ruleSet = std::move(ruleSet);
}

MatchedRules Resolver::matchedRulesOf(const Symbol& ns, const Tags& namespaceLabels, const Tags& labels) const {
  MatchedRules matchedRules;
  if (!config_.ruleSet) return matchedRules;
  if (matchesByNamespace_.size() >= mostNamespacesRemembered) matchesByNamespace_.clear();
  const auto [place, added] = matchesByNamespace_.try_emplace(ns);
  auto& matches = place->second;
  if (added || matches.labels != namespaceLabels) {
    matches = {.labels = namespaceLabels};
    for (const auto& rule : config_.ruleSet->rules) {
      if (rule.coversNamespace(ns, namespaceLabels)) matches.rules.push_back(&rule);
    }
  }

  for (const auto* rule : matches.rules) {
    if (!rule->selector.matches(labels)) continue;
    matchedRules.rules.push_back(rule);
    if (rule->locked && matchedRules.lock == nullptr) matchedRules.lock = rule;
    if (rule->maxOptOut && matchedRules.limit == nullptr) matchedRules.limit = rule;
  }
  return matchedRules;
}

void Resolver::lock(Layer& layer, const CentralRule& rule, std::vector<Problem>& problems) const {
  if (layer.annotations->empty()) return;
  for (const auto& tag : *layer.annotations) {
    const auto key = keyOf(tag.key.view());
    const auto entry = key && !survivesLocks(*key) && !rule.allowed.has(*key) ? layer.find(*key) : std::nullopt;
    if (!entry) continue;
    problems.push_back(
        problemWith(*entry, {Code::Locked, fmt::format("it is ignored, since rule {} is locked", rule.name),
                             "remove it; `downscaler wake` and downscaler/exclude-until still work"}));
    layer.ignored.add(*key);
  }
  const std::array alone{layer};
  auto found = resolve(alone).problems;
  static_cast<void>(exclusion(alone, found));
  for (auto& problem : found) {
    if (!problem.invalidates() || !problem.source.isAnnotation()) continue;
    layer.ignored.add(*keyOf(problem.annotation));
    ignoreAsInvalid(problems.emplace_back(std::move(problem)), rule);
  }
}

std::vector<Layer> Resolver::withRules(Layers objects, const MatchedRules& matchedRules,
                                       std::vector<Problem>& problems) const {
  std::vector<Layer> layers;
  layers.reserve(objects.size() + (2 * matchedRules.rules.size()));
  const auto add = [&](Layer layer) {
    layers.push_back(layer);
    const auto entry = layer.find(Key::Schedule);
    if (!entry) return;
    if (const auto* schedule = config_.ruleSet ? config_.ruleSet->schedule(entry->text) : nullptr) {
      layer.source.schedule = schedule->first;
      KeySet ignored;
      if (layer.source.level == Level::Rule) ignored = layer.ignored;
      return layers.push_back({.source = layer.source, .annotations = &schedule->second, .ignored = ignored});
    }
    problems.push_back(problemWith(
        *entry, {Code::InvalidValue, "it is not a schedule",
                 config_.ruleSet ? config_.ruleSet->suggestSchedule(entry->text) : RuleSet().suggestSchedule("")}));
    if (matchedRules.lock != nullptr) ignoreAsInvalid(problems.back(), *matchedRules.lock);
  };

  std::optional<Layer> cluster;
  for (auto layer : objects) {
    if (layer.source.level == Level::Cluster) {
      keepOnlyOverrides(cluster.emplace(layer), problems);
      continue;
    }
    layer.limit = matchedRules.limit;
    if (matchedRules.lock != nullptr) lock(layer, *matchedRules.lock, problems);
    add(layer);
  }
  for (const auto* rule : matchedRules.rules) {
    Layer layer{.source = {.level = Level::Rule, .name = rule->name}, .annotations = &rule->settings};
    // These are about single objects.
    for (const auto key : {Key::WakeOnJob, Key::HourlyCost}) {
      if (rule->selector.requirements.empty()) layer.ignored.add(key);
    }
    add(layer);
  }
  if (cluster) layers.push_back(*cluster);
  return layers;
}

}  // namespace downscaler::policy
