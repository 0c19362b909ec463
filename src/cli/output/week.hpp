// The picture of a week: a row for each day, with a letter for each half hour.
#pragma once

#include "output/terminal.hpp"

namespace downscaler::cli {

struct DayInPicture {
  std::string label;
  std::vector<Cell> halfHours;
};

/// The labels are equally long.
std::string drawWeek(std::string_view title, const std::vector<DayInPicture>& days, std::string_view legend,
                     const Terminal& terminal);

}  // namespace downscaler::cli
