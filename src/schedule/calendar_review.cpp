#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "downscaler/schedule/icalendar.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::schedule {
namespace {

namespace chrono = std::chrono;

constexpr chrono::days aYear{365};
// Public holidays and a fortnight's closing stay below this.
constexpr std::size_t mostUsualWeekdaysOff = 30;
constexpr std::size_t mostEventsNamed = 5;

Day dayOf(Instant now) { return Day(chrono::floor<chrono::days>(now).time_since_epoch()); }

std::size_t weekdaysOff(const Calendar& calendar, Instant now) {
  std::set<Day> days;
  for (const auto& holiday : comingYear(calendar, now)) {
    for (auto day = std::max(holiday.first, dayOf(now)); day <= holiday.last && day < dayOf(now) + aYear;
         day += chrono::days(1)) {
      if (chrono::weekday(day).iso_encoding() <= 5) days.insert(day);
    }
  }
  return days.size();
}

std::optional<Notice> leftOutOf(const ParsedCalendar& calendar) {
  std::vector<std::string> counts;
  if (calendar.observances > 0) counts.push_back(text::counted(calendar.observances, "observance"));
  if (calendar.workingDays > 0) counts.push_back(text::counted(calendar.workingDays, "working day"));
  if (calendar.timedEvents > 0) counts.push_back(text::counted(calendar.timedEvents, "event") + " with a time of day");
  if (counts.empty()) return std::nullopt;
  return Notice{Code::LeftOutEvents, "left out, since they are not days off: " + text::join(counts, ", ")};
}

}  // namespace

Calendar comingYear(const Calendar& calendar, Instant now) {
  Calendar coming;
  std::ranges::copy_if(calendar, std::back_inserter(coming), [today = dayOf(now)](const Holiday& holiday) {
    return holiday.last >= today && holiday.first < today + aYear;
  });
  std::ranges::stable_sort(coming, {}, &Holiday::first);
  return coming;
}

std::optional<Notice> whyTooMany(const Holidays& holidays, Instant now) {
  constexpr std::size_t halfTheWeekdays = 130;
  const auto days = weekdaysOff(holidays.days(), now);
  if (days <= halfTheWeekdays) return std::nullopt;
  return Notice{Code::ManyHolidays,
                fmt::format("it makes {} weekdays of the coming year holidays, which is most of them", days),
                "check its ranges, in which the month comes before the day", Severity::Error};
}

std::vector<Notice> warningsAbout(const ParsedCalendar& calendar, Instant now) {
  std::vector<Notice> warnings;
  if (auto leftOut = leftOutOf(calendar)) warnings.push_back(std::move(*leftOut));
  const auto& unreadable = calendar.unreadableEvents;
  for (const auto& event : std::span(unreadable).first(std::min(unreadable.size(), mostEventsNamed)))
    warnings.push_back({Code::UnreadableEvent, "skipped the event " + event, "fix or remove it"});
  if (unreadable.size() > mostEventsNamed) {
    warnings.push_back({Code::UnreadableEvent,
                        fmt::format("skipped {} more that cannot be read", unreadable.size() - mostEventsNamed),
                        "export the calendar again"});
  }
  if (std::ranges::none_of(calendar.holidays, [&](const Holiday& holiday) { return holiday.last >= dayOf(now); })) {
    warnings.push_back(
        {Code::ExpiredCalendar, "no day off lies ahead, so it has expired or is empty", "export a newer calendar"});
  } else if (const auto days = weekdaysOff(calendar.holidays, now); days > mostUsualWeekdaysOff) {
    warnings.push_back({Code::ManyHolidays, fmt::format("it makes {} weekdays of the coming year holidays", days),
                        "see which with `downscaler lint --calendar`, and export only the days off"});
  }
  return warnings;
}

}  // namespace downscaler::schedule
