#include "habits.hpp"

#include <fmt/core.h>

#include <random>

#include "downscaler/schedule/parse.hpp"
#include "downscaler/survey/usual_hours.hpp"

namespace downscaler::simulator {
namespace {

using std::chrono::days;
using std::chrono::minutes;

constexpr int daysToLearnFrom = 28;
constexpr int daysToJudgeOn = 14;

/// What one team does, minute by minute.
class Habits {
 public:
  explicit Habits(std::uint64_t seed)
      : random_(seed),
        zone(schedule::Zone::named(oneOf({"Europe/Berlin", "Europe/London", "America/New_York", "America/Los_Angeles",
                                          "Asia/Kolkata", "Asia/Kathmandu", "Asia/Dubai", "Australia/Sydney"}))),
        from(std::chrono::sys_days(std::chrono::year(2027) / 1 / 1) + days(between(0, 364))),
        isUsed(std::size_t{daysToLearnFrom + daysToJudgeOn} * 24 * 60),
        isTrueUptime(isUsed.size()) {
    const int firstDay = oneOf({1, 1, 1, 1, 1, 0, 2});
    const int workingDays = oneOf({5, 5, 5, 5, 4, 6});
    const int start = between(0, 9) == 0 ? between(14, 22) * 60 : between(12, 21) * 30;
    const int length = between(16, 24) * 30;
    const int lastDayIsShorterBy = oneOf({0, 0, 0, 120, 240});
    const int longestBreak = oneOf({10, 30, 60, 120});
    for (int day = -1; day <= daysToLearnFrom + daysToJudgeOn; ++day) {
      const auto midnight = std::chrono::floor<days>(from) + days(day);
      const auto inItsWeek = (static_cast<int>(std::chrono::weekday(midnight).c_encoding()) + 7 - firstDay) % 7;
      const auto at = [&](int minute) { return zone.instantAt(midnight + minutes(minute)); };
      const int end = start + length - (inItsWeek == workingDays - 1 ? lastDayIsShorterBy : 0);
      if (inItsWeek < workingDays) {
        mark(isTrueUptime, at(start), at(end));
        if (between(1, 100) > 4) work(at(start + between(-10, 40)), at(end + between(-40, 10)), longestBreak);
        if (between(1, 100) <= 15) mark(isUsed, at(end), at(end + between(10, 150)));
      }
      if (const int visit = end + between(180, 660); between(1, 100) <= 5)
        mark(isUsed, at(visit), at(visit + between(5, 30)));
    }
  }

  /// The weeks to learn from, as the query shows them.
  [[nodiscard]] survey::Use seen() const {
    survey::Use use{from, survey::halfAnHour,
                    std::vector(daysToLearnFrom * survey::halfHoursInADay, survey::Seen::Quiet)};
    for (std::size_t minute = 0; minute < isUsed.size(); ++minute) {
      const auto step = minute / 30;
      if (isUsed[minute] && step < use.steps.size()) use.steps[step] = survey::Seen::Busy;
    }
    return use;
  }

 private:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  template <typename Item>
  Item oneOf(std::initializer_list<Item> items) {
    return *std::next(items.begin(), between(0, static_cast<int>(items.size()) - 1));
  }

  void mark(std::vector<bool>& times, Instant start, Instant end) const {
    for (auto time = std::max(start, from); time < end; time += minutes(1)) {
      if (const auto minute = static_cast<std::size_t>((time - from) / minutes(1)); minute < times.size())
        times[minute] = true;
    }
  }

  void work(Instant time, Instant end, int longestBreak) {
    for (; time < end; time += minutes(between(0, longestBreak))) {
      const auto until = std::min<Instant>(end, time + minutes(between(5, 90)));
      mark(isUsed, std::exchange(time, until), until);
    }
  }

  std::mt19937_64 random_;

 public:
  schedule::Zone zone;
  Instant from;
  std::vector<bool> isUsed;
  std::vector<bool> isTrueUptime;
};

/// In minutes of the last two weeks.
struct Tally {
  double used = 0;
  double covered = 0;
  double coveredByTrueHours = 0;
  double asleep = 0;
  double asleepByTrueHours = 0;

  void add(const Habits& team, const schedule::Schedule& uptime) {
    for (auto minute = std::size_t{daysToLearnFrom} * 24 * 60; minute < team.isUsed.size(); ++minute) {
      const bool isUp = uptime.contains(team.from + minutes(minute));
      const bool isUsed = team.isUsed[minute];
      const auto count = [](double& sum, bool holds) { sum += holds ? 1 : 0; };
      count(used, isUsed);
      count(covered, isUsed && isUp);
      count(coveredByTrueHours, isUsed && team.isTrueUptime[minute]);
      count(asleep, !isUp);
      count(asleepByTrueHours, !team.isTrueUptime[minute]);
    }
  }
};

}  // namespace

FitOfHours fitOfSuggestedHours(std::uint64_t firstSeed, std::uint64_t teams) {
  FitOfHours fit;
  Tally all;
  for (auto seed = firstSeed; seed < firstSeed + teams; ++seed) {
    const Habits team(seed);
    const auto usual = survey::usualHoursOf(survey::weekOf(team.seen(), team.zone, {}), team.zone);
    // A team with no suggestion saves nothing.
    const auto uptime = schedule::parse(usual.uptime.empty() ? "always" : usual.uptime);
    if (usual.uptime.empty()) ++fit.withoutSuggestion;
    Tally its;
    its.add(team, uptime);
    all.add(team, uptime);
    fit.leastCovered = std::min(fit.leastCovered, its.covered / its.used);
    fit.leastKept = std::min(fit.leastKept, its.asleep / its.asleepByTrueHours);
    fit.spansEach += static_cast<double>(uptime.weekly.size()) / static_cast<double>(teams);
  }
  fit.coveredUse = all.covered / all.used;
  fit.coveredByTrueHours = all.coveredByTrueHours / all.used;
  fit.keptSaving = all.asleep / all.asleepByTrueHours;
  return fit;
}

std::string FitOfHours::describe() const {
  return fmt::format(
      "Use covered: {:.1f}%, and {:.1f}% for the worst team; the true hours cover {:.1f}%\n"
      "Saving kept: {:.1f}%, and {:.1f}% for the worst team\n"
      "Spans in a suggestion: {:.2f} on average; teams without one: {}\n",
      coveredUse * 100, leastCovered * 100, coveredByTrueHours * 100, keptSaving * 100, leastKept * 100, spansEach,
      withoutSuggestion);
}

}  // namespace downscaler::simulator
