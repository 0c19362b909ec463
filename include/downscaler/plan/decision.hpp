#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "downscaler/workload/record.hpp"

namespace downscaler::plan {

enum class State : std::uint8_t { Up, Down, Hold, Excluded, Invalid };

std::string_view nameOf(State state);

struct Change {
  const workload::Path* field = nullptr;
  workload::Value from;
  workload::Value to;

  [[nodiscard]] std::string fieldName() const;
  /// Like `spec.replicas 3 -> 0`.
  [[nodiscard]] std::string describe() const;
};

enum class Purpose : std::uint8_t {
  Wake,
  Peak,
  Sleep,
  Disown,  ///< Drops our entry from `managedFields`, so that the next server-side apply meets no conflict.
};

/// One atomic write.
struct Patch {
  const workload::Record* object = nullptr;
  Purpose purpose = Purpose::Sleep;
  std::vector<Change> changes;
  workload::SavedState saved;  ///< As it is to be afterwards.
  std::string companions;      ///< JSON to merge into `spec`.

  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::string_view contentType() const;
  /// Holds only what changes, and the resourceVersion that it was decided from.
  [[nodiscard]] std::string body() const;
};

enum class Concern : std::uint8_t { Invalid, UnreadableState, Advice, Refusal, Fight, Stranded, WriteFailed, NotReady };

struct Warning {
  Concern concern = Concern::Advice;
  workload::ObjectKey object;
  std::string message;

  [[nodiscard]] std::string describe() const { return object.describe() + ": " + message; }
};

/// How to make a manager leave our change to the object alone.
std::string mendForFight(const workload::Record& record, std::string_view manager);

/// The little that the cluster does not hold. Losing it, as a restart does, breaks no other rule.
struct Memory {
  struct Erased {
    workload::ObjectKey object;
    workload::SavedState saved;
  };
  struct StandDown {
    Warning warning;
    std::uint64_t policy = 0;
  };

  std::optional<workload::SavedState> undone;  ///< The workload's, from before `kubectl rollout undo`.
  std::optional<Erased> erased;                ///< Wiped by a manager that replaces the whole object.
  std::optional<std::int64_t> orphanedCount;   ///< The workload's size by day, whose HPA left at night.
  std::optional<StandDown> standDown;
  std::optional<State> requested;  ///< By a `wake` or `sleep` under periods, until its end is carried out.

  [[nodiscard]] bool empty() const { return !undone && !erased && !orphanedCount && !standDown && !requested; }
};

/// Notes what a change to one of the unit's objects took away. `after` is null if it left the unit.
void remember(Memory& memory, const workload::Record& before, const workload::Record* after);

struct Decision {
  State state = State::Excluded;
  bool peak = false;
  std::string reason;
  /// In order. Deciding again after the first has landed gives the rest.
  std::vector<Patch> patches;
  std::vector<Warning> warnings;
  /// Until then, the same objects give the same decision.
  Instant validUntil = endOfTime;

  /// Set while it waits for a neighbour, any change to which may end the wait.
  std::optional<Instant> waitsUntil;
  /// False where no included kind takes part, so that the unit is none of our business.
  bool relevant = true;
  Memory memory;
};

}  // namespace downscaler::plan
