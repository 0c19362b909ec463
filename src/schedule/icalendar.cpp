#include "downscaler/schedule/icalendar.hpp"

#include <fmt/core.h>
#include <libical/ical.h>
#include <unicode/utypes.h>

#include <algorithm>
#include <memory>
#include <set>

#include "downscaler/support/error.hpp"

// Debian's libical counts days with ICU, whose locale data the Gregorian calendar does not need. Linking that data
// adds 31 MB to an image of 19 MB, which is to stay under 25 MB. This takes its place, as ICU's own stub would.
extern "C" {
alignas(16) extern const std::array<char, 64> U_ICUDATA_ENTRY_POINT{};
}

namespace downscaler::schedule {
namespace {

namespace chrono = std::chrono;

std::string_view orEmpty(const char* text) { return text != nullptr ? text : ""; }

std::vector<icalproperty*> propertiesOf(icalcomponent* event, icalproperty_kind kind) {
  std::vector<icalproperty*> all;
  for (auto* one = icalcomponent_get_first_property(event, kind); one != nullptr;
       one = icalcomponent_get_next_property(event, kind)) {
    all.push_back(one);
  }
  return all;
}

std::vector<icalcomponent*> childrenOf(icalcomponent* parent, icalcomponent_kind kind) {
  std::vector<icalcomponent*> all;
  for (auto* one = icalcomponent_get_first_component(parent, kind); one != nullptr;
       one = icalcomponent_get_next_component(parent, kind)) {
    all.push_back(one);
  }
  return all;
}

chrono::year_month_day civilDateOf(const icaltimetype& time) { return chrono::year(time.year) / time.month / time.day; }

/// The nearest midnight: Outlook may write a whole day in UTC, and others end one at 23:59.
Day dayOf(const icaltimetype& time) {
  const auto date = civilDateOf(time);
  if (!date.ok()) throw InputError(fmt::format("there is no date {}-{:02}-{:02}", time.year, time.month, time.day));
  return Day(date) + chrono::days(time.is_date == 0 && time.hour >= 12 ? 1 : 0);
}

icaltimetype dateOf(Day day) {
  const chrono::year_month_day date(day);
  auto time = icaltime_null_time();  // icaltime_null_date has hour -1, which recurrences carry into the day before.
  time.is_date = 1;
  time.year = static_cast<int>(date.year());
  time.month = static_cast<int>(static_cast<unsigned>(date.month()));
  time.day = static_cast<int>(static_cast<unsigned>(date.day()));
  return time;
}

bool isMidnight(const icaltimetype& time) {
  return time.is_date != 0 || (time.hour == 0 && time.minute == 0) || (time.hour == 23 && time.minute == 59);
}

bool isMarked(icalcomponent* event, std::string_view endOfName, std::string_view value) {
  return std::ranges::any_of(propertiesOf(event, ICAL_X_PROPERTY), [&](icalproperty* property) {
    return text::lower(orEmpty(icalproperty_get_x_name(property))).ends_with(endOfName) &&
           text::equalsIgnoringCase(text::trim(orEmpty(icalproperty_get_x(property))), value);
  });
}

/// Google says so in the description's first line, and others as a category.
bool isObservance(icalcomponent* event) {
  const auto saysSo = [](std::string_view words) {
    const auto word = text::lower(text::trim(words.substr(0, words.find('\n'))));
    return word == "observance" || word == "observances";
  };
  return saysSo(orEmpty(icalcomponent_get_description(event))) ||
         std::ranges::any_of(propertiesOf(event, ICAL_CATEGORIES_PROPERTY), [&](icalproperty* category) {
           return saysSo(orEmpty(icalproperty_get_categories(category)));
         });
}

// libical drops a line that it cannot read and leaves a note. That matters only for the lines with dates.
void refuseDamagedDates(icalcomponent* event) {
  for (auto* note : propertiesOf(event, ICAL_XLICERROR_PROPERTY)) {
    const auto message = orEmpty(icalproperty_get_xlicerror(note));
    if (message.starts_with("No value for")) continue;  // An empty line says nothing.
    for (const auto* name : {"DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"}) {
      if (message.find(fmt::format("{} property", name)) != std::string_view::npos)
        throw InputError(fmt::format("its {} cannot be read", name));
    }
  }
}

/// In steps of a day. libical takes longer over a month or a year than over a day, but not in proportion.
std::int64_t searchStepsOver(chrono::days gap, icalrecurrencetype_frequency frequency) {
  if (frequency == ICAL_YEARLY_RECURRENCE) return (gap.count() - 366) / 12;
  return frequency == ICAL_MONTHLY_RECURRENCE ? (gap.count() - 31) / 8 : gap.count() - 1;
}

/// Refuses the calendar as a whole, where any other InputError leaves out one event.
class LimitError : public InputError {
 public:
  using InputError::InputError;
};

class Reader {
 public:
  ParsedCalendar read(const std::vector<icalcomponent*>& events) && {
    for (auto* event : events) {
      const auto replaced = icalcomponent_get_recurrenceid(event);
      if (icaltime_is_null_time(replaced) == 0 && civilDateOf(replaced).ok())
        replaced_[std::string(orEmpty(icalcomponent_get_uid(event)))].insert(dayOf(replaced));
    }
    for (auto* event : events) {
      const auto name = orEmpty(icalcomponent_get_summary(event));
      try {
        readEvent(event, text::prefix(name, 100));
      } catch (const LimitError&) {
        throw;
      } catch (const InputError& error) {
        result_.unreadableEvents.push_back(fmt::format("{}: {}", text::quote(name), error.what()));
      }
    }
    return std::move(result_);
  }

 private:
  void count() {
    if (++occurrences_ > mostCalendarEvents)
      throw LimitError(fmt::format("the calendar has more than the limit of {} occurrences", mostCalendarEvents));
  }

  /// libical searches thousands of years for each such rule.
  [[noreturn]] void neverOccurs() {
    constexpr std::size_t mostOfThem = 2;
    if (++rulesThatNeverOccur_ > mostOfThem)
      throw LimitError(fmt::format("the calendar has more than the limit of {} RRULEs that never occur", mostOfThem),
                       "remove the events that recur on a date like 30 February");
    throw InputError("its RRULE never occurs, or is not of the Gregorian calendar");
  }

  void countSearch(chrono::days gap, icalrecurrencetype_frequency frequency) {
    constexpr std::int64_t mostSteps = 400'000;
    searchSteps_ += std::max<std::int64_t>(searchStepsOver(gap, frequency), 0);
    if (searchSteps_ > mostSteps)
      throw LimitError("the calendar's RRULEs skip more days than the limit allows",
                       "list rare dates as events of their own");
  }

  // In dates alone, so that no time zone of the file's can shift a day.
  void addRecurrences(icalrecurrencetype rule, Day start, std::set<Day>& starts) {
    if (rule.freq < ICAL_DAILY_RECURRENCE) throw InputError("its RRULE repeats within a day");
    rule.by_hour[0] = rule.by_minute[0] = rule.by_second[0] = ICAL_RECURRENCE_ARRAY_MAX;

    Day last(chrono::floor<chrono::days>(zoneHorizon.time_since_epoch()) - chrono::days(1));
    // UNTIL is the last occurrence's midnight, or the second before the next midnight.
    if (icaltime_is_null_time(rule.until) == 0)
      last = std::min(last, dayOf(rule.until) - chrono::days(rule.until.second == 59 ? 1 : 0));
    // Only a search day by day stops at UNTIL. Without one, the others show how far they had to look.
    const bool byDay = rule.freq < ICAL_MONTHLY_RECURRENCE;
    const auto mostOccurrences = static_cast<std::size_t>(rule.count);
    rule.until = byDay ? dateOf(last) : icaltime_null_time();
    rule.count = 0;
    const std::unique_ptr<icalrecur_iterator, decltype(&icalrecur_iterator_free)> iterator(
        icalrecur_iterator_new(rule, dateOf(start)), icalrecur_iterator_free);
    if (iterator == nullptr) neverOccurs();

    Day previous = start;
    for (std::size_t found = 0; mostOccurrences == 0 || found < mostOccurrences; ++found) {
      const auto next = icalrecur_iterator_next(iterator.get());
      const bool ended = icaltime_is_null_time(next) != 0;
      if (ended && !byDay) neverOccurs();
      const auto day = ended ? last : dayOf(next);
      countSearch(day - previous, rule.freq);
      if (ended || day > last) return;
      count();
      starts.insert(day);
      previous = day;
    }
  }

  std::set<Day> startsOf(icalcomponent* event, const icaltimetype& start) {
    count();
    std::set<Day> starts{dayOf(start)};
    for (auto* rule : propertiesOf(event, ICAL_RRULE_PROPERTY))
      addRecurrences(icalproperty_get_rrule(rule), dayOf(start), starts);
    for (auto* date : propertiesOf(event, ICAL_RDATE_PROPERTY)) {
      const auto value = icalproperty_get_rdate(date);
      count();
      starts.insert(dayOf(icaltime_is_null_time(value.time) != 0 ? value.period.start : value.time));
    }
    for (auto* date : propertiesOf(event, ICAL_EXDATE_PROPERTY)) starts.erase(dayOf(icalproperty_get_exdate(date)));
    if (propertiesOf(event, ICAL_RECURRENCEID_PROPERTY).empty()) {
      const auto& replaced = replaced_[std::string(orEmpty(icalcomponent_get_uid(event)))];
      std::erase_if(starts, [&](Day day) { return replaced.contains(day); });
    }
    return starts;
  }

  void readEvent(icalcomponent* event, std::string_view name) {
    if (icalcomponent_get_status(event) == ICAL_STATUS_CANCELLED) return;
    if (isObservance(event)) {
      ++result_.observances;
      return;
    }
    if (isMarked(event, "x-apple-special-day", "alternate-workday")) {
      ++result_.workingDays;
      return;
    }
    refuseDamagedDates(event);
    const auto start = icalcomponent_get_dtstart(event);
    if (icaltime_is_null_time(start) != 0) throw InputError("it has no DTSTART");
    const auto written = icalcomponent_get_dtend(event);
    const auto end = icaltime_is_null_time(written) != 0 ? start : written;
    const auto length = dayOf(end) - dayOf(start);
    if (length.count() < 0) throw InputError("it ends before it starts");
    const bool fillsDays = isMidnight(start) && isMidnight(end) && length.count() > 0;
    if (start.is_date == 0 && !isMarked(event, "-alldayevent", "true") && !fillsDays) {
      ++result_.timedEvents;
      return;
    }
    for (const auto first : startsOf(event, start)) {
      const auto last = first + std::max(length, chrono::days(1)) - chrono::days(1);
      if (last >= Day(firstHolidayYear / 1 / 1))
        result_.holidays.push_back({.first = first, .last = last, .name = std::string(name)});
    }
  }

  ParsedCalendar result_;
  std::map<std::string, std::set<Day>> replaced_;  // By UID: the occurrences that have an event of their own.
  std::size_t occurrences_ = 0;
  std::size_t rulesThatNeverOccur_ = 0;
  std::int64_t searchSteps_ = 0;
};

// libical takes a file that is cut short, and frees nested parts by recursion.
void requireWholeAndShallow(std::string_view content) {
  constexpr int deepest = 10;
  int depth = 0;
  for (const auto line : text::split(content, '\n')) {
    text::Scanner scanner(line);
    if (scanner.take("BEGIN:") && ++depth > deepest)
      throw InputError(fmt::format("it is nested deeper than {} levels", deepest));
    if (scanner.take("END:") && --depth < 0) break;
  }
  if (depth != 0) throw InputError("its BEGIN and END lines do not pair up; the file may be cut short");
}

}  // namespace

ParsedCalendar parseCalendar(const std::string& content) {
  // libical takes some hundred bytes for each line, parameter and item of a list.
  constexpr std::ptrdiff_t mostParts = 200'000;
  const auto parts = [&](char separator) { return std::ranges::count(content, separator); };
  if (std::max(parts('\n'), parts('\r')) + parts(';') + parts(',') > mostParts)
    throw InputError(fmt::format("it has more than the limit of {} lines, commas and semicolons", mostParts));

  const auto start = text::lower(content).find("begin:vcalendar");
  if (start == std::string::npos)
    throw InputError("it has no BEGIN:VCALENDAR; export the calendar as an .ics file, in UTF-8");
  const auto body = text::withLineFeeds(content.substr(start));
  requireWholeAndShallow(body);
  const std::unique_ptr<icalcomponent, decltype(&icalcomponent_free)> root(icalparser_parse_string(body.c_str()),
                                                                           icalcomponent_free);
  if (root == nullptr) throw InputError("it is not iCalendar");
  auto calendars = childrenOf(root.get(), ICAL_VCALENDAR_COMPONENT);
  calendars.push_back(root.get());
  std::vector<icalcomponent*> events;
  for (auto* calendar : calendars)
    std::ranges::copy(childrenOf(calendar, ICAL_VEVENT_COMPONENT), std::back_inserter(events));
  return Reader().read(events);
}

}  // namespace downscaler::schedule
