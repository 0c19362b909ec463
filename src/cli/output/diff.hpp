#pragma once

#include "downscaler/operations/diff.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {

void printDiff(const operations::Diff& diff, const Terminal& terminal);

}  // namespace downscaler::cli
