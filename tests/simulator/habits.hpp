#pragma once

// Whether suggested hours fit what teams do next: they come from four weeks of use, and are judged on two more.

#include <cstdint>
#include <string>

namespace downscaler::simulator {

/// Over many teams.
struct FitOfHours {
  double coveredUse = 0;  ///< As shares of the use, and of the sleep that the true hours would give.
  double keptSaving = 0;
  double coveredByTrueHours = 0;
  double leastCovered = 1;  ///< Of any one team.
  double leastKept = 1;
  double spansEach = 0;
  std::uint64_t withoutSuggestion = 0;

  [[nodiscard]] std::string describe() const;
};

/// Each seed is one team.
FitOfHours fitOfSuggestedHours(std::uint64_t firstSeed, std::uint64_t teams);

}  // namespace downscaler::simulator
