#pragma once

#include <filesystem>

#include "downscaler/schedule/holidays.hpp"

namespace downscaler::controller {

/// One `--calendar`.
struct CalendarFile {
  std::string name;
  std::string path;
};

/// Throws InputError, which names the file.
schedule::Calendar parseCalendarFile(const CalendarFile& file, const std::string& content);

}  // namespace downscaler::controller
