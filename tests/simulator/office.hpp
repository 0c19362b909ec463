#pragma once

// An office whose teams work late, visit at night, and run jobs and CI. The judge counts who is disturbed.

#include "nights.hpp"

namespace downscaler::simulator {

struct OfficePlan {
  std::uint64_t seed = 1;
  int teams = 100;
  int weeks = 4;
  bool recommended = true;  ///< Or else plain hours, which begin ten minutes early.
  bool restarts = false;    ///< The daemon is killed a few times a day.
};

struct OfficeResult {
  struct Count {
    unsigned all = 0;
    unsigned disturbed = 0;
  };

  Count mornings;
  Count evenings;
  Count visits;
  Count jobs;
  Count ciRuns;
  Seconds visitorsWaited{};
  double hoursAsleep = 0;  ///< Of a team in a week, on average.

  [[nodiscard]] unsigned disturbances() const {
    return mornings.disturbed + evenings.disturbed + visits.disturbed + jobs.disturbed + ciRuns.disturbed;
  }
};

/// Under the recommended policy it throws Violation if any use is cut off, or anything is up for no reason.
OfficeResult liveThroughOffice(const OfficePlan& plan, bool withStory, Outcome& outcome);
/// Both policies on the same days, as a table.
std::string compareOffices(OfficePlan plan);

}  // namespace downscaler::simulator
