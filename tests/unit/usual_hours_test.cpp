#include "downscaler/survey/usual_hours.hpp"

#include <random>

#include "downscaler/schedule/parse.hpp"
#include "habits.hpp"
#include "helpers.hpp"

namespace downscaler::survey {
namespace {

/// Four weeks, in which Berlin's clocks go forward.
Use useDuring(std::string_view spans, std::size_t days = 28) {
  const auto busy = schedule::parse(spans, {.zone = schedule::Zone::named("Europe/Berlin")});
  Use use{at("2027-03-10T00:00:00Z"), halfAnHour, std::vector<Seen>(days * halfHoursInADay)};
  for (std::size_t index = 0; index < use.steps.size(); ++index)
    use.steps[index] = busy.contains(use.spanOf(index).start) ? Seen::Busy : Seen::Quiet;
  return use;
}

std::string suggestionFor(const Use& use, const schedule::Times& asleep = {}) {
  const auto zone = schedule::Zone::named("Europe/Berlin");
  const auto [uptime, why] = usualHoursOf(weekOf(use, zone, asleep), zone);
  return text::replaceAll(uptime, " Europe/Berlin", "") + why;
}

TEST(UsualHours, AreThoseThatAPersonWouldWrite) {
  for (const auto* hours : {"Mon-Fri 08:30-17:00", "Sun-Thu 07:00-15:30", "Mon-Fri 00:00-24:00", "Mon-Sun 06:00-22:00",
                            "Mon-Thu 08:00-18:00, Fri 08:00-13:00", "Mon-Fri 08:00-18:00, Sat 10:00-12:00",
                            "Mon-Fri 22:00-24:00, Tue-Sat 00:00-06:00", "Mon-Fri 02:00-03:00, Mon-Fri 09:00-17:00",
                            "Mon-Sun 01:30-02:00, Mon-Fri 09:00-17:00", "Wed 14:00-16:00"})
    EXPECT_EQ(suggestionFor(useDuring(hours)), hours);
  EXPECT_EQ(suggestionFor(useDuring("Mon-Fri 08:00-12:00, Mon-Fri 13:30-18:00")), "Mon-Fri 08:00-18:00");
}

TEST(UsualHours, AreNotStretchedByWhatHappenedOnce) {
  for (const std::string once : {"2027-03-17 02:00-03:00", "2027-03-19 18:00-23:30", "2027-03-20 08:00-18:00",
                                 "2027-03-15 05:00-08:00", "2027-03-19 18:00-2027-03-22 08:00"})
    EXPECT_EQ(suggestionFor(useDuring("Mon-Fri 08:00-18:00, " + once)), "Mon-Fri 08:00-18:00") << once;
}

TEST(UsualHours, NeedAPatternThatWasSeenTwice) {
  EXPECT_THAT(suggestionFor(useDuring("always")), HasSubstr("monitor"));
  EXPECT_THAT(suggestionFor(useDuring("never")), HasSubstr("no use"));
  EXPECT_THAT(suggestionFor(useDuring("Mon-Fri 08:00-18:00", 10)), HasSubstr("too short"));
  EXPECT_EQ(suggestionFor(useDuring("Mon-Fri 08:00-18:00", 14)), "Mon-Fri 08:00-18:00");
  for (const unsigned percent : {1U, 5U, 15U, 40U}) {
    std::mt19937 random(percent);
    auto use = useDuring("never");
    for (auto& seen : use.steps) seen = random() % 100 < percent ? Seen::Busy : Seen::Quiet;
    EXPECT_THAT(suggestionFor(use), HasSubstr("no weekly pattern")) << percent;
  }
}

TEST(UsualHours, TakeAGapForNeitherUseNorQuiet) {
  auto use = useDuring("Mon-Fri 08:00-18:00");
  std::fill_n(use.steps.begin(), 12 * halfHoursInADay, Seen::Nothing);
  EXPECT_EQ(suggestionFor(use), "Mon-Fri 08:00-18:00");

  use = useDuring("Mon-Fri 08:00-18:00");
  const auto nights = use.timesOf(Seen::Quiet);
  std::ranges::replace(use.steps, Seen::Quiet, Seen::Nothing);
  EXPECT_THAT(suggestionFor(use), HasSubstr("118 hours of the week were not seen"));
  EXPECT_EQ(suggestionFor(use, nights), "Mon-Fri 08:00-18:00");
}

TEST(UsualHours, FitTheWeeksThatFollow) {
  const auto fit = simulator::fitOfSuggestedHours(1, 60);
  EXPECT_GE(fit.coveredUse, 0.97);
  EXPECT_GE(fit.keptSaving, 0.9);
  EXPECT_LE(fit.spansEach, 2);
}

}  // namespace
}  // namespace downscaler::survey
