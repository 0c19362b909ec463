// What the forms of a span are made of. These throw InputError.
#pragma once

#include "downscaler/schedule/parse.hpp"

namespace downscaler::schedule {

[[noreturn]] void refuse(std::string_view problem);
[[noreturn]] void expected(std::string_view what, text::Scanner at);
/// For one day's hours that end before they start.
[[noreturn]] void refuseOvernight(std::string_view day, Seconds start, std::string_view nextDay, Seconds end);

/// These two give nothing unless a word comes next.
std::optional<int> scanDay(text::Scanner& scanner);
std::optional<Days> scanDays(text::Scanner& scanner);
Seconds scanClock(text::Scanner& scanner);
/// All that is left.
Zone zoneOf(text::Scanner scanner, const Defaults& defaults);

}  // namespace downscaler::schedule
