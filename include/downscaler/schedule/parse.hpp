#pragma once

#include <optional>
#include <string_view>

#include "downscaler/schedule/schedule.hpp"

namespace downscaler::schedule {

inline constexpr std::size_t maxValueBytes = 4096;

/// Weekdays from `first` to `last`, which may wrap; Monday is 0.
struct Days {
  int first = 0;
  int last = 0;
  bool bare = false;  ///< Written as one day, not as a range.
};

/// What a weekly span takes where it names no days or no zone.
struct Defaults {
  std::optional<Days> days;
  std::optional<Zone> zone;
};

/// Monday is 0, and 7 too.
std::string_view dayName(int day);
/// Like `Mon`.
std::string_view shortName(int day);
/// Like `08:00`.
std::string formatClock(Seconds time);

/// These throw InputError.
void requireShortValue(std::string_view text);
Days parseDays(std::string_view text);
Schedule parse(std::string_view text, const Defaults& defaults = {});

}  // namespace downscaler::schedule
