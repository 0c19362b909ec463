#pragma once

// `wake-on-job`: a CronJob that runs in downtime, with what it needs.

#include "desired_state.hpp"

namespace downscaler::plan {

/// Unset unless the unit is a CronJob that wakes others.
std::optional<NightJob> nightJobOf(const Assessment& assessment);
/// Whether it is a CronJob with `wake-on-job`, or a Job that follows one.
bool runsAtNight(const Assessment& assessment);
/// Of that very CronJob.
bool hasRunInForce(const Assessment& assessment, schedule::Moment& moment);
/// The run that keeps the unit up at that moment.
std::optional<cause::JobRun> jobRunFor(const Assessment& assessment, schedule::Moment& moment);

/// For a CronJob with `wake-on-job` whose schedule cannot be read.
std::optional<Notice> whyItWakesNothing(const Assessment& assessment);
/// For a CronJob without it whose every run falls in downtime.
std::optional<Notice> whyItsRunsAreMissed(const Assessment& assessment, Instant now);

}  // namespace downscaler::plan
