#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "downscaler/support/scanner.hpp"

namespace downscaler {

using Seconds = std::chrono::seconds;
using Instant = std::chrono::sys_seconds;

/// Later than any time that can be written.
inline constexpr Instant endOfTime = Instant::max();

struct Timestamp {
  Instant instant;
  bool hasOffset = false;
};

/// Reads `YYYY-MM-DD`. Throws InputError, as do the other readers.
std::chrono::year_month_day scanDate(text::Scanner& scanner);

/// Reads a date, then perhaps a time, then perhaps an offset. With no offset it is UTC.
Timestamp scanTimestamp(text::Scanner& scanner);
Instant parseTimestamp(std::string_view text);

/// Whole seconds (`900`) or units (`1h30m`, `1.5h`, `2d`).
Seconds parseDuration(std::string_view text);

/// RFC 3339, in UTC.
std::string formatTimestamp(Instant instant);
std::string formatDuration(Seconds duration);

}  // namespace downscaler
