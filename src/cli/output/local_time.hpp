#pragma once

#include "downscaler/support/time.hpp"

/// Times as the person at the terminal reads and types them, in the zone of TZ or the system.
namespace downscaler::cli {

/// `format` is strftime's.
std::string formatLocal(Instant instant, const char* format = "%a %d %b %H:%M %Z");

/// That time on the local clock, so many days after the day of `day`.
Instant localTime(Instant day, int daysLater, Seconds sinceMidnight);

/// A timestamp, which with no offset is local; `now`; or HH:MM, for when that next comes. Throws InputError.
Instant parseLocalTime(std::string_view text, Instant now);

}  // namespace downscaler::cli
