#pragma once

#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

/// Has `restore` leave asleep what one of the daemons will wake. They must outlast the settings.
void leaveTo(const std::list<Settings>& daemons, Settings& settings);

}  // namespace downscaler::operations
