#include "downscaler/schedule/holidays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::schedule {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view forms = "write dates like 2027-01-04, 12-25 (month-day) or 2027-01-04..2027-01-05";

Day parseDay(std::string_view text) {
  text::Scanner scanner(text);
  const auto date = scanDate(scanner);
  if (!scanner.done()) throw InputError(text::quote(text) + " is not a date", std::string(forms));
  return Day(date);
}

chrono::month_day parseYearly(std::string_view text) {
  text::Scanner scanner(text);
  const auto month = scanner.number(1, 2);
  const auto day = scanner.take("-") ? scanner.number(1, 2) : std::nullopt;
  const auto date = chrono::month(static_cast<unsigned>(month.value_or(0))) / day.value_or(0);
  if (!date.ok() || !scanner.done()) throw InputError(text::quote(text) + " is not a yearly date", std::string(forms));
  return date;
}

void addEachYear(Calendar& holidays, chrono::month_day first, chrono::month_day last) {
  for (auto year = firstHolidayYear; chrono::sys_days(year / 1 / 1) < zoneHorizon; ++year) {
    // In a common year, a range starts after February 29 and ends before it.
    const auto end = (last < first ? year + chrono::years(1) : year) / last;
    holidays.push_back({.first = Day(year / first), .last = Day(end) - chrono::days(end.ok() ? 0 : 1)});
  }
}

const Calendar& calendarNamed(std::string_view name, const Calendars& calendars) {
  if (const auto found = calendars.find(text::lower(name)); found != calendars.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : calendars) names.push_back(entry.first);
  throw InputError(text::quote(name) + " is not a date or a calendar",
                   fmt::format("{}, or {}", forms,
                               names.empty() ? "give the daemon --calendar NAME=FILE.ics"
                                             : "name one of " + text::join(names, ", ")));
}

}  // namespace

std::string formatDay(Day day) {
  const auto midnight = formatTimestamp(Instant(day.time_since_epoch()));
  return midnight.substr(0, midnight.find('T'));
}

void Holidays::add(std::string_view item, const Calendars& calendars) {
  const auto word = text::lower(item);
  if (word == "never" || word == "none" || word == "false") return;
  const auto digits = text::Scanner(item).digits().size();
  if (digits == 0 || calendars.contains(word)) {
    const auto& calendar = calendarNamed(item, calendars);
    holidays_.insert(holidays_.end(), calendar.begin(), calendar.end());
    return;
  }
  const auto dots = item.find("..");
  const auto first = text::trim(item.substr(0, dots));
  const auto last = dots == std::string_view::npos ? first : text::trim(item.substr(dots + 2));
  if (digits != 4) return addEachYear(holidays_, parseYearly(first), parseYearly(last));
  holidays_.push_back({.first = parseDay(first), .last = parseDay(last)});
  if (holidays_.back().last < holidays_.back().first) {
    throw InputError(text::quote(item) + " ends before it starts", "put the earlier date first");
  }
}

Holidays::Holidays(std::string_view text, const Calendars& calendars) {
  requireShortValue(text);
  const auto plain = text::replaceAll(text::replaceAll(text::plainPunctuation(text), "\u2026", ".."), "\n", ",");
  std::vector<std::string> seen;
  for (const auto item : text::items(plain)) {
    // A calendar that is named over and over must not be copied each time.
    if (std::ranges::find(seen, text::lower(item)) != seen.end()) continue;
    seen.push_back(text::lower(item));
    add(item, calendars);
  }
  std::ranges::stable_sort(holidays_, {}, &Holiday::first);
  Calendar apart;
  for (auto& holiday : holidays_) {
    if (!apart.empty()) holiday.first = std::max(holiday.first, apart.back().last + chrono::days(1));
    if (holiday.first <= holiday.last) apart.push_back(std::move(holiday));
  }
  holidays_ = std::move(apart);
}

const Holiday* Holidays::at(Moment& moment, const Zone& zone) const {
  const auto& offset = zone.offsetAt(moment.now());
  const Day today(chrono::floor<chrono::days>(moment.now().time_since_epoch() + offset.fromUtc));
  const auto next = std::ranges::lower_bound(holidays_, today, {}, &Holiday::last);
  if (next == holidays_.end()) return nullptr;
  const bool begun = next->first <= today;
  const Instant edge((begun ? next->last + chrono::days(1) : next->first).time_since_epoch() - offset.fromUtc);
  if (edge < zoneHorizon) moment.before(std::min(edge, offset.until));
  return begun ? &*next : nullptr;
}

}  // namespace downscaler::schedule
