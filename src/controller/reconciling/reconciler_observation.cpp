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
  markAffected();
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
  const auto isOurs = [&] {
    return intent.state != plan::State::Excluded ||
           planner_.resolver().config().filters.scopeOf(unit.key.ns.view()) != policy::Scope::Outside;
  };
  if (options_.mirror.watch && !options_.dryRun)
    setRate(tracked, mirror_.isUpToDate(unit) && isOurs() ? ResourceRate::of(unit, intent, seen) : ResourceRate());
  followMorning(tracked, seen);
  tellStatusOfPods(tracked, seen);
  return seen;
}

void Reconciler::beginMorning(Tracked& tracked, const plan::Decision& decision) {
  const auto& ns = tracked.first.ns;
  if (!options_.mirror.watch || ns.empty()) return;
  if (decision.learnsWakeAhead) mornings_.learnFor(ns);
  const bool wakes =
      decision.scheduledWake && decision.due == plan::Intent::Due::Wake && !options_.dryRun && hooks_.mayWrite();
  if (wakes && tracked.second.morning == 0) tracked.second.morning = mornings_.expect(ns, *decision.scheduledWake);
}

void Reconciler::followMorning(Tracked& tracked, const plan::Observation& seen) {
  auto& tracker = tracked.second;
  if (tracker.morning == 0 || tracker.writing) return;
  if (!tracker.intent.wantsUp) {
    mornings_.interrupted(tracked.first.ns, std::exchange(tracker.morning, 0));
  } else if (!seen.asleep && seen.phase != Phase::Waking) {
    mornings_.ready(tracked.first, std::exchange(tracker.morning, 0));
  }
}

plan::Decision Reconciler::decisionToTell(const Tracker& tracker, const workload::Unit& unit, Instant now) const {
  auto decision = planner_.decide(unit, now, tracker.memory(), tracker.caughtUpAt);
  if (tracker.history != nullptr)
    std::ranges::copy(tracker.history->ownWarnings, std::back_inserter(decision.warnings));
  return decision;
}

std::vector<plan::WorkloadView> Reconciler::unreadyIn(const Symbol& ns, const plan::Evidence& evidence) const {
  std::vector<plan::WorkloadView> views;
  const auto now = loop_.instant();
  for (auto tracked = units_.lower_bound({.ns = ns}); tracked != units_.end() && tracked->first.ns == ns; ++tracked) {
    const auto unit = mirror_.unit(tracked->first);
    if (tracked->second.morning == 0 || unit.empty()) continue;
    const auto decision = decisionToTell(tracked->second, unit, now);
    views.push_back(plan::viewOf(unit, plan::verdictOf(unit, decision, planner_, now), evidence));
  }
  return views;
}

std::map<Symbol, Instant> Reconciler::nextSleeps() const {
  std::map<Symbol, Instant> fresh;
  for (const auto& [key, tracker] : units_) {
    if (!tracker.intent.relevant || tracker.intent.state != plan::State::Up || nextSleeps_.contains(key.ns) ||
        key.ns.empty())
      continue;
    auto& earliest = fresh.try_emplace(key.ns, endOfTime).first->second;
    if (const auto unit = mirror_.unit(key); !unit.empty())
      earliest = std::min(earliest, planner_.nextSleep(unit, loop_.instant()).value_or(endOfTime));
  }
  nextSleeps_.merge(fresh);
  auto known = nextSleeps_;
  std::erase_if(known, [](const auto& entry) { return entry.second == endOfTime; });
  return known;
}

void Reconciler::setRate(Tracked& tracked, ResourceRate rate) {
  if (rate != tracked.second.rate) meter_.change(tracked.first.ns, tracked.second.rate, rate);
  tracked.second.rate = std::move(rate);
}

void Reconciler::checkDeadlines(Tracker& tracker, const workload::Unit& unit, const plan::Observation& seen,
                                plan::Decision& decision) {
  const auto now = loop_.instant();
  const auto timeout = options_.readyTimeout;
  // Pods that have just been put down may still look ready, so readiness counts only when it changes or the time is up.
  if (decision.state == plan::State::Down || (tracker.readyBy <= now && !isStarting(seen))) tracker.readyBy = endOfTime;
  if (tracker.readyBy <= now) {
    const auto failure = unit.subject().status.creationFailure.view();
    decision.warnings.push_back(
        {{Code::NotReady,
          fmt::format("not ready {} after waking{}{}", formatDuration(timeout), failure.empty() ? "" : ": ", failure),
          "`downscaler explain` tells what is wrong with its pods"},
         unit.subject().key});
    // A late morning has an entry of its own, with the cause.
    const bool isNew = tracker.history == nullptr ||
                       std::ranges::count(tracker.history->ownWarnings, Code::NotReady, &plan::Warning::code) == 0;
    if (isNew && tracker.morning == 0) tellStatusOfDelay(unit.key, decision.warnings.back().message);
  }

  const bool ours = decision.relevant && decision.state != plan::State::Excluded && !options_.dryRun;
  const bool podsAreToGo = ours && seen.phase == Phase::FallingAsleep && decision.due == plan::Intent::Due::Nothing;
  tracker.goneBy = podsAreToGo ? std::min(tracker.goneBy, now + timeout) : endOfTime;
  if (tracker.goneBy <= now) decision.warnings.push_back({plan::stillRunning(unit), unit.subject().key});
}

}  // namespace downscaler::controller
