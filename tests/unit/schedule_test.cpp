#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/files.hpp"
#include "helpers.hpp"

namespace downscaler::schedule {
namespace {

TEST(Schedule, AnswersEveryCaseOfTheTable) {
  const auto table = readFile(TEST_DATA "/schedules.tsv", mebibyte);
  int cases = 0;
  for (const auto line : text::split(table, '\n')) {
    if (line.starts_with('#') || line.starts_with("value")) continue;
    SCOPED_TRACE(line);
    const auto cells = text::split(line, '\t');
    ++cases;
    if (cells.at(2) == "error") {
      EXPECT_THAT(errorOf([&] { parse(cells[0]); }), HasSubstr(cells.at(3)));
      continue;
    }
    const auto schedule = parse(cells[0]);
    EXPECT_EQ(schedule.contains(at(cells[1])) ? "inside" : "outside", cells[2]);
    EXPECT_EQ(shown(schedule.nextChange(at(cells[1]))), cells.at(3));
  }
  EXPECT_EQ(cases, 38);
}

TEST(Schedule, ChangesToTheSecondInOddZones) {
  for (const auto& [value, from, next] : std::to_array<std::array<std::string_view, 3>>({
           {"Sun 02:15-04:00 Australia/Lord_Howe", "2027-10-02T15:00:00Z", "2027-10-02T15:30:00Z"},
           {"Mon 08:00-09:00 Pacific/Chatham", "2027-01-10T00:00:00Z", "2027-01-10T18:15:00Z"},
           {"Fri 08:00-09:00 Pacific/Apia", "2011-12-29T00:00:00Z", "2012-01-05T18:00:00Z"},
           {"Fri 00:00-06:00 Africa/Cairo", "2027-04-29T12:00:00Z", "2027-04-29T22:00:00Z"},
           {"Fri-Mon 00:00-24:00 UTC", "2027-01-08T12:00:00Z", "2027-01-12T00:00:00Z"},
           {"Mon-Sun 00:00-24:00 Europe/Berlin", "2027-01-08T12:00:00Z", "-"},
           {"until 2035-01-01T00:00:00Z, Mon 08:00-09:00 UTC", "2027-01-08T12:00:00Z", "2035-01-01T00:00:00Z"},
       })) {
    EXPECT_EQ(shown(parse(value).nextChange(at(from))), next) << value;
  }
}

TEST(Schedule, TakesDaysAndZoneFromTheDefaults) {
  const auto schedule = parse("08:00-18:00", {.days = parseDays("mon - fri"), .zone = Zone::named("Asia/Tokyo")});
  EXPECT_EQ(shown(schedule.nextChange(at("2027-01-08T12:00:00Z"))), "2027-01-10T23:00:00Z");
}

TEST(Schedule, RefusalsNameTheCause) {
  for (const auto& [value, cause] : std::to_array<std::pair<std::string, std::string_view>>({
           {"08:00-18:00 UTC", "DEFAULT_WEEKFRAME"},
           {"Mon-Fri 8:00am-6:00pm UTC", "24-hour"},
           {"Mo-Fx 08:00-18:00 UTC", "\"Fx\" is not a weekday"},
           {"Mon 08:00-09:00 UTC Tue 08:00-09:00 UTC", "comma"},
           {"Mon-Fri 08:00-18:00 IST", "Asia/Kolkata"},
           {"Mon-Fri 08:00-18:00 Berlin", "Europe/Berlin"},
           {"from 2027-02-30T00:00:00Z", "no date 2027-02-30"},
           {"until 2027-02-01T00:00:00", "offset"},
           {std::string(maxValueBytes + 1, ' '), "4096 bytes"},
       })) {
    EXPECT_THAT(errorOf([text = value] { parse(text); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace downscaler::schedule
