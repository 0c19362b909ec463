#include "output/units.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::cli {

std::string shortNameOf(const workload::ObjectKey& key) {
  return fmt::format("{}/{}", text::lower(key.kind()), key.name);
}

std::string describeState(const operations::UnitStatus& unit) {
  return fmt::format("{}{}", plan::nameOf(unit.state), unit.peak ? " (peak)" : "");
}

std::string describeSavedBounds(const operations::AutoscalerStatus& hpa) {
  const auto shown = [](std::optional<std::int64_t> count) { return count ? std::to_string(*count) : "?"; };
  return fmt::format("{}-{}", shown(hpa.saved->min), shown(hpa.saved->max ? hpa.saved->max : hpa.bounds->max));
}

void logWarnings(const std::vector<operations::UnitStatus>& units) {
  std::set<std::string> seen;
  for (const auto& unit : units) {
    for (const auto& warning : unit.warnings) {
      if (seen.insert(warning.describe()).second) log::warning(warning.describe());
    }
  }
}

}  // namespace downscaler::cli
