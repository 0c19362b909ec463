#pragma once

#include <map>
#include <string>
#include <vector>

#include "downscaler/schedule/moment.hpp"

namespace downscaler::schedule {

/// A date, in no zone.
using Day = std::chrono::local_days;

/// Like `2027-01-04`.
std::string formatDay(Day day);

struct Holiday {
  Day first;
  Day last;  ///< It is in.
  std::string name;

  bool operator==(const Holiday&) const = default;
};

/// The days off of an iCalendar file, with its recurring events written out.
using Calendar = std::vector<Holiday>;
/// By name, in lower case.
using Calendars = std::map<std::string, Calendar, std::less<>>;

/// Whole days off.
class Holidays {
 public:
  /// Reads a list of dates, yearly dates, ranges of either, and names of calendars. Throws InputError.
  Holidays(std::string_view text, const Calendars& calendars);

  /// The holiday that it is in the zone, or null.
  const Holiday* at(Moment& moment, const Zone& zone) const;
  [[nodiscard]] const Calendar& days() const { return holidays_; }
  [[nodiscard]] bool empty() const { return holidays_.empty(); }

 private:
  void add(std::string_view item, const Calendars& calendars);

  Calendar holidays_;  // In order, and without overlaps.
};

/// Holidays are known from this year until the zone files end.
inline constexpr std::chrono::year firstHolidayYear{2020};

}  // namespace downscaler::schedule
