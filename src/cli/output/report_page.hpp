#pragma once

#include "downscaler/operations/report.hpp"

namespace downscaler::cli {

/// One page that needs nothing else.
std::string toHtml(const operations::Report& report);

}  // namespace downscaler::cli
