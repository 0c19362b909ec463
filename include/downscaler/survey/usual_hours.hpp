// From when a namespace was in use to the hours that a person would write for it.
#pragma once

#include <array>
#include <string>

#include "downscaler/schedule/moment.hpp"

namespace downscaler::survey {

enum class Seen : std::uint8_t { Nothing, Quiet, Busy };

/// What the activity query showed of one namespace, step by step.
struct Use {
  Instant from;
  Seconds step{};
  std::vector<Seen> steps;

  [[nodiscard]] schedule::AbsoluteSpan spanOf(std::size_t index) const;
  [[nodiscard]] schedule::Times timesOf(Seen seen) const;
};

inline constexpr Seconds halfAnHour = std::chrono::minutes(30);
inline constexpr std::size_t halfHoursInADay = 48;

/// One half hour of the week, over all the weeks.
struct HalfHour {
  int busy = 0;
  int quiet = 0;
  int asleep = 0;   ///< And not woken, so nobody knows whether it was wanted.
  int regular = 0;  ///< Of the busy ones, those with use at about that time in another week too.

  [[nodiscard]] int known() const { return busy + quiet + asleep; }
};

/// From Monday 00:00.
using WeekOfUse = std::array<HalfHour, 7 * halfHoursInADay>;

/// The steps of `use` are half hours. `asleep` is when its installed hours had it down.
WeekOfUse weekOf(const Use& use, const schedule::Zone& zone, const schedule::Times& asleep);

struct UsualHours {
  std::string uptime;  ///< Empty if there is none to suggest.
  std::string why;     ///< Then, why not.
};

/// The fewest spans that cover the regular use.
UsualHours usualHoursOf(const WeekOfUse& week, const schedule::Zone& zone);

}  // namespace downscaler::survey
