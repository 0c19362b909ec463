#include "downscaler/policy/rule_set.hpp"

#include "downscaler/support/text.hpp"

namespace downscaler::policy {

const std::pair<const std::string, Tags>* RuleSet::schedule(std::string_view name) const {
  const auto found = schedules.find(text::lower(name));
  return found == schedules.end() ? nullptr : &*found;
}

std::vector<std::string_view> RuleSet::valuesOf(Key key) const {
  std::vector<std::string_view> values;
  const auto add = [&, annotation = annotationOf(key)](const Tags& settings) {
    if (const auto value = lookup(settings, annotation)) values.push_back(*value);
  };
  for (const auto& rule : rules) add(rule.settings);
  for (const auto& named : schedules) add(named.second);
  return values;
}

std::string RuleSet::suggestSchedule(std::string_view name) const {
  std::vector<std::string_view> names;
  names.reserve(schedules.size());
  for (const auto& entry : schedules) names.emplace_back(entry.first);
  return text::suggest(name, names, "name one of the schedules in the daemon's --policy file");
}

}  // namespace downscaler::policy
