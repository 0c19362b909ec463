#include "plan_item.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::cli {

using json::Node;

Node toJson(std::optional<Instant> instant) { return instant ? Node(formatTimestamp(*instant)) : Node(); }

PlanItem::PlanItem(const workload::Unit& decided, const plan::Planner& planner, Instant at)
    : unit(decided), decision(planner.decide(decided, at)), nextChange(planner.nextChange(decided, at)) {}

std::string PlanItem::name() const {
  return fmt::format("{}/{}", text::lower(unit.subject().key.kind()), unit.subject().key.name);
}

Node PlanItem::toJson() const {
  auto changes = Node::array();
  for (const auto& patch : decision.patches) {
    for (const auto& change : patch.changes) {
      changes.push(Node::object({{"kind", patch.object->key.kind()},
                                 {"name", patch.object->key.name},
                                 {"field", change.fieldName()},
                                 {"from", Node::parse(workload::toJson(change.from))},
                                 {"to", Node::parse(workload::toJson(change.to))}}));
    }
  }
  auto warnings = Node::array();
  for (const auto& warning : decision.warnings) warnings.push(warning.describe());
  const auto& key = unit.subject().key;
  return Node::object({{"kind", key.kind()},
                       {"namespace", key.ns.view()},
                       {"name", key.name},
                       {"state", plan::nameOf(decision.state)},
                       {"reason", decision.reason},
                       {"nextChange", cli::toJson(nextChange)},
                       {"changes", changes},
                       {"warnings", warnings}});
}

std::string PlanItem::describeChanges() const {
  std::vector<std::string> parts;
  for (const auto& patch : decision.patches) {
    if (patch.purpose == plan::Purpose::Disown) continue;
    const auto& kind = *patch.object->kind;
    const auto owner =
        patch.object == &unit.subject()
            ? ""
            : fmt::format("{}/{} ", kind.isAutoscaler() ? kind.shortName : kind.name, patch.object->key.name);
    parts.push_back(owner + text::replaceAll(patch.describe(), "spec.", ""));
  }
  return parts.empty() ? "-" : text::join(parts, "; ");
}

void logWarnings(const std::vector<PlanItem>& items) {
  std::set<std::string> seen;
  for (const auto& item : items) {
    for (const auto& warning : item.decision.warnings) {
      if (seen.insert(warning.describe()).second) log::warning(warning.describe());
    }
  }
}

}  // namespace downscaler::cli
