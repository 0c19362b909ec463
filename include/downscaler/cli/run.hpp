#pragma once

#include <string>
#include <vector>

#include "downscaler/support/files.hpp"

namespace downscaler::cli {

/// The whole program; returns its exit code. `arguments` starts with the name that it was called by.
int run(std::vector<std::string> arguments, const Environment& environment);

}  // namespace downscaler::cli
