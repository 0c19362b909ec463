#include "calendar_reloader.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/schedule/icalendar.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {

namespace fs = std::filesystem;

schedule::Calendar parseCalendarFile(const CalendarFile& file, const std::string& content) {
  try {
    auto parsed = schedule::parseCalendar(content);
    if (parsed.timedEvents > 0) {
      log::warning(fmt::format("{}: {} events are not holidays, since they are not all-day events", file.path,
                               parsed.timedEvents));
    }
    return std::move(parsed.holidays);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.path, error.what()));
  }
}

CalendarReloader::CalendarReloader(net::Loop& loop, const std::vector<CalendarFile>& files, OnReload onReload)
    : timer_(loop), onReload_(std::move(onReload)) {
  files_.reserve(files.size());
  for (const auto& file : files) files_.emplace_back(file, stampOf(file.path));
  if (!files_.empty()) look();
}

CalendarReloader::Stamp CalendarReloader::stampOf(const std::string& path) {
  std::error_code ignored;
  return {fs::canonical(path, ignored), fs::last_write_time(path, ignored), fs::file_size(path, ignored)};
}

void CalendarReloader::look() {
  timer_.after(Seconds(2), [this] { look(); });
  for (auto& [file, known] : files_) {
    if (const auto stamp = stampOf(file.path); std::exchange(known, stamp) == stamp) continue;
    try {
      onReload_(file.name, parseCalendarFile(file, readSettingsFile(file.path)));
      log::info(fmt::format("read the calendar {} again", file.name));
    } catch (const InputError& error) {
      log::warning(fmt::format("keeping the last good calendar {}: {}", file.name, error.what()));
    }
  }
}

}  // namespace downscaler::controller
