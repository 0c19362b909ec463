#pragma once

// The built-in kinds whose operators run pods with GPUs, or virtual machines.

#include "downscaler/workload/kinds.hpp"

namespace downscaler::workload {

std::vector<Kind> costlyKinds();

}  // namespace downscaler::workload
