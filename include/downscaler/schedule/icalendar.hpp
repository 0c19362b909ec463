#pragma once

#include "downscaler/schedule/holidays.hpp"

namespace downscaler::schedule {

inline constexpr std::size_t mostCalendarEvents = 50'000;

struct ParsedCalendar {
  Calendar holidays;
  std::size_t timedEvents = 0;  ///< Left out, since they take only part of a day.
};

/// Reads the all-day events of an iCalendar file. Throws InputError.
ParsedCalendar parseCalendar(const std::string& content);

}  // namespace downscaler::schedule
