#pragma once

#include <filesystem>

#include "downscaler/schedule/holidays.hpp"
#include "downscaler/support/notice.hpp"

namespace downscaler::controller {

/// One `--calendar`.
struct CalendarFile {
  std::string name;
  std::string path;
};

struct ReadCalendar {
  schedule::Calendar holidays;
  std::vector<Notice> warnings;
};

/// Throws FileError.
ReadCalendar parseCalendarFile(const CalendarFile& file, const std::string& content, Instant now);
void logWarnings(const CalendarFile& file, const std::vector<Notice>& warnings);

}  // namespace downscaler::controller
