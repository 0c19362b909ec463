#pragma once

#include "downscaler/operations/report.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {

using operations::figure;

void printReport(const operations::Report& report, const Terminal& terminal);

}  // namespace downscaler::cli
