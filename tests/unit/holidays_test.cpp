#include "downscaler/schedule/icalendar.hpp"
#include "downscaler/support/files.hpp"
#include "world.hpp"

namespace downscaler::schedule {
namespace {

Calendars calendarOf(const std::string& content) { return {{"office", parseCalendar(content).holidays}}; }

/// The days off in a year, as month-day.
std::string daysOff(std::string_view value, const Calendars& calendars = {}, const std::string& year = "2027") {
  const Holidays holidays(value, calendars);
  std::vector<std::string> days;
  for (auto day = at(year + "-01-01"); formatTimestamp(day).starts_with(year); day += oneDay) {
    if (Moment moment(day); holidays.at(moment, {}) != nullptr) days.push_back(formatTimestamp(day).substr(5, 5));
  }
  return text::join(days, " ");
}

TEST(Holidays, AreDatesRangesAndYearlyDates) {
  EXPECT_EQ(daysOff("01-01, 2027-01-04..2027-01-05"), "01-01 01-04 01-05");
  EXPECT_EQ(daysOff(" 12-31 .. 1-2,\r\n2027-1-2,2026-06-01, "), "01-01 01-02 12-31");
  EXPECT_EQ(daysOff("02-29"), "");
  EXPECT_EQ(daysOff("02-29", {}, "2028"), "02-29");
  EXPECT_EQ(daysOff("None"), "");
}

TEST(Holidays, RefusalsNameTheCause) {
  for (const auto& [value, cause] : std::to_array<std::pair<std::string_view, std::string_view>>({
           {"25-12", "month-day"},
           {"01/02/2027", "month-day"},
           {"2027-02-30", "no date"},
           {"2027-01-05..2027-01-04", "ends before"},
           {"2027-01-04-2027-01-05", ".."},
           {"germany", "--calendar"},
       })) {
    EXPECT_THAT(errorOf([text = value] { Holidays(text, {}); }), HasSubstr(cause));
  }
}

TEST(Calendar, AsGoogleExportsIt) {
  const auto content = readSettingsFile(TEST_DATA "/google.ics");
  const std::string days = "01-06 02-08 02-09 02-10 03-05 05-01 05-14 06-04";
  EXPECT_EQ(daysOff("Office", calendarOf(content)), days);
  EXPECT_EQ(daysOff("office", calendarOf("\xEF\xBB\xBF" + text::replaceAll(content, "\r\n", "\n") + "\n\n")), days);
  EXPECT_EQ(daysOff("office", calendarOf(content), "2037"), "05-01");
  EXPECT_EQ(parseCalendar(content).timedEvents, 1);
}

TEST(Calendar, AsOutlookExportsIt) {
  const auto calendars = calendarOf(readSettingsFile(TEST_DATA "/outlook.ics"));
  EXPECT_EQ(daysOff("office", calendars), "09-15 09-16 10-01 10-02 10-08 10-09 11-25 12-24 12-25 12-26 12-27");
  EXPECT_EQ(daysOff("office", calendars, "2026"), "11-26");
  EXPECT_EQ(daysOff("office", calendars, "2028"), "");
}

TEST(Calendar, TheLastOccurrenceStaysHoweverUntilIsWritten) {
  for (const std::string until :
       {"20270115", "20270114T230000Z", "20270115T050000Z", "20270115T235959Z", "20270115T225959Z"}) {
    const auto content = "BEGIN:VCALENDAR\rBEGIN:VEVENT\rDTSTART;VALUE=DATE:20270114\rRRULE:FREQ=DAILY;UNTIL=" + until +
                         "\rEND:VEVENT\rEND:VCALENDAR\r";
    EXPECT_EQ(daysOff("office", calendarOf(content)), "01-14 01-15") << until;
  }
}

TEST(Calendar, ABrokenOneIsRefusedWhole) {
  const auto content = readSettingsFile(TEST_DATA "/google.ics");
  for (const auto& [broken, cause] : std::to_array<std::pair<std::string, std::string_view>>({
           {"", "no BEGIN:VCALENDAR"},
           {content.substr(0, content.size() / 2), "cut short"},
           {text::replaceAll(text::replaceAll(content, "YEARLY", "DAILY"), "1999", "1800"), "limit of 50000"},
           {text::replaceAll(content, "END:VEVENT", "BEGIN:A"), "deeper than 10"},
       })) {
    EXPECT_THAT(errorOf([text = broken] { parseCalendar(text); }), HasSubstr(cause));
  }
}

TEST(Calendar, OneWhoseRulesWouldTakeLongToSearchIsRefused) {
  const auto withEvents = [](int count, const std::string& rule) {
    std::string content = "BEGIN:VCALENDAR\n";
    for (; count > 0; --count) content += "BEGIN:VEVENT\nDTSTART;VALUE=DATE:20270101\nRRULE:" + rule + "\nEND:VEVENT\n";
    return content + "END:VCALENDAR\n";
  };
  const auto refusalOf = [&](int count, const std::string& rule) {
    return errorOf([&] { parseCalendar(withEvents(count, rule)); });
  };
  EXPECT_THAT(refusalOf(300, "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"), HasSubstr("RRULEs that never occur"));
  EXPECT_THAT(refusalOf(300, "FREQ=MONTHLY;BYMONTH=2;BYMONTHDAY=30;COUNT=2"), HasSubstr("RRULEs that never occur"));
  EXPECT_THAT(refusalOf(300, "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"), HasSubstr("skip more days"));
  EXPECT_THAT(refusalOf(60'000, "FREQ=YEARLY;COUNT=1"), HasSubstr("200000 lines"));
  EXPECT_EQ(parseCalendar(withEvents(300, "FREQ=YEARLY;BYMONTH=1;BYMONTHDAY=1")).holidays.size(), 300 * 11);
  EXPECT_EQ(parseCalendar(withEvents(1, "FREQ=WEEKLY;COUNT=3")).holidays.size(), 3);
  EXPECT_EQ(parseCalendar(withEvents(5, "FREQ=MONTHLY;UNTIL=20260101")).holidays.size(), 5);
  EXPECT_THAT(parseCalendar(withEvents(1, "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30")).unreadableEvents,
              ElementsAre(HasSubstr("never occurs")));
}

TEST(Calendar, ABrokenEventIsNamedAndCostsNoOther) {
  const auto content = readSettingsFile(TEST_DATA "/google.ics");
  for (const auto& [broken, cause] : std::to_array<std::pair<std::string, std::string_view>>({
           {text::replaceAll(content, "DATE:20270106", "DATE:soon"), "DTSTART"},
           {text::replaceAll(content, "20270106", "20270231"), "no date 2027-02-31"},
           {text::replaceAll(content, "YEARLY", "OFTEN"), "\"May Day\": its RRULE"},
           {text::replaceAll(content, "YEARLY", "SECONDLY"), "within a day"},
       })) {
    EXPECT_THAT(parseCalendar(broken).unreadableEvents, ElementsAre(HasSubstr(cause)));
    EXPECT_THAT(daysOff("office", calendarOf(broken)), HasSubstr("02-08 02-09 02-10 03-05"));
  }
}

TEST(Holidays, AreWholeDaysInTheZoneOfTheFirstWeeklySpan) {
  World world;
  world.annotate("ns/shop", {{"holidays", "2027-01-08, 2027-01-11"}});
  world.deployment(3, {{"downtime", "Sun 03:00-04:00 Asia/Tokyo"}});
  EXPECT_EQ(world.nextChange(at("2027-01-05")), "2027-01-07T15:00:00Z");
  EXPECT_EQ(world.nextChange(fridayNoon), "2027-01-08T15:00:00Z");
  EXPECT_THAT(world.decide(fridayNoon).reason, HasSubstr("holidays 2027-01-08, 2027-01-11, from namespace shop"));
  world.annotate("deploy/web", {{"downtime", ""}, {"uptime", std::string(office)}});
  EXPECT_EQ(world.nextChange(fridayNoon), "2027-01-12T08:00:00Z");
  for (const auto* key : {"force-uptime", "wake-until"}) {
    world.annotate("deploy/web", {{key, key == std::string("wake-until") ? "2027-01-09" : "true"}});
    EXPECT_EQ(world.outcome(fridayNoon), "up");
    world.annotate("deploy/web", {{key, ""}});
  }
}

TEST(Holidays, AreNotInheritedByWhatIsAlwaysUp) {
  World world;
  world.annotate("ns/shop", {{"holidays", "01-08"}, {"uptime", std::string(office)}});
  world.deployment(3, {{"uptime", "always"}});
  EXPECT_EQ(world.nextChange(fridayNoon), "-");
  world.annotate("deploy/web", {{"holidays", "02-29"}});
  EXPECT_EQ(world.nextChange(fridayNoon), "2028-02-29T00:00:00Z");
}

}  // namespace
}  // namespace downscaler::schedule
