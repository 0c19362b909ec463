#pragma once

#include <optional>
#include <vector>

#include "downscaler/schedule/zone.hpp"

namespace downscaler::schedule {

inline constexpr Seconds oneDay = std::chrono::days(1);
inline constexpr Seconds oneWeek = std::chrono::weeks(1);

/// Matches by the local wall clock, so a skipped hour never matches and a repeated one matches twice.
struct WeeklySpan {
  /// From Monday 00:00; the start is in and the end is out.
  struct Stretch {
    Seconds start;
    Seconds end;
  };

  Zone zone;
  std::vector<Stretch> stretches;  ///< Empty where start and end are equal.
  bool overnight = false;          ///< Written as days with an end before the start.

  [[nodiscard]] bool contains(Instant instant) const;
  /// The first later instant at which `contains` may differ.
  [[nodiscard]] Instant nextEdge(Instant after) const;
};

struct AbsoluteSpan {
  Instant start = Instant::min();
  Instant end = endOfTime;

  [[nodiscard]] bool contains(Instant instant) const { return start <= instant && instant < end; }
  [[nodiscard]] Instant nextEdge(Instant after) const;
};

/// A union of spans. With none it is `never`.
struct Schedule {
  std::vector<WeeklySpan> weekly;
  std::vector<AbsoluteSpan> absolute;

  [[nodiscard]] bool isNever() const { return weekly.empty() && absolute.empty(); }
  [[nodiscard]] bool isAlways() const;
  [[nodiscard]] bool hasEmptySpan() const;
  [[nodiscard]] bool contains(Instant instant) const;
  /// The first later instant at which `contains` differs.
  [[nodiscard]] std::optional<Instant> nextChange(Instant after) const;
  /// When it last stopped matching, up to `now`.
  [[nodiscard]] std::optional<Instant> lastEnd(Instant now) const;
};

}  // namespace downscaler::schedule
