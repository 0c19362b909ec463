#pragma once

#include "downscaler/support/json_writer.hpp"
#include "snapshot.hpp"

namespace downscaler::cli {

/// One unit's decision, as the commands show it.
struct PlanItem {
  PlanItem(const workload::Unit& decided, const plan::Planner& planner, Instant at);

  /// An item of `plan -o json`.
  [[nodiscard]] json::Node toJson() const;
  [[nodiscard]] std::string describeChanges() const;
  /// Like `deployment/web`.
  [[nodiscard]] std::string name() const;

  workload::Unit unit;
  plan::Decision decision;
  std::optional<Instant> nextChange;
};

/// Logs each warning of the items once.
void logWarnings(const std::vector<PlanItem>& items);

json::Node toJson(std::optional<Instant> instant);

}  // namespace downscaler::cli
