#pragma once

#include "downscaler/operations/past_use.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// Asks only a Prometheus that was typed, since the daemon's is rarely in reach from here; unset without one. It shows
/// its progress, and names the gaps on standard error.
std::optional<operations::PastUse> pastUseOf(const Arguments& arguments, Instant now, Seconds length);

}  // namespace downscaler::cli
