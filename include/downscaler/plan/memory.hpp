#pragma once

#include "downscaler/plan/patch.hpp"
#include "downscaler/support/notice.hpp"
#include "downscaler/support/rewrites.hpp"

namespace downscaler::plan {

/// No decision is `Unknown`. A reader says it where it has no status, and lacks the rights to decide by itself.
enum class State : std::uint8_t { Up, Down, Hold, Excluded, Invalid, Unknown };

struct Warning : Notice {
  workload::ObjectKey object;
  std::string annotation;  ///< The one at fault, if `lint` can tell.

  [[nodiscard]] std::string describe() const { return object.describe() + ": " + text(); }
  bool operator==(const Warning&) const = default;
};

/// The little that the cluster does not hold. Losing it, as a restart does, breaks no other rule.
struct Memory {
  struct Erased {
    workload::ObjectKey object;
    workload::SavedState saved;
  };
  /// Admission changed our write. `saved` is the state that fits what the object holds now.
  struct Altered : Erased {
    Effect effect = Effect::AsAsked;
    Purpose purpose = Purpose::Wake;
    Attempt::Snapshot left;  ///< What the write left on the object. The cache may learn that after the reply.
  };
  /// The workload's autoscaler left at night, and took its size by day along.
  struct Orphaned {
    std::int64_t count = 0;
    bool mayBeAtZero = false;  ///< For our sake, as under KEDA. Under an HPA, a zero without saved state is not ours.

    bool operator==(const Orphaned&) const = default;
  };
  struct StandDown {
    Warning warning;
    std::uint64_t policy = 0;
    std::size_t autoscalers = 0;  ///< With another, other objects are written.
  };

  /// A write that we have had to make again.
  struct Repeat {
    std::uint32_t print = 0;
    Purpose purpose = Purpose::Wake;
    Rewrites<Instant> rewrites;
    std::optional<Warning> warning;  ///< Set once it has been held back.
  };

  std::optional<workload::SavedState> undone;  ///< The workload's, from before it vanished, as in an undo.
  std::optional<Erased> erased;                ///< Wiped by a manager that replaces the whole object.
  std::optional<Orphaned> orphaned;
  /// The size by day of KEDA's target, from when a pause is lifted until KEDA has taken over.
  std::optional<std::int64_t> sizeBeforePause;
  std::optional<StandDown> standDown;
  std::optional<State> overriddenTo;  ///< By a `wake` or `sleep` under periods, until its end is carried out.
  std::optional<Attempt> attempt;     ///< Our latest write, until its object changes. Its reply may never come.
  std::optional<Altered> altered;
  /// One that the object has gone back from. Until a write of ours lands, that may only be a stale list.
  std::optional<Altered> rewound;
  std::vector<std::int64_t> takenPorts;  ///< Saved node ports that the API server will not give back.
  std::vector<Repeat> repeats;
  bool seenPaused = false;  ///< KEDA has put the target down tonight.

  [[nodiscard]] bool empty() const {
    return !undone && !erased && !orphaned && !sizeBeforePause && !standDown && !overriddenTo && !attempt && !altered &&
           !rewound && takenPorts.empty() && repeats.empty() && !seenPaused;
  }
};

/// Notes what a change to one of the unit's objects took away. `after` is null if it left the unit.
void remember(Memory& memory, const workload::Record& before, const workload::Record* after);

/// What the state that is saved on an autoscaler says of its target's size by day.
std::optional<Memory::Orphaned> sizeOfTarget(const workload::Record& autoscaler, const workload::SavedState& saved);

/// Or ours. A person who has written the count has parked the workload, or given it a new size.
bool isAutoscalersDoing(const workload::Writer& writer);

/// Notes that state if the object has none or an earlier one, though it still holds the values that we set. Returns
/// whether that is so.
bool rememberVanished(Memory& memory, const workload::Record& record, const workload::SavedState& saved);

/// The server has refused the only write whose outcome was open, so nothing that was seen meanwhile came of it.
/// `object` is the one that it was for, as it is now; null if that is gone.
void forgetAttempt(Memory& memory, const workload::Record* object);

/// Notes what admission made of a write.
void rememberAlteration(Memory& memory, const Attempt& attempt, const workload::Record& result);

/// Equal for a write and for the same write again, after something has undone the first.
std::uint32_t repeatPrintOf(const Patch& patch);
void rememberRepeat(Memory& memory, std::uint32_t print, Purpose purpose, Instant now);

/// An object has gone back to an earlier version, so what was taken from the later ones is no longer missing.
void rewind(Memory& memory);

}  // namespace downscaler::plan
