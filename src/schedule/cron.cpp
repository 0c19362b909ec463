#include "downscaler/schedule/cron.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::schedule {
namespace {

struct CronRange {
  std::string_view unit;
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::string_view names;  ///< From `least` on.
};

constexpr auto cronMacros = std::to_array<std::pair<std::string_view, std::string_view>>({{"@yearly", "0 0 1 1 *"},
                                                                                          {"@annually", "0 0 1 1 *"},
                                                                                          {"@monthly", "0 0 1 * *"},
                                                                                          {"@weekly", "0 0 * * 0"},
                                                                                          {"@daily", "0 0 * * *"},
                                                                                          {"@midnight", "0 0 * * *"},
                                                                                          {"@hourly", "0 * * * *"}});

std::int64_t cronNumberOf(std::string_view word, const CronRange& range) {
  const auto names = text::split(range.names, ' ');
  const auto name = std::ranges::find(names, text::lower(word));
  const auto number =
      name != names.end() ? range.least + (name - names.begin()) : text::parseInteger(word).value_or(-1);
  if (number < range.least || number > range.most)
    throw InputError(fmt::format("{} is no {} from {} to {}", text::quote(word), range.unit, range.least, range.most));
  return number;
}

void addCronItem(Cron::Field& field, std::string_view item, const CronRange& range) {
  const auto slash = item.find('/');
  const bool hasStep = slash != std::string_view::npos;
  const auto step = hasStep ? text::parseInteger(item.substr(slash + 1)).value_or(0) : 1;
  const auto span = item.substr(0, slash);
  const auto dash = span.find('-');
  const bool isStar = span == "*" || span == "?";

  const auto first = isStar ? range.least : cronNumberOf(span.substr(0, dash), range);
  auto last = isStar || hasStep ? range.most : first;
  if (dash != std::string_view::npos) last = cronNumberOf(span.substr(dash + 1), range);
  if (step < 1 || last < first) throw InputError(text::quote(item) + " does not count upwards");
  for (auto value = first; value <= last; value += std::min(step, range.most + 1))
    field.values.set(static_cast<std::size_t>(value));
  if (isStar && step == 1) field.isStar = true;
}

Cron::Field cronFieldOf(std::string_view list, const CronRange& range) {
  Cron::Field field;
  for (const auto item : text::split(list, ',')) addCronItem(field, item, range);
  return field;
}

Seconds parseEvery(std::string_view duration) {
  if (duration.find_first_not_of("0123456789.hms") != std::string_view::npos || text::parseInteger(duration))
    throw InputError("@every takes hours, minutes and seconds, like 1h30m");
  return std::max(parseDuration(duration), Seconds(1));
}

}  // namespace

Cron::Cron(std::string_view text, std::string_view zoneName)
    : zone_(zoneName.empty() ? Zone() : Zone::named(zoneName)) {
  requireShortValue(text);
  const auto spaced = text::replaceAll(text, "\t", " ");
  auto words = text::split(spaced, ' ');
  if (words.size() == 2 && words.front() == "@every") {
    every_ = parseEvery(words.back());
    return;
  }
  if (text.find("TZ=") != std::string_view::npos) throw InputError("it names a zone", "move that to spec.timeZone");
  for (const auto& [macro, meaning] : cronMacros) {
    if (text::trim(text) == macro) words = text::split(meaning, ' ');
  }
  if (words.size() != 5) throw InputError("it is neither five fields nor a macro like @daily");
  minutes_ = cronFieldOf(words[0], {"minute", 0, 59});
  hours_ = cronFieldOf(words[1], {"hour", 0, 23});
  days_ = cronFieldOf(words[2], {"day", 1, 31});
  months_ = cronFieldOf(words[3], {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"});
  weekdays_ = cronFieldOf(words[4], {"weekday", 0, 6, "sun mon tue wed thu fri sat"});
}

bool Cron::runsOn(std::chrono::sys_days day) const {
  const std::chrono::year_month_day date(day);
  const bool byDate = days_.values[static_cast<unsigned>(date.day())];
  const bool byWeekday = weekdays_.values[std::chrono::weekday(day).c_encoding()];
  if (!months_.values[static_cast<unsigned>(date.month())]) return false;
  return days_.isStar || weekdays_.isStar ? byDate && byWeekday : byDate || byWeekday;
}

std::optional<Instant> Cron::firstMatch(Instant from, Instant until) const {
  using std::chrono::days, std::chrono::floor, std::chrono::hours, std::chrono::minutes;
  for (auto day = floor<days>(from); day < until; day += days(1)) {
    if (!runsOn(day)) continue;
    for (hours hour(0); hour < days(1); ++hour) {
      if (!hours_.values[static_cast<std::size_t>(hour.count())] || day + hour + hours(1) <= from) continue;
      for (minutes minute(0); minute < hours(1); ++minute) {
        const Instant time = day + hour + minute;
        if (minutes_.values[static_cast<std::size_t>(minute.count())] && time >= from)
          return time < until ? std::optional(time) : std::nullopt;
      }
    }
  }
  return std::nullopt;
}

// From one clock change to the next, so a skipped time never runs and a repeated one runs twice.
std::optional<Instant> Cron::next(Instant after, Instant lastRun) const {
  if (every_ > Seconds(0)) return lastRun + ((std::max(after - lastRun, Seconds(0)) / every_) + 1) * every_;
  const auto horizon = std::min<Instant>(after + std::chrono::years(5), zoneHorizon);
  for (auto from = after + Seconds(1); from < horizon;) {
    const auto& [fromUtc, change, abbreviation] = zone_.offsetAt(from);
    if (const auto match = firstMatch(from + fromUtc, std::min(change, horizon) + fromUtc)) return *match - fromUtc;
    from = change;
  }
  return std::nullopt;
}

}  // namespace downscaler::schedule
