#include "plan_item.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/savings.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::cli {

using json::Node;
namespace state = workload::state;

namespace {

Node orNull(std::optional<std::int64_t> number) { return number ? Node(*number) : Node(); }

}  // namespace

std::optional<std::int64_t> replicasOf(const workload::Unit& unit) {
  return unit.workload != nullptr && unit.workload->kind->strategy == workload::Strategy::Count ? unit.workload->count()
                                                                                                : std::nullopt;
}

std::optional<std::int64_t> savedReplicas(const workload::Unit& unit) {
  if (!replicasOf(unit)) return std::nullopt;
  auto saved = unit.workload->saved.count(state::original);
  for (const auto* autoscaler : unit.autoscalers)
    saved = std::max(saved, autoscaler->saved.count(state::originalTarget));
  return saved;
}

const workload::Record* hpaOf(const workload::Unit& unit) {
  const auto found = std::ranges::find_if(unit.autoscalers, [](const workload::Record* record) {
    return record->kind->strategy == workload::Strategy::Bounds && !record->managedByKeda;
  });
  return found == unit.autoscalers.end() ? nullptr : *found;
}

std::string describeSavedBounds(const workload::Record& hpa) {
  const auto max = workload::textOf(hpa.second.value);
  return fmt::format("{}-{}", hpa.saved.get(state::original).value_or("?"),
                     hpa.saved.get(state::originalMax).value_or(max));
}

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
                       {"peak", decision.peak},
                       {"reason", decision.reason},
                       {"nextChange", cli::toJson(nextChange)},
                       {"changes", changes},
                       {"warnings", warnings}});
}

Node PlanItem::toDetailedJson() const {
  auto autoscalers = Node::array();
  for (const auto* record : unit.autoscalers) {
    auto entry = Node::object({{"kind", record->key.kind()}, {"name", record->key.name}});
    if (record == hpaOf(unit)) {
      entry.set("minReplicas", orNull(record->count()))
          .set("maxReplicas", orNull(workload::integerOf(record->second.value)));
      entry.set("savedMinReplicas", orNull(record->saved.count(state::original)))
          .set("savedMaxReplicas", orNull(record->saved.count(state::originalMax)));
    }
    autoscalers.push(std::move(entry));
  }
  return toJson()
      .set("replicas", orNull(replicasOf(unit)))
      .set("savedReplicas", orNull(savedReplicas(unit)))
      .set("autoscalers", std::move(autoscalers));
}

std::string PlanItem::describeState() const {
  return fmt::format("{}{}", plan::nameOf(decision.state), decision.peak ? " (peak)" : "");
}

int exitCodeOf(const std::vector<PlanItem>& items, bool incomplete) {
  const bool invalid =
      std::ranges::any_of(items, [](const PlanItem& item) { return item.decision.state == plan::State::Invalid; });
  return invalid || incomplete ? exit_code::failed : exit_code::done;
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
