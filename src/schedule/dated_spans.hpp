// The spans that go by the calendar. Each gives nothing for a span of another form, and throws InputError.
#pragma once

#include "downscaler/schedule/parse.hpp"

namespace downscaler::schedule {

/// Like `last Sat 08:00-20:00 UTC` or `12-24 13:00-24:00 UTC`.
std::optional<DatedSpan> parseDated(text::Scanner scanner, const Defaults& defaults);
/// Like `2027-01-05 13:00-24:00 UTC`.
std::optional<AbsoluteSpan> parseOneDate(text::Scanner scanner, const Defaults& defaults);

}  // namespace downscaler::schedule
