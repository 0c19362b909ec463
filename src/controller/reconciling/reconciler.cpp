// Which units are decided when. Carrying decisions out is in reconciler_writes.cpp.
#include "reconciler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/plan/replicas.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

using workload::ObjectKey;
using workload::Record;
using workload::Role;

// After that, replies, probes and the lease get a turn.
constexpr net::Millis longestTurn{3};
constexpr std::size_t unitsInABatch = 256;

Lane::Group groupOf(std::size_t units) {
  constexpr std::size_t few = 50;
  if (units == 1) return Lane::Group::Single;
  return units <= few ? Lane::Group::Few : Lane::Group::Wave;
}

bool runsPeer(const Record* record) { return record != nullptr && record->runsPeer(); }

void showDryRun(Tracked& tracked, const plan::Decision& decision) {
  text::Fingerprint print;
  for (const auto& patch : decision.patches) print.add(patch.describe());
  const auto shown = static_cast<std::uint32_t>(print.value() >> 32U);
  if (tracked.second.shownDryRun == shown) return;
  tracked.second.shownDryRun = shown;
  for (const auto& patch : decision.patches) Reporter::wouldWrite({patch, tracked.first, decision.reason});
}

}  // namespace

Reconciler::Reconciler(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner,
                       const Options& options, Hooks hooks)
    : loop_(client.loop()),
      planner_(planner),
      options_(options),
      hooks_(std::move(hooks)),
      passTimer_(loop_),
      paceTimer_(loop_),
      alarm_(
          loop_, [this] { requestPass(); }, [this] { reconsiderAll(); }),
      mirror_(client, kinds, planner.resolver().config(), options.mirror,
              {.onChange = [this](const Record* before, const Record* after) { changed(before, after); },
               .onStatus = [this](const Record& record) { statusChanged(record); },
               .onCoverage = [this](const Symbol& ns) { ns.empty() ? reconsiderAll() : reconsiderIn(ns); },
               .onConnection = [this](const Symbol& ns) { connectionChanged(ns); }}),
      mornings_(client, mirror_, options,
                {.unready = std::bind_front(&Reconciler::unreadyIn, this),
                 .reconsider = std::bind_front(&Reconciler::reconsiderIn, this),
                 .onLate = std::bind_front(&Reconciler::tellStatusOfDelay, this)}),
      writer_(client, mirror_, [this] { pump(); }),
      events_(client, mirror_,
              [this] {
                return nothingToWriteNow() && writer_.underWay() == 0 && !passTimer_.pending() && hooks_.mayWrite();
              }),
      reporter_(options.events && !options.dryRun ? &events_ : nullptr) {
  mirror_.observe().awaitsQuery = options.activityQuery.has_value();
  if (!options.status) return;
  statuses_.emplace(
      client, mirror_, planner, options,
      StatusKeeper::Hooks{
          .mayWork = [this] { return (synced_ || mirror_.synced()) && hooks_.leads(); },
          .mayWrite = hooks_.leads,
          .isQuiet = [this] { return queue_.empty() && writer_.underWay() == 0 && !passTimer_.pending(); },
          .gather = std::bind_front(&Reconciler::gather, this),
          .release = std::bind_front(&Reconciler::releaseCopied, this)});
}

void Reconciler::hurry() {
  if (statuses_) statuses_->hurry();
}

bool Reconciler::busy() const {
  return writer_.underWay() > 0 || !changed_.empty() || (statuses_ && synced_ && hooks_.leads() && !statuses_->idle());
}

void Reconciler::postEvent(Events::Event event) {
  if (!options_.events || options_.dryRun) return;
  events_.add(std::move(event));
  events_.pump();
}

bool Reconciler::idle() const {
  return !passTimer_.pending() && queue_.idle() && writer_.underWay() == 0 && events_.idle() &&
         (!statuses_ || !synced_ || statuses_->idle());
}

bool Reconciler::anyFailure() const {
  return mirror_.incomplete() || std::ranges::any_of(units_, [](const Tracked& unit) {
           const auto* standDown = unit.second.standDown();
           return unit.second.abandoned || unit.second.intent.state == plan::State::Invalid ||
                  (standDown != nullptr && standDown->code == Code::Admission) || unit.second.holdsBackAWake();
         });
}

bool Reconciler::anyWaiting() const {
  return std::ranges::any_of(units_, [](const Tracked& unit) { return unit.second.waits && !unit.second.abandoned; });
}

Tracked& Reconciler::track(const ObjectKey& key) {
  const auto [unit, added] = units_.try_emplace(key);
  if (added) unit->second.caughtUpAt = synced_ ? loop_.instant() : started_;
  return *unit;
}

void Reconciler::markChanged(Tracked& unit) {
  if (!unit.second.changed) changed_.push_back(&unit);
  unit.second.changed = true;
  requestPass();
}

void Reconciler::reconsiderIn(const Symbol& ns) {
  for (auto unit = units_.lower_bound({.ns = ns}); unit != units_.end() && unit->first.ns == ns; ++unit)
    markChanged(*unit);
  requestPass();
}

void Reconciler::reconsider(const ObjectKey& unit) {
  if (const auto found = units_.find(unit); found != units_.end()) markChanged(*found);
}

void Reconciler::noteVisit(const ObjectKey& unit, std::string visitor) {
  mirror_.noteVisit(unit, std::move(visitor));
  markAwaited(unit);
  markAffected();
}

void Reconciler::markAwaited(const ObjectKey& visited) {
  std::set seen{visited};
  for (std::vector open{visited}; !open.empty();) {
    const auto tracked = units_.find(open.back());
    open.pop_back();
    if (tracked == units_.end()) continue;
    tracked->second.awaited = true;
    markChanged(*tracked);
    for (auto& key : planner_.dependenciesOf(mirror_.inventory().unit(tracked->first))) {
      if (seen.insert(key).second) open.push_back(std::move(key));
    }
  }
}

// What is up, or in its grace period, is decided again when that would have ended.
void Reconciler::reconsiderSleepersIn(const Symbol& ns) {
  for (auto unit = units_.lower_bound({.ns = ns}); unit != units_.end() && unit->first.ns == ns; ++unit) {
    if (!unit->second.intent.wantsUp && !unit->second.intent.inGracePeriod) markChanged(*unit);
  }
}

void Reconciler::markAffected() {
  const auto affected = planner_.takeAffected(mirror_.inventory());
  if (affected.all && stats_.decisions > 0) reconsiderAll();
  for (const auto& key : affected.units) reconsider(key);
  for (const auto& key : affected.ifWaiting) {
    if (const auto unit = units_.find(key); unit != units_.end() && unit->second.waits) markChanged(*unit);
  }
  for (const auto& ns : affected.namespaces) reconsiderIn(ns);
  for (const auto& ns : affected.sleepersIn) reconsiderSleepersIn(ns);
}

void Reconciler::reconsiderAll() {
  sweepWanted_ = true;
  requestPass();
}

void Reconciler::requestPass() {
  if (!passTimer_.pending()) passTimer_.after({}, [this] { pass(); });
}

void Reconciler::changed(const Record* before, const Record* after) {
  const auto& record = after != nullptr ? *after : *before;
  tellStatusOfChange(before, after);
  if (record.is(Role::Pod)) {
    if (record.settings.empty() && (before == nullptr || before->settings.empty())) return markAffected();
    const bool forces = mirror_.inventory().forcingPod() != nullptr;
    reconsiderIn(record.key.ns);
    if (forces != podForces_) reconsiderAll();
    podForces_ = forces;
    return;
  }
  if (record.is(Role::Control)) return reconsiderAll();
  if (runsPeer(before) != runsPeer(after)) reconsiderAll();

  if (record.is(Role::Namespace)) {
    reconsiderIn(record.key.ns);
    return forgetIfGone(record.key.ns);
  }
  if (const auto* kind = mirror_.inventory().kinds().withVolumesIn(record.key.type)) {
    const auto owner = units_.find({.ns = record.key.ns, .type = kind->type(), .name = record.key.name});
    if (owner != units_.end()) markChanged(*owner);
  }

  const bool stays = before != nullptr && after != nullptr && after->unitKey() == before->unitKey();
  if (before != nullptr) {
    auto& unit = track(before->unitKey());
    auto& memory = unit.second.openHistory().memory;
    const bool wentBack =
        stays && after->uid == before->uid && kube::isOlder(after->resourceVersion, before->resourceVersion);
    if (wentBack) {
      plan::rewind(memory);
      if (unit.second.hadNoReply) unit.second.mayHaveScaled = plan::Intent::Due::Nothing;
      mayHaveGoneBackAt_ = loop_.now();
    } else {
      plan::remember(memory, *before, stays ? after : nullptr);
    }
    unit.second.closeHistoryIfEmpty();
    markChanged(unit);
  }
  if (after != nullptr && !stays) markChanged(track(after->unitKey()));
}

void Reconciler::pass() {
  const auto began = loop_.now();
  markAffected();
  // Each source gets a turn, so that one change is not decided after a whole wave.
  bool hasMore = false;
  for (auto& source : sources_) hasMore = takeTurn(source) || hasMore;
  passTime_ += loop_.now() - began;
  if (hasMore || sweepWanted_) {
    requestPass();
  } else {
    passEnded();
  }
  pump();
}

Tracked* Reconciler::nextChanged() {
  if (changed_.empty()) return nullptr;
  auto* unit = changed_.front();
  changed_.pop_front();
  unit->second.changed = false;
  return unit;
}

Tracked* Reconciler::nextAtEdge() {
  if (edges_.empty() || (*edges_.begin())->second.nextDecision > loop_.instant()) return nullptr;
  auto& unit = **edges_.begin();
  unit.second.edge = unit.second.nextDecision;
  decideAgainAt(unit, endOfTime);
  queue_.endBackoff(&unit);  // A back-off never outlasts an edge.
  return &unit;
}

Tracked* Reconciler::nextInSweep() {
  if (!sweptUpTo_) {
    if (!sweepWanted_) return nullptr;
    sweepWanted_ = false;
    if (statuses_) statuses_->changedEverywhere();
  }
  const auto unit = sweptUpTo_ ? units_.upper_bound(*sweptUpTo_) : units_.begin();
  sweptUpTo_ = unit != units_.end() ? std::optional(unit->first) : std::nullopt;
  return sweptUpTo_ ? &*unit : nullptr;
}

bool Reconciler::takeTurn(Source& source) {
  const auto deadline = loop_.now() + longestTurn;
  while (auto* unit = (this->*source.next)()) {
    // The reply to a write brings its unit back.
    const auto decision = unit->second.writing ? std::nullopt : decide(*unit);
    if (decision && options_.dryRun) {
      showDryRun(*unit, *decision);
    } else if (decision && !decision->patches.empty()) {
      source.due.emplace_back(unit->first, laneOf(*unit, *decision));
    }
    if (++source.decided == unitsInABatch) endBatch(source);
    if (source.decided == 0 || loop_.now() >= deadline) return true;
  }
  endBatch(source);
  source.dueSoFar = 0;
  return false;
}

void Reconciler::endBatch(Source& source) {
  source.decided = 0;
  source.dueSoFar += source.due.size();
  for (auto& [key, lane] : std::exchange(source.due, {})) {
    const auto found = units_.find(key);
    if (found == units_.end()) continue;
    auto* unit = &*found;
    if (unit->second.writing || unit->second.abandoned || queue_.isBackingOff(unit)) continue;
    lane.group = plan::isHousekeeping(lane.purpose) ? Lane::Group::Wave : groupOf(source.dueSoFar);
    if (lane.purpose == plan::Purpose::Wake && unit->second.awaited) lane.group = Lane::Group::Awaited;
    const auto present = queue_.priorityOf(unit);
    if (!present || lane < *present || lane.purpose != present->purpose || lane.paced != present->paced)
      queue_.put(unit, lane);
  }
}

void Reconciler::passEnded() {
  ++stats_.passes;
  stats_.lastPassSeconds = std::chrono::duration<double>(std::exchange(passTime_, {})).count();
  if (synced_ || !mirror_.synced()) return;
  synced_ = true;
  hooks_.onSynced();
  if (!options_.mirror.watch) return;
  const auto failing = mirror_.failing();
  log::info(fmt::format("synced; watching {} units{}",
                        std::ranges::count_if(units_, [](const Tracked& unit) { return unit.second.intent.relevant; }),
                        failing.empty() ? "" : ", and still trying to read " + text::join(failing, ", ")));
}

std::optional<plan::Decision> Reconciler::decide(Tracked& tracked) {
  auto& tracker = tracked.second;
  if (mirror_.isPending(tracked.first)) return std::nullopt;  // Its gate brings it back.
  const auto unit = mirror_.unit(tracked.first);
  if (unit.empty()) {
    forget(tracked);
    return std::nullopt;
  }
  const auto now = loop_.instant();
  auto decision = planner_.decide(unit, now, tracker.memory(), tracker.caughtUpAt);
  if (tracker.intent.wantsUp != decision.wantsUp) {
    tracker.recentWrites = {};
    decision.memory.repeats.clear();
  }
  const bool standsDown = decision.memory.standDown.has_value();
  if (tracker.intent.need != decision.need ||
      standsDown != mirror_.inventory().observations().standingDown.contains(unit.key)) {
    mirror_.noteStandingDown(unit.key, standsDown);
    for (const auto& key : planner_.dependenciesOf(unit)) reconsider(key);
  }
  ++stats_.decisions;
  tracker.intent = static_cast<const plan::Intent&>(decision);
  if (options_.dryRun) {
    const auto fewer = plan::daytimeReplicas(unit).value_or(0) - plan::expectedCount(unit, decision.patches);
    tracker.wouldFree = static_cast<std::int32_t>(std::clamp<std::int64_t>(fewer, 0, INT32_MAX));
  }
  tracker.waits = decision.waitsUntil.has_value();
  if (decision.due != plan::Intent::Due::Wake) tracker.awaited = false;
  if (decision.patches.empty() || options_.dryRun) {
    if (!decision.waitsUntil && unit.unread.what.empty()) tracker.caughtUpAt = now;
    tracker.edge = endOfTime;
    tracker.failures = tracker.writesInARow = 0;
    tracker.trouble = Trouble::None;
    tracker.rereadFirst = false;
    if (tracker.history != nullptr) tracker.history->writeError.reset();
    queue_.remove(&tracked);
    queue_.endBackoff(&tracked);
  }
  nextSleeps_.erase(unit.key.ns);
  beginMorning(tracked, decision);
  const auto planned = decision.warnings.size();
  checkDeadlines(tracker, unit, observe(tracked, unit), decision);
  report(tracker, unit, decision, planned);
  tellStatusOfDecision(tracked, unit, decision);

  auto next = decision.validUntil;
  for (const auto deadline : {tracker.readyBy, tracker.goneBy}) {
    if (deadline > now) next = std::min(next, deadline);
  }
  decideAgainAt(tracked, next);
  return decision;
}

void Reconciler::decideAgainAt(Tracked& tracked, Instant time) {
  if (tracked.second.nextDecision == time) return;
  edges_.erase(&tracked);
  tracked.second.nextDecision = time;
  if (time != endOfTime) edges_.insert(&tracked);
}

void Reconciler::report(Tracker& tracker, const workload::Unit& unit, plan::Decision& decision, std::size_t planned) {
  const auto& subject = unit.subject();
  if (log::debugging())
    log::debug(fmt::format("{} is {}: {}", subject.key.describe(), plan::nameOf(decision.state), decision.reason));
  if (tracker.history != nullptr && tracker.history->writeError)
    decision.warnings.push_back({*tracker.history->writeError, subject.key});
  if (sleepHook_ != nullptr && !sleepHook_->consider(unit, decision)) decision.patches.clear();
  if (tracker.history == nullptr && decision.warnings.empty() && decision.memory.empty()) return;

  auto& history = tracker.openHistory();
  history.memory = decision.memory;
  history.ownWarnings.assign(decision.warnings.begin() + static_cast<std::ptrdiff_t>(planned), decision.warnings.end());
  if (hooks_.mayWrite()) reporter_.warn(history.warnings, decision.warnings);
  tracker.closeHistoryIfEmpty();
}

void Reconciler::forgetIfGone(const Symbol& ns) {
  const auto first = units_.lower_bound({.ns = ns});
  if ((first != units_.end() && first->first.ns == ns) || mirror_.inventory().findNamespace(ns) != nullptr) return;
  nextSleeps_.erase(ns);
  mornings_.forget(ns);
  meter_.forgetTotal(ns);
  reporter_.forget(ns);
  if (statuses_) statuses_->forget(ns);
}

void Reconciler::forget(Tracked& tracked) {
  if (tracked.second.changed) return;  // The next pass holds a pointer to it.
  if (tracked.second.history != nullptr) reporter_.warn(tracked.second.history->warnings, {});
  setRate(tracked, {});
  setStarting(tracked, false);
  nextSleeps_.erase(tracked.first.ns);
  if (tracked.second.morning != 0) mornings_.ready(tracked.first, tracked.second.morning);
  if (sleepHook_ != nullptr) sleepHook_->forget(tracked.first);
  decideAgainAt(tracked, endOfTime);
  queue_.remove(&tracked);
  queue_.endBackoff(&tracked);
  mirror_.noteStandingDown(tracked.first, false);
  forgetIfGone(units_.extract(tracked.first).key().ns);
}

}  // namespace downscaler::controller
