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

/// One unit's decision, and its size.
struct UnitStatus {
  workload::ObjectKey key;
  plan::State state = plan::State::Excluded;
  bool peak = false;
  bool asleep = false;
  std::string reason;
  std::optional<Instant> nextChange;
  std::vector<FieldChange> changes;
  std::string stillToDo;  ///< The coming writes, for people; empty if there are none.
  std::vector<plan::Warning> warnings;
  std::optional<std::int64_t> replicas;  ///< Unset for a kind with no count.
  std::optional<std::int64_t> savedReplicas;
  std::vector<AutoscalerStatus> autoscalers;
};

struct Explanation : UnitStatus {
  struct Setting {
    std::string key;
    std::string value;
    std::string source;
    bool isDefault = false;
  };

  std::vector<Setting> settings;
  std::vector<plan::TimelineEntry> week;
};

template <typename Item>
struct Answer {
  Instant at;
  std::string settingsFrom;
  std::vector<Item> items;
  bool failed = false;  ///< Something could not be read, or is invalid.
};

/// The units of one namespace, added up.
struct NamespaceStatus {
  Symbol name;
  std::size_t workloads = 0;
  std::size_t asleep = 0;
  std::map<plan::State, std::size_t> byState;
  std::optional<plan::State> state;  ///< Of all that are not excluded; unset where they differ.
  std::string reason;                ///< The commonest among those.
  std::optional<Instant> nextChange;
};

std::vector<NamespaceStatus> byNamespace(const std::vector<UnitStatus>& units);

struct Plan : Answer<UnitStatus> {
  std::set<std::string> annotatedButLeftOut;  ///< Resources with settings that are not included.
};

/// These throw InputError, ClusterError, or std::runtime_error for a name that is not found.
Answer<UnitStatus> status(Lookup& lookup, Instant at);
Answer<Explanation> explain(Lookup& lookup, Instant at);
Plan planOf(Lookup& lookup, Instant at);

/// Reads what `status` would, with the pods of every namespace.
void readForStatus(Lookup& lookup);
/// From what has been read, for a source that is live. In one namespace, or in all.
Answer<UnitStatus> presentStatus(const Lookup& lookup, Instant at, const Symbol& ns = {});
Answer<Explanation> presentExplanation(const Lookup& lookup, Instant at, const Symbol& ns = {});

}  // namespace downscaler::operations
