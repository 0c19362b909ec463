#pragma once

#include "nights.hpp"

namespace downscaler::simulator {

/// A week with no faults and no people, which tests what readers are told. Throws Violation.
void liveThroughACalmWeek(std::uint64_t seed, std::chrono::sys_days firstDay, bool withStory, Outcome& outcome);

}  // namespace downscaler::simulator
