#pragma once

#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

struct FieldChange {
  workload::ObjectKey object;
  std::string field;
  workload::Value from;
  workload::Value to;
};

struct AutoscalerStatus {
  struct Bounds {
    std::optional<std::int64_t> min;
    std::optional<std::int64_t> max;
  };

  workload::ObjectKey key;
  std::optional<Bounds> bounds;  ///< Of an HPA that is not KEDA's.
  std::optional<Bounds> saved;   ///< With a max only if we changed that.
};

/// One unit's view, with the details that `status` and `plan` show.
struct UnitStatus : plan::WorkloadView {
  std::vector<FieldChange> changes;
  std::string stillToDo;                 ///< The coming writes, for people; empty if there are none.
  std::optional<std::int64_t> replicas;  ///< Unset for a kind with no count.
  std::optional<std::int64_t> savedReplicas;
  std::vector<AutoscalerStatus> autoscalers;
};

struct Explanation : UnitStatus, plan::Details {};

template <typename Item>
struct Answer {
  Instant at;
  std::string settingsFrom;
  std::vector<Item> items;
  std::vector<plan::WorkloadView> notIncluded;  ///< They run beside the items, and are of a kind that is left alone.
  std::vector<plan::PlacedOverride> overrides;  ///< That reach them.
  bool failed = false;                          ///< Something could not be read, or is invalid.
};

/// Whether the unit is any of the daemon's business, as far as we can tell.
bool isWorthShowing(const Choice& choice, const plan::WorkloadView& unit);

/// Its obstacle, or with none the reason for its state.
plan::Warning whyNot(const plan::WorkloadView& unit);

/// The views of one namespace, added up.
struct NamespaceStatus {
  Symbol name;
  std::size_t workloads = 0;
  std::size_t asleep = 0;
  std::map<plan::State, std::size_t> byState;
  std::optional<plan::State> state;   ///< Of all that are not excluded; unset where they differ.
  std::string reason;                 ///< The commonest among those.
  std::optional<Instant> nextChange;  ///< While anything is asleep, of that.
  plan::Phase phase = plan::Phase::Awake;
  std::size_t meantToBeUp = 0;
  // Failures come first in each of these.
  std::vector<plan::Warning> notReady;  ///< Of those that are meant to be up.
  std::vector<plan::Warning> running;   ///< While the namespace sleeps, or is going to.
  std::vector<plan::Warning> stopped;   ///< Where nothing runs, although we have put nothing down.
};

std::vector<NamespaceStatus> byNamespace(const Answer<UnitStatus>& status);

struct Plan : Answer<UnitStatus> {
  std::set<std::string> annotatedButLeftOut;  ///< Resources with settings that are not included.
};

/// In one namespace, or in all.
Answer<UnitStatus> statusAt(const Lookup& lookup, const plan::Evidence& evidence, Instant at, const Symbol& ns = {});
Answer<Explanation> explanationAt(const Lookup& lookup, const plan::Evidence& evidence, Instant at,
                                  const std::vector<Choice>& choices);
/// Those that reach any of the units: as the daemon has seen them, or with no status as their objects have them.
std::vector<plan::PlacedOverride> overridesReaching(const Lookup& lookup, const std::vector<Choice>& choices,
                                                    Instant at);
Plan planOf(const Lookup& lookup, Instant at);

}  // namespace downscaler::operations
