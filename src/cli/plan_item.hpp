#pragma once

#include "downscaler/support/json_writer.hpp"
#include "snapshot.hpp"

namespace downscaler::cli {

/// One unit's decision, as the commands show it.
struct PlanItem {
  PlanItem(const workload::Unit& decided, const plan::Planner& planner, Instant at);

  /// An item of `plan -o json`.
  [[nodiscard]] json::Node toJson() const;
  /// With the present and the saved size.
  [[nodiscard]] json::Node toDetailedJson() const;
  [[nodiscard]] std::string describeState() const;
  [[nodiscard]] std::string describeChanges() const;
  /// Like `deployment/web`.
  [[nodiscard]] std::string name() const;

  workload::Unit unit;
  plan::Decision decision;
  std::optional<Instant> nextChange;
};

/// Logs each warning of the items once.
void logWarnings(const std::vector<PlanItem>& items);

int exitCodeOf(const std::vector<PlanItem>& items, bool incomplete);

/// Unset for a kind with no count.
std::optional<std::int64_t> replicasOf(const workload::Unit& unit);
/// Unset where none is saved.
std::optional<std::int64_t> savedReplicas(const workload::Unit& unit);
/// Null if it has none but KEDA's.
const workload::Record* hpaOf(const workload::Unit& unit);
/// Like `2-10`.
std::string describeSavedBounds(const workload::Record& hpa);

json::Node toJson(std::optional<Instant> instant);

}  // namespace downscaler::cli
