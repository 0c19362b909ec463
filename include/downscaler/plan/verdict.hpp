#pragma once

// A decision as people are told it. The daemon publishes these, and a reader computes one only where it has not.

#include "downscaler/plan/planner.hpp"

namespace downscaler::plan {

struct Verdict : Intent {
  std::string reason;
  std::optional<policy::Action> overriddenBy;
  std::optional<Instant> nextChange;
  std::optional<Notice> obstacle;
  std::vector<Warning> warnings;
  std::optional<OptOutLimit> limit;
  bool sleepsByAutoscaler = false;  ///< Which a reader may have no right to see.
  Instant validUntil = endOfTime;   ///< Unless an object changes.
};

/// `decision` is the planner's for that unit and time.
Verdict verdictOf(const workload::Unit& unit, const Decision& decision, const Planner& planner, Instant now);

/// For a reader who has only the notes on the unit's objects. `whyUnknown` is like `its Namespace cannot be read`.
Verdict verdictByNotes(const workload::Unit& unit, std::string_view whyUnknown, Instant now);

/// What `explain` adds to a verdict.
struct Details {
  struct Setting {
    std::string key;
    std::string value;
    std::string source;
    bool isDefault = false;
  };

  std::vector<Setting> settings;
  std::optional<Seconds> learntWakeAhead;  ///< Set for `wake-ahead: auto`.
  std::vector<TimelineEntry> week;
};

Details detailsOf(const workload::Unit& unit, const Planner& planner, Instant from, Instant until,
                  std::size_t mostStretches = SIZE_MAX);

/// The part of a timeline that lies in the week from `now`. Where it ends too early, the rest is unknown.
std::vector<TimelineEntry> weekFrom(std::vector<TimelineEntry> timeline, Instant now);

/// A wake, sleep or pause that has not ended.
struct PlacedOverride : policy::Override {
  std::vector<workload::ObjectKey> objects;  ///< That carry it.
  std::optional<Instant> limitedTo;          ///< Set where `maxOptOut` ends it earlier.
};

/// Those of the namespace, then of its workloads, and then of the cluster. An empty namespace has the cluster-scoped.
std::vector<PlacedOverride> overridesIn(const workload::Inventory& inventory, const Symbol& ns, Instant now);

/// Sets `limitedTo` on those that `maxOptOut` cuts short for this unit.
void noteLimits(std::vector<PlacedOverride>& overrides, const workload::Unit& unit, const Planner& planner,
                Instant now);

}  // namespace downscaler::plan
