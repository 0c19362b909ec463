#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <utility>

#include "meter.hpp"
#include "reporter.hpp"

namespace downscaler::controller {

struct Tracker;
using Tracked = std::pair<const workload::ObjectKey, Tracker>;

/// Units in the order of a key, each at most once; equal keys keep their order of arrival.
template <typename Key, typename Unit = Tracked>
class UnitQueue {
 public:
  using Items = std::multimap<Key, Unit*>;
  using Place = typename Items::iterator;  ///< Value-initialised where the unit is not on it.

  explicit UnitQueue(Place Tracker::* place) : place_(place) {}

  void put(Unit& unit, Key key) {
    if (keyOf(unit) == key) return;
    remove(unit);
    placeOf(unit) = items_.emplace(key, &unit);
  }
  void remove(Unit& unit) {
    if (has(unit)) items_.erase(std::exchange(placeOf(unit), Place{}));
  }
  Unit& pop() {
    auto& unit = *items_.begin()->second;
    remove(unit);
    return unit;
  }

  [[nodiscard]] bool has(Unit& unit) const { return placeOf(unit) != Place{}; }
  [[nodiscard]] std::optional<Key> keyOf(Unit& unit) const {
    return has(unit) ? std::optional(placeOf(unit)->first) : std::nullopt;
  }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] Key firstKey() const { return items_.begin()->first; }

 private:
  Place& placeOf(Unit& unit) const { return unit.second.*place_; }

  Place Tracker::* place_;
  Items items_;
};

/// A place in the write queue. What became due in a small group goes before a wave, and within each, waking first.
struct Lane {
  enum class Group : std::uint8_t { Single, Few, Wave };
  bool routine = true;  ///< False for repairing what admission altered, which goes before all else.
  bool paced = false;   ///< By --wake-rate, which must not hold up the rest.
  Group group = Group::Single;
  plan::Purpose purpose = plan::Purpose::Wake;
  auto operator<=>(const Lane&) const = default;
};

enum class Trouble : std::uint8_t { None, Conflict, Error };

struct UnitHistory {
  plan::Memory memory;
  Reporter::Standing warnings;
  std::optional<Notice> writeError;
};

/// The controller's own state for one unit.
struct Tracker {
  UnitQueue<Instant>::Place atNextEdge;
  UnitQueue<Lane>::Place inQueue;
  UnitQueue<net::TimePoint>::Place inBackoff;
  std::unique_ptr<UnitHistory> history;  ///< Null for most units, so that they stay small.

  Instant caughtUpAt;
  Instant edge = endOfTime;     ///< The schedule edge that made it due, until its first write.
  Instant readyBy = endOfTime;  ///< After waking, until it is ready.
  std::uint64_t shownDryRun = 0;
  std::int32_t replicasFreed = 0;
  UsageRate usage;
  /// The repeat prints of its latest writes, since it last turned from sleeping to waking or back.
  std::array<std::uint32_t, 4> recentWrites{};
  plan::State state = plan::State::Excluded;
  Trouble trouble = Trouble::None;
  std::uint8_t failures = 0;
  std::uint8_t writesInARow = 0;
  bool relevant = false;
  bool wantsUp = false;
  bool paused = false;
  bool changed = false;
  bool writing = false;
  bool rereadFirst = false;
  bool abandoned = false;  ///< The driver has given up on it.

  /// Returns whether the same write was made lately.
  bool noteWrite(std::uint32_t print) {
    if (std::ranges::find(recentWrites, print) != recentWrites.end()) return true;
    std::shift_right(recentWrites.begin(), recentWrites.end(), 1);
    recentWrites.front() = print;
    return false;
  }

  UnitHistory& openHistory() {
    if (history == nullptr) history = std::make_unique<UnitHistory>();
    return *history;
  }
  void closeHistoryIfEmpty() {
    if (history->memory.empty() && history->warnings.empty() && !history->writeError) history.reset();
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

}  // namespace downscaler::controller
