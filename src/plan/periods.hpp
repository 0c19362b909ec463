#pragma once

#include "desired_state.hpp"

namespace downscaler::plan {

/// Nothing changes between periods, except to finish what a period or a request left undone. Makes `desired` say
/// that, and keeps in memory the request whose end is still to be carried out.
void finishPeriods(const Assessment& assessment, DesiredState& desired, Memory& memory, Instant now,
                   Instant caughtUpAt);

}  // namespace downscaler::plan
