#include "downscaler/schedule/icalendar.hpp"
#include "target.hpp"

void fuzz(const std::string& input) {
  for (const auto& holiday : downscaler::schedule::parseCalendar(input).holidays)
    require(holiday.first <= holiday.last);
}
