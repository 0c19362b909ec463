#pragma once

#include <string>

#include "desired_state.hpp"

namespace downscaler::plan {

/// The rule that decides, with nothing about what follows from it.
std::string ruleFor(const DesiredState& desired, const Assessment& assessment);
std::string reasonFor(const DesiredState& desired, const Assessment& assessment);

}  // namespace downscaler::plan
