#pragma once

#include "downscaler/workload/kinds.hpp"

namespace downscaler::workload {

/// Includes the kinds that a `--kinds-file` lists. Throws FileError.
void readKindsFile(const std::string& content, std::string_view name, Kinds& kinds);

}  // namespace downscaler::workload
