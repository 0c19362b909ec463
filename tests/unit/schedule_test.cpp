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

TEST(Schedule, GoesByTheCalendar) {
  for (const auto& [value, from, start, end] : std::to_array<std::array<std::string_view, 4>>({
           {"last Sat 08:00-20:00 Europe/Berlin", "2027-01-02T00:00:00Z", "2027-01-30T07:00:00Z",
            "2027-01-30T19:00:00Z"},
           {"LAST saturday 8:00 \u2013 20:00 europe/berlin", "2027-07-01T00:00:00Z", "2027-07-31T06:00:00Z",
            "2027-07-31T18:00:00Z"},
           {"first Fri 18:00-Mon 08:00 UTC", "2027-01-05T00:00:00Z", "2027-02-05T18:00:00Z", "2027-02-08T08:00:00Z"},
           {"last Fri 18:00-Mon 08:00 UTC", "2027-12-01T00:00:00Z", "2027-12-31T18:00:00Z", "2028-01-03T08:00:00Z"},
           {"last Sat 20:00-Sun 08:00 Europe/Berlin", "2027-03-01T00:00:00Z", "2027-03-27T19:00:00Z",
            "2027-03-28T06:00:00Z"},
           {"2nd Tue 22:00-00:00 Asia/Tokyo", "2027-06-01T00:00:00Z", "2027-06-08T13:00:00Z", "2027-06-08T15:00:00Z"},
           {"fourth Thu 00:00-24:00 America/New_York", "2027-11-01T00:00:00Z", "2027-11-25T05:00:00Z",
            "2027-11-26T05:00:00Z"},
           {"12-24 13:00-24:00 Europe/Berlin", "2027-12-25T00:00:00Z", "2028-12-24T12:00:00Z", "2028-12-24T23:00:00Z"},
           {"02-29 00:00-24:00 UTC", "2028-03-01T00:00:00Z", "2032-02-29T00:00:00Z", "2032-03-01T00:00:00Z"},
           {"2027-01-05 13:00-24:00 Europe/Berlin", "2027-01-01T00:00:00Z", "2027-01-05T12:00:00Z",
            "2027-01-05T23:00:00Z"},
           {"2027-03-28 02:30-04:00 Europe/Berlin", "2027-01-01T00:00:00Z", "2027-03-28T01:00:00Z",
            "2027-03-28T02:00:00Z"},
           {"2027-01-05 18:00-2027-01-07 08:00 UTC", "2027-01-01T00:00:00Z", "2027-01-05T18:00:00Z",
            "2027-01-07T08:00:00Z"},
           {"2027-01-05 13:00-05:00-2027-01-06 13:00-05:00", "2027-01-01T00:00:00Z", "2027-01-05T18:00:00Z",
            "2027-01-06T18:00:00Z"},
       })) {
    SCOPED_TRACE(value);
    const auto schedule = parse(value);
    EXPECT_EQ(shown(schedule.nextChange(at(from))), start);
    EXPECT_EQ(shown(schedule.nextChange(at(start))), end);
    EXPECT_TRUE(schedule.contains(at(start)) && !schedule.contains(at(end)));
    EXPECT_EQ(shown(schedule.lastEnd(at(end) + oneWeek)), end);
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
           {"fifth Sat 08:00-20:00 UTC", "no fifth"},
           {"last 08:00-20:00 UTC", "a weekday after last"},
           {"last Sat-Sun 08:00-20:00 UTC", "each of those days"},
           {"last Sat 22:00-02:00 UTC", "\"last Sat 22:00-Sun 02:00\""},
           {"last Sat 08:00-20:00", "no time zone"},
           {"24-12 13:00-24:00 UTC", "the month first"},
           {"1-5 08:00-18:00 UTC", "a date or a range of weekdays"},
           {"12-31 20:00-06:00 UTC", "on 12-31 or the day after"},
           {"12-24 13:00-12-26 24:00 UTC", "ends on that day"},
           {"12-24 UTC", "\"12-24 13:00-24:00 Europe/Berlin\""},
           {"last Sat", "\"last Sat 08:00-20:00 Europe/Berlin\""},
           {"first Fri 18:00-first Mon 08:00 UTC", "on which it ends alone"},
           {"24.12. 13:00-24:00 UTC", "which of its numbers is the month"},
           {"12/24 13:00-24:00 UTC", "which of its numbers is the month"},
           {"8.00-18.00 UTC", "24-hour time"},
           {"12-24..12-26 00:00-24:00 UTC", "use holidays"},
           {"2027-03-28 02:00-03:00 Europe/Berlin", "the clocks go forward"},
           {"2027-01-05 22:00-02:00 UTC", "\"2027-01-05 22:00-2027-01-06 02:00\""},
           {"2027-01-05 13:00-18:00", "no time zone"},
           {"2027-02-30 13:00-18:00 UTC", "no date 2027-02-30"},
           {std::string(maxValueBytes + 1, ' '), "4096 bytes"},
       })) {
    EXPECT_THAT(errorOf([text = value] { parse(text); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace downscaler::schedule
