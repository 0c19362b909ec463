// What the cluster shows of each unit: its savings, and its pods' deadlines. No decision follows from that alone.

#include <fmt/core.h>

#include "reconciler.hpp"

namespace downscaler::controller {

using plan::Phase;

namespace {

bool isStarting(const plan::Observation& seen) {
  return seen.phase == Phase::Waking || (seen.phase == Phase::Paused && seen.lacksReadyPods());
}

}  // namespace

void Reconciler::statusChanged(const workload::Record& record) {
  markWaitingIn(record.key.ns);
  const auto tracked = units_.find(record.key);
  if (tracked == units_.end()) return;
  const auto seen = observe(*tracked, mirror_.inventory().unit(record.key));
  const auto meet = [&](Instant& deadline) {
    // Only one that is overdue has a warning to withdraw.
    if (deadline <= loop_.instant()) markChanged(*tracked);
    deadline = endOfTime;
  };
  if (!isStarting(seen)) meet(tracked->second.readyBy);
  if (seen.phase != Phase::FallingAsleep) meet(tracked->second.goneBy);
}

void Reconciler::connectionChanged(const Symbol& ns) {
  meter_.setConnected(mirror_.isAnythingUpToDate());
  for (auto unit = units_.lower_bound({.ns = ns}); unit != units_.end() && (ns.empty() || unit->first.ns == ns);
       ++unit) {
    if (unit->second.intent.relevant) observe(*unit, mirror_.inventory().unit(unit->first));
  }
}

plan::Observation Reconciler::observe(Tracked& tracked, const workload::Unit& unit) {
  const auto& intent = tracked.second.intent;
  const auto seen = plan::observe(unit, intent);
  if (options_.mirror.watch && !options_.dryRun)
    setRate(tracked, mirror_.isUpToDate(unit) ? ResourceRate::of(unit, intent, seen) : ResourceRate());
  return seen;
}

void Reconciler::setRate(Tracked& tracked, ResourceRate rate) {
  if (rate != tracked.second.rate) meter_.change(tracked.first.ns, tracked.second.rate, rate);
  tracked.second.rate = rate;
}

void Reconciler::checkDeadlines(Tracker& tracker, const workload::Unit& unit, const plan::Observation& seen,
                                plan::Decision& decision) const {
  const auto now = loop_.instant();
  const auto timeout = options_.readyTimeout;
  // Pods that have just been put down may still look ready, so readiness counts only when it changes or the time is up.
  if (decision.state == plan::State::Down || (tracker.readyBy <= now && !isStarting(seen))) tracker.readyBy = endOfTime;
  if (tracker.readyBy <= now) {
    decision.warnings.push_back({{Code::NotReady, fmt::format("not ready {} after waking", formatDuration(timeout)),
                                  "`downscaler explain` tells what is wrong with its pods"},
                                 unit.subject().key});
  }

  const bool ours = decision.relevant && decision.state != plan::State::Excluded && !options_.dryRun;
  const bool podsAreToGo = ours && seen.phase == Phase::FallingAsleep && decision.due == plan::Intent::Due::Nothing;
  tracker.goneBy = podsAreToGo ? std::min(tracker.goneBy, now + timeout) : endOfTime;
  if (tracker.goneBy <= now) decision.warnings.push_back({plan::stillRunning(unit), unit.subject().key});
}

}  // namespace downscaler::controller
