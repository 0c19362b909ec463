// The rules of one zone. date/tz reads only the host's zone files, so it is left with the rules that recur.
#pragma once

#include "downscaler/schedule/zone.hpp"

namespace downscaler::schedule {

/// In order, and never empty.
using Offsets = std::vector<Zone::Offset>;

/// As zic has compiled it from `tzdata`. The name is that of a zone, not of a link.
std::string_view builtInZoneFile(std::string_view name);

/// Reads the format of RFC 8536, from version 2 on. Throws std::runtime_error.
Offsets offsetsInFile(std::string_view file);
/// Reads a rule like `CET-1CEST,M3.5.0,M10.5.0/3`. Throws std::runtime_error.
Offsets offsetsByRule(std::string_view rule);

}  // namespace downscaler::schedule
