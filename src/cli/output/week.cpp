#include "output/week.hpp"

#include <fmt/core.h>

namespace downscaler::cli {

std::string drawWeek(std::string_view title, const std::vector<DayInPicture>& days, std::string_view legend,
                     const Terminal& terminal) {
  auto out = fmt::format("\n{}:\n{:{}}", title, "", days.front().label.size() + 3);
  for (int hour = 0; hour < 24; hour += 3) out += fmt::format("{:<6}", hour);
  for (const auto& [label, halfHours] : days) {
    out += fmt::format("\n  {} ", label);
    for (const auto& [mark, colour] : halfHours) out += terminal.paint(mark, colour);
  }
  return fmt::format("{}\n  {}\n", out, legend);
}

}  // namespace downscaler::cli
