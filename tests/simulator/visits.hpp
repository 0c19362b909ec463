#pragma once

#include "nights.hpp"

namespace downscaler::simulator {

/// Nights in which clients call sleeping Services. It judges the activator: which slices exist, who is held, and what
/// wakes. Throws Violation.
void liveThroughVisits(std::uint64_t seed, std::chrono::sys_days firstDay, bool withStory, Outcome& outcome);

}  // namespace downscaler::simulator
