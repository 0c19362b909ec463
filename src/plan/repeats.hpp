// Ends a fight over any kind of write: one that keeps being undone is not made over and over.
#pragma once

#include "assessment.hpp"
#include "desired_state.hpp"

namespace downscaler::plan {

/// If we have stopped repeating that write: when we first had to repeat it.
std::optional<Instant> undoneSince(const Memory& memory, const Patch& patch);

/// Takes the patches that have been undone too often out of the decision, and warns.
void holdBackRepeats(const Assessment& assessment, const DesiredState& desired, Instant now, Decision& decision);

}  // namespace downscaler::plan
