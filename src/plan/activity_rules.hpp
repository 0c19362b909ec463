#pragma once

#include "desired_state.hpp"

namespace downscaler::plan {

/// The time in one of its annotations; unset if that is absent or no time.
std::optional<Instant> timeOn(const workload::Record& record, policy::Key key);

/// The key that lets a visitor wake it, and for how long; 0 if none does.
std::pair<policy::Key, Seconds> wakeTriggerOf(const policy::Policy& policy);

/// The request or deploy that keeps the unit up at that moment; null if none does.
const TriggeredWake* triggeredWakeOf(const Assessment& assessment, schedule::Moment& moment);

/// Null while the namespace is in use, where nothing is known of it, and without `idle-after`.
const ActivitySignal* lastSignalIfIdle(const Assessment& assessment, schedule::Moment& moment);
/// Null where nothing is known of the namespace, and without `idle-after`.
const ActivitySignal* latestSignal(const Assessment& assessment, Instant now);

/// Saves what only this daemon has seen, in a patch that is due anyway or, now and then, in one of its own.
void saveActivityTimes(const Assessment& assessment, const DesiredState& desired, Instant now, Decision& decision);

void adviseOnActivity(const Assessment& assessment, const DesiredState& desired, Instant now,
                      std::vector<Warning>& warnings);

}  // namespace downscaler::plan
