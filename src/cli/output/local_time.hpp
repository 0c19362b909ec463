#pragma once

#include "downscaler/schedule/zone.hpp"

/// Times as the person at the terminal reads and types them, in the zone of TZ or the system.
namespace downscaler::cli {

/// `format` is strftime's.
std::string formatLocal(Instant instant, const char* format, const schedule::Zone& zone = schedule::Zone::local());
/// Like `Mon 11 Jan 08:00 CET`, with the year unless it is near `now`.
std::string formatMoment(Instant instant, Instant now, const schedule::Zone& zone = schedule::Zone::local());

/// That time on the local clock, so many days after the day of `day`.
Instant localTime(Instant day, int daysLater, Seconds sinceMidnight,
                  const schedule::Zone& zone = schedule::Zone::local());

/// A timestamp, which with no offset is local; `now`; or HH:MM, for when that next comes. A zone may follow
/// either. Throws InputError.
Instant parseLocalTime(std::string_view text, Instant now);

/// With each time like `2027-01-08T19:00:00Z` as `formatMoment` has it.
std::string withLocalTimes(std::string_view words, Instant now);

}  // namespace downscaler::cli
