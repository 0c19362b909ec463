#include "output/units.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::cli {

std::string describeState(const operations::UnitStatus& unit) {
  return fmt::format("{}{}", plan::nameOf(unit.state), unit.peak ? " (peak)" : "");
}

Cell cellOf(plan::Phase phase) {
  Cell cell{std::string(plan::nameOf(phase)), Colour::Yellow};
  if (phase == plan::Phase::Awake) cell.colour = Colour::Green;
  if (phase == plan::Phase::Asleep) cell.colour = Colour::Blue;
  return cell;
}

std::string describeReadiness(const operations::UnitStatus& unit) {
  return unit.readyReplicas ? fmt::format("{}/{}", *unit.readyReplicas, *unit.runningReplicas) : "-";
}

std::string describeReason(const operations::UnitStatus& unit) {
  auto reason = unit.reason;
  if (!unit.stillToDo.empty()) reason += "; still to do: " + unit.stillToDo;
  const auto& obstacle = unit.obstacle;
  if (!obstacle || (!obstacle->isError() && !unit.stillToDo.empty()) ||
      reason.find(obstacle->message) != std::string::npos)
    return reason;
  return reason + "; " + obstacle->text();
}

std::string describeReason(const operations::NamespaceStatus& ns) {
  auto reason = ns.reason;
  for (const auto& [units, words] : {std::pair(&ns.notReady, "not ready"), std::pair(&ns.running, "still running"),
                                     std::pair(&ns.stopped, "stopped")}) {
    if (units->empty()) continue;
    const auto& first = units->front();
    reason += fmt::format("; {}: {} {}: {}", words, first.object.kind(), first.object.name, first.text());
    if (units->size() > 1) reason += fmt::format(" (and {} more)", units->size() - 1);
  }
  return reason;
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
