#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "ledger/meter.hpp"
#include "ledger/morning_recorder.hpp"
#include "reporter.hpp"

namespace downscaler::controller {

struct Tracker;
using Tracked = std::pair<const workload::ObjectKey, Tracker>;

/// A place in the write queue. What a visitor waits for goes first. What became due in a small group goes before a
/// wave, and within each, waking first.
struct Lane {
  enum class Group : std::uint8_t { Awaited, Single, Few, Wave };
  bool routine = true;  ///< False for repairing what admission altered, which goes before all else.
  bool paced = false;   ///< By --wake-rate, which must not hold up the rest.
  Group group = Group::Single;
  plan::Purpose purpose = plan::Purpose::Wake;
  bool isFirstTurn = true;  ///< False once it has waited for the copy of its sizes.
  auto operator<=>(const Lane&) const = default;
};

enum class Trouble : std::uint8_t { None, Conflict, Error };

struct UnitHistory {
  plan::Memory memory;
  Reporter::Standing warnings;
  std::optional<Notice> writeError;
  std::vector<plan::Warning> ownWarnings;  ///< Those that the planner does not know of.
};

/// What the history tells of when it changes.
struct Marks {
  bool asleep : 1 = false;
  bool paused : 1 = false;
  bool refused : 1 = false;
  bool keptUp : 1 = false;
};

/// The controller's own state for one unit.
struct Tracker {
  std::unique_ptr<UnitHistory> history;  ///< Null for most units, so that they stay small.

  Instant caughtUpAt;
  Instant nextDecision = endOfTime;  ///< Unless something changes.
  Instant edge = endOfTime;          ///< The schedule edge that made it due, until its first write.
  Instant readyBy = endOfTime;       ///< After waking, until it is ready.
  Instant goneBy = endOfTime;        ///< After going down, until its pods have gone.
  Instant turnedAt;                  ///< Through us, from asleep to awake or back, since we lead.
  std::uint32_t shownDryRun = 0;
  std::int32_t wouldFree = 0;     ///< Replicas, in a dry run.
  std::uint32_t gist = 0;         ///< Of its latest decision.
  std::uint32_t copiedSizes = 0;  ///< A print of those that the status was last given.
  ResourceRate rate;
  /// The repeat prints of its latest writes, since it last turned from sleeping to waking or back.
  std::array<std::uint32_t, 4> recentWrites{};
  plan::Intent intent{.relevant = false};
  Trouble trouble = Trouble::None;
  std::uint8_t failures = 0;
  std::uint8_t writesInARow = 0;
  MorningRecorder::Serial morning = 0;  ///< From a scheduled wake until it is ready.
  Marks marks;
  plan::Intent::Due mayHaveScaled = plan::Intent::Due::Nothing;  ///< By a write that the history has yet to tell of.
  bool hadNoReply = false;                                       ///< That write may or may not have landed.
  bool isStarting = false;                                       ///< We have woken it, and it is not ready yet.
  std::uint8_t waitsForCopy = 0;
  std::optional<Lane> awaitsCopy;  ///< Of its sizes. It goes back to that lane.
  bool changed = false;
  bool waits = false;    ///< For a neighbour.
  bool awaited = false;  ///< By a visitor, until it has been woken.
  bool writing = false;
  bool rereadFirst = false;
  bool abandoned = false;  ///< The driver has given up on it.

  [[nodiscard]] bool hasTurned() const { return turnedAt != Instant(); }

  /// Returns whether the same write was made lately.
  bool noteWrite(std::uint32_t print) {
    if (std::ranges::find(recentWrites, print) != recentWrites.end()) return true;
    std::shift_right(recentWrites.begin(), recentWrites.end(), 1);
    recentWrites.front() = print;
    return false;
  }

  [[nodiscard]] plan::Memory memory() const { return history != nullptr ? history->memory : plan::Memory{}; }
  UnitHistory& openHistory() {
    if (history == nullptr) history = std::make_unique<UnitHistory>();
    return *history;
  }
  void closeHistoryIfEmpty() {
    if (history->memory.empty() && history->warnings.empty() && !history->writeError && history->ownWarnings.empty())
      history.reset();
  }
  [[nodiscard]] bool holdsBackAWake() const {
    return history != nullptr && std::ranges::any_of(history->memory.repeats, [](const plan::Memory::Repeat& repeat) {
             return repeat.warning && repeat.purpose == plan::Purpose::Wake;
           });
  }

  /// Null unless we are standing down.
  [[nodiscard]] const plan::Warning* standDown() const {
    return history != nullptr && history->memory.standDown ? &history->memory.standDown->warning : nullptr;
  }
};

struct ByNextDecision {
  bool operator()(const Tracked* left, const Tracked* right) const {
    return std::tie(left->second.nextDecision, left->first) < std::tie(right->second.nextDecision, right->first);
  }
};

}  // namespace downscaler::controller
