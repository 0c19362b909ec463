#pragma once

#include "downscaler/operations/report.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {

using operations::figure;

void printReport(const operations::Report& report, const Terminal& terminal, bool isWide);

}  // namespace downscaler::cli
