#pragma once

// How long namespaces take to wake, and what `wake-ahead: auto` learns from that.

#include <map>
#include <vector>

#include "downscaler/support/symbol.hpp"
#include "downscaler/support/time.hpp"

namespace downscaler::plan {

/// Before a night job, and for `auto` until there is a morning to learn from.
inline constexpr Seconds usualWakeAhead = std::chrono::minutes(10);
inline constexpr Seconds longestWakeAhead = std::chrono::hours(1);
inline constexpr std::size_t morningsLearntFrom = 5;

/// One scheduled wake of a namespace.
struct Morning {
  Instant dueAt;  ///< When it has to be ready. This also tells one morning from another.
  Instant began;  ///< Its first write.
  std::optional<Instant> readyAt;
  Symbol lastWorkload;  ///< Like `Deployment web`.
  Symbol cause;         ///< Of its being late.

  [[nodiscard]] bool isLate() const { return !readyAt || *readyAt > dueAt; }
  bool operator==(const Morning&) const = default;
};

/// One namespace's, the earliest first.
using Mornings = std::vector<Morning>;

/// Puts it in its place, or adds what it tells to the same morning. Returns whether that changed anything.
bool addMorning(Mornings& mornings, Morning morning);

/// How early a unit wakes.
struct Lead {
  Seconds length{};
  Instant wokenUpTo;  ///< What begins by then may have been woken for already, under a longer lead.

  [[nodiscard]] Instant wakesFor(Instant start) const {
    return start <= wokenUpTo ? std::min(start - length, wokenUpTo - longestWakeAhead) : start - length;
  }
  bool operator==(const Lead&) const = default;
};

/// Only mornings that were both ready and due by `now` count.
Seconds wakeAheadFrom(const Mornings& mornings, Instant now);
Lead leadFrom(const Mornings& mornings, Instant now);

struct MorningSummary {
  std::size_t wakes = 0;
  std::size_t late = 0;
  std::optional<Seconds> median;  ///< Of those that became ready.
  std::optional<Seconds> slowest;
  /// Of the latest that was late, or else of the latest.
  Instant dueAt;
  Symbol lastWorkload;
  Symbol cause;
};

MorningSummary summaryOf(const Mornings& mornings);

}  // namespace downscaler::plan
