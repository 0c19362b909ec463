#pragma once

#include "downscaler/schedule/holidays.hpp"
#include "downscaler/support/notice.hpp"

namespace downscaler::schedule {

inline constexpr std::size_t mostCalendarEvents = 50'000;

struct ParsedCalendar {
  Calendar holidays;
  /// Events that are left out: they take only part of a day, or are marked as no day off.
  std::size_t timedEvents = 0;
  std::size_t observances = 0;
  std::size_t workingDays = 0;
  std::vector<std::string> unreadableEvents;  ///< Each with its name and its fault.
};

/// Reads the all-day events of an iCalendar file. Throws InputError if the file as a whole is broken.
ParsedCalendar parseCalendar(const std::string& content);

/// The days off from `now` until a year later, in order.
Calendar comingYear(const Calendar& calendar, Instant now);

/// What was left out, and what suggests that this is the wrong calendar.
std::vector<Notice> warningsAbout(const ParsedCalendar& calendar, Instant now);

/// An error if most of the coming year is off, as a slip in a range makes it.
std::optional<Notice> whyTooMany(const Holidays& holidays, Instant now);

}  // namespace downscaler::schedule
