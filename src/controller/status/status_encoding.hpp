#pragma once

// The words of the status that both its writer and its reader go by.

#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller::encoding {

/// Each is written only where it is true.
inline constexpr auto intentFlags = std::to_array<std::pair<std::string_view, bool plan::Intent::*>>({
    {"peak", &plan::Intent::peak},
    {"paused", &plan::Intent::paused},
    {"refused", &plan::Intent::refused},
    {"wantsUp", &plan::Intent::wantsUp},
    {"runsAtNight", &plan::Intent::runsAtNight},
    {"inGracePeriod", &plan::Intent::inGracePeriod},
});

// In the order of their enums.
inline constexpr std::array<std::string_view, 3> dues{"", "sleep", "wake"};
inline constexpr std::array<std::string_view, 3> awakeReasons{"", "wake-up", "opt-out"};

}  // namespace downscaler::controller::encoding
