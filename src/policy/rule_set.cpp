#include "downscaler/policy/rule_set.hpp"

#include "downscaler/support/text.hpp"

namespace downscaler::policy {

const std::pair<const std::string, Tags>* RuleSet::schedule(std::string_view name) const {
  const auto found = schedules.find(text::lower(name));
  return found == schedules.end() ? nullptr : &*found;
}

std::string RuleSet::suggestSchedule(std::string_view name) const {
  std::vector<std::string_view> names;
  names.reserve(schedules.size());
  for (const auto& entry : schedules) names.emplace_back(entry.first);
  return text::suggest(name, names, "name one of the schedules in the daemon's --policy file");
}

}  // namespace downscaler::policy
