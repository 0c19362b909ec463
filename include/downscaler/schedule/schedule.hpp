#pragma once

#include <optional>
#include <variant>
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

/// Comes once in each month or year, and matches by the local wall clock too.
struct DatedSpan {
  std::variant<std::chrono::weekday_indexed, std::chrono::weekday_last, std::chrono::month_day> day;
  Zone zone;
  WeeklySpan::Stretch stretch;  ///< From that day's 00:00, and for a week at most.

  [[nodiscard]] bool contains(Instant instant) const;
  [[nodiscard]] Instant nextEdge(Instant after) const;
};

struct AbsoluteSpan {
  Instant start = Instant::min();
  Instant end = endOfTime;

  [[nodiscard]] bool contains(Instant instant) const { return start <= instant && instant < end; }
  [[nodiscard]] Instant nextEdge(Instant after) const;
  bool operator==(const AbsoluteSpan&) const = default;
};

/// A union of spans. With none it is `never`.
struct Schedule {
  std::vector<WeeklySpan> weekly;
  std::vector<DatedSpan> dated;
  std::vector<AbsoluteSpan> absolute;

  [[nodiscard]] bool isNever() const { return weekly.empty() && dated.empty() && absolute.empty(); }
  [[nodiscard]] bool isAlways() const;
  [[nodiscard]] bool hasEmptySpan() const;
  [[nodiscard]] bool contains(Instant instant) const;
  /// The first later instant at which `contains` differs.
  [[nodiscard]] std::optional<Instant> nextChange(Instant after) const;
  /// When it last stopped matching, up to `now`.
  [[nodiscard]] std::optional<Instant> lastEnd(Instant now) const;
};

}  // namespace downscaler::schedule
