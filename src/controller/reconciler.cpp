// Which units are decided when. Carrying decisions out is in reconciler_writes.cpp.
#include "reconciler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/plan/savings.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

using workload::ObjectKey;
using workload::Record;

// About 3 ms of work, after which replies, probes and the lease get a turn.
constexpr std::size_t unitsInABatch = 256;

bool isReady(const Record& record) { return record.readyReplicas >= record.count(); }

Lane::Group groupOf(std::size_t units) {
  constexpr std::size_t few = 50;
  if (units == 1) return Lane::Group::Single;
  return units <= few ? Lane::Group::Few : Lane::Group::Wave;
}

void showDryRun(Tracked& tracked, const plan::Decision& decision) {
  text::Fingerprint print;
  for (const auto& patch : decision.patches) print.add(patch.describe());
  if (std::exchange(tracked.second.shownDryRun, print.value()) == print.value()) return;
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
      backoffTimer_(loop_),
      paceTimer_(loop_),
      alarm_(
          loop_, [this] { requestPass(); }, [this] { reconsiderAll(); }),
      mirror_(client, kinds, planner.resolver().config(), options.mirror,
              {.onChange = [this](const Record* before, const Record* after) { changed(before, after); },
               .onReadiness = [this](const Record& record) { readinessChanged(record); },
               .onCoverage = [this](const Symbol& ns) { ns.empty() ? reconsiderAll() : reconsiderIn(ns); }}),
      writer_(client, mirror_, [this] { pump(); }),
      events_(client, mirror_,
              [this] {
                return nothingToWriteNow() && writer_.underWay() == 0 && !passTimer_.pending() && hooks_.mayWrite();
              }),
      reporter_(options.events && !options.dryRun ? &events_ : nullptr) {}

void Reconciler::postEvent(Events::Event event) {
  if (!options_.events || options_.dryRun) return;
  events_.add(std::move(event));
  events_.pump();
}

bool Reconciler::idle() const {
  return !passTimer_.pending() && queue_.empty() && backoffs_.empty() && writer_.underWay() == 0 && events_.idle();
}

bool Reconciler::anyFailure() const {
  return mirror_.incomplete() || std::ranges::any_of(units_, [](const Tracked& unit) {
           const auto* standDown = unit.second.standDown();
           return unit.second.abandoned || unit.second.state == plan::State::Invalid ||
                  (standDown != nullptr && standDown->code == Code::Admission) || unit.second.holdsBackAWake();
         });
}

bool Reconciler::anyWaiting() const {
  return std::ranges::any_of(waiting_, [this](const ObjectKey& key) { return !units_.at(key).abandoned; });
}

Tracked& Reconciler::track(const ObjectKey& key) {
  const auto [unit, added] = units_.try_emplace(key);
  if (added) unit->second.caughtUpAt = synced_ ? loop_.instant() : started_;
  return *unit;
}

void Reconciler::markChanged(Tracked& unit) {
  if (!std::exchange(unit.second.changed, true)) changed_.push_back(&unit);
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

void Reconciler::markWaitingIn(const Symbol& ns) {
  for (auto key = waiting_.lower_bound({.ns = ns}); key != waiting_.end() && key->ns == ns; ++key)
    markChanged(track(*key));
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
  if (record.key.type == "Pod") {
    const bool forces = mirror_.inventory().forcingPod() != nullptr;
    std::exchange(podForces_, forces) != forces ? reconsiderAll() : reconsiderIn(record.key.ns);
    return;
  }
  if (record.key.type == "ConfigMap") return reconsiderAll();
  if (const auto epoch = mirror_.inventory().epoch();
      std::exchange(epoch_, epoch) != epoch && heedingActivity_.contains(record.key.ns))
    reconsiderIn(record.key.ns);
  if (after == nullptr && record.key.type == "Namespace") heedingActivity_.erase(record.key.ns);
  markWaitingIn(record.key.ns);
  // Jobs may follow their CronJob.
  if (record.key.type == "Namespace" || record.key.type == "CronJob.batch") reconsiderIn(record.key.ns);
  if (record.key.type == "Namespace") return;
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
    wentBack ? plan::rewind(memory) : plan::remember(memory, *before, stays ? after : nullptr);
    unit.second.closeHistoryIfEmpty();
    markChanged(unit);
  }
  if (after != nullptr && !stays) markChanged(track(after->unitKey()));
}

void Reconciler::readinessChanged(const Record& record) {
  markWaitingIn(record.key.ns);
  const auto unit = units_.find(record.key);
  if (unit == units_.end() || unit->second.readyBy == endOfTime || !isReady(record)) return;
  // Only one that is overdue has a warning to withdraw.
  if (std::exchange(unit->second.readyBy, endOfTime) <= loop_.instant()) markChanged(*unit);
}

void Reconciler::pass() {
  const auto began = loop_.now();
  // Each source gets a batch, so that one change is not decided after a whole wave.
  const std::array more{decideBatch(&Reconciler::nextChanged, dueByChange_),
                        decideBatch(&Reconciler::nextAtEdge, dueAtEdge_),
                        decideBatch(&Reconciler::nextInSweep, dueInSweep_)};
  passTime_ += loop_.now() - began;
  std::ranges::count(more, true) > 0 || sweepWanted_ ? requestPass() : passEnded();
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
  if (edges_.empty() || edges_.firstKey() > loop_.instant()) return nullptr;
  const auto edge = edges_.firstKey();
  auto& unit = edges_.pop();
  unit.second.edge = edge;
  backoffs_.remove(unit);  // A back-off never outlasts an edge.
  return &unit;
}

Tracked* Reconciler::nextInSweep() {
  if (!sweptUpTo_ && !std::exchange(sweepWanted_, false)) return nullptr;
  const auto unit = sweptUpTo_ ? units_.upper_bound(*sweptUpTo_) : units_.begin();
  sweptUpTo_ = unit != units_.end() ? std::optional(unit->first) : std::nullopt;
  return sweptUpTo_ ? &*unit : nullptr;
}

bool Reconciler::decideBatch(Tracked* (Reconciler::*next)(), std::size_t& dueSoFar) {
  std::vector<std::pair<Tracked*, Lane>> due;
  std::size_t taken = 0;
  for (Tracked* unit = nullptr; taken < unitsInABatch && (unit = (this->*next)()) != nullptr; ++taken) {
    if (unit->second.writing) continue;  // The reply brings it back.
    const auto decision = decide(*unit);
    if (!decision) continue;
    if (options_.dryRun) {
      showDryRun(*unit, *decision);
    } else if (!decision->patches.empty() && !backoffs_.has(*unit) && !unit->second.abandoned) {
      due.emplace_back(unit, laneOf(*unit, *decision));
    }
  }
  dueSoFar += due.size();
  for (auto& [unit, lane] : due) {
    lane.group = plan::isHousekeeping(lane.purpose) ? Lane::Group::Wave : groupOf(dueSoFar);
    const auto present = queue_.keyOf(*unit);
    if (!present || lane < *present || lane.purpose != present->purpose || lane.paced != present->paced)
      queue_.put(*unit, lane);
  }
  if (taken < unitsInABatch) dueSoFar = 0;
  return taken == unitsInABatch;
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
                        std::ranges::count_if(units_, [](const Tracked& unit) { return unit.second.relevant; }),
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
  auto decision = planner_.decide(unit, now, tracker.history != nullptr ? tracker.history->memory : plan::Memory{},
                                  tracker.caughtUpAt);
  if (tracker.wantsUp != decision.wantsUp) {
    tracker.wantsUp = decision.wantsUp;
    tracker.recentWrites = {};
    decision.memory.repeats.clear();
  }
  ++stats_.decisions;
  tracker.paused = decision.paused;
  tracker.state = decision.state;
  tracker.relevant = decision.relevant;
  if (options_.mirror.watch && !options_.dryRun) setUsage(tracked, UsageRate::of(unit, decision));
  tracker.replicasFreed = static_cast<std::int32_t>(plan::replicasFreed(unit, decision.patches));
  if (decision.heedsActivity && heedingActivity_.insert(unit.key.ns).second) reconsiderIn(unit.key.ns);
  decision.waitsUntil ? void(waiting_.insert(tracked.first)) : void(waiting_.erase(tracked.first));
  if (decision.patches.empty() || options_.dryRun) {
    if (!decision.waitsUntil && unit.unread.what.empty()) tracker.caughtUpAt = now;
    tracker.edge = endOfTime;
    tracker.failures = tracker.writesInARow = 0;
    tracker.trouble = Trouble::None;
    tracker.rereadFirst = false;
    if (tracker.history != nullptr) tracker.history->writeError.reset();
    queue_.remove(tracked);
    backoffs_.remove(tracked);
  }
  report(tracker, unit, decision, now);

  const auto next = std::min(decision.validUntil, tracker.readyBy > now ? tracker.readyBy : endOfTime);
  next == endOfTime ? edges_.remove(tracked) : edges_.put(tracked, next);
  return decision;
}

void Reconciler::report(Tracker& tracker, const workload::Unit& unit, plan::Decision& decision, Instant now) {
  const auto& subject = unit.subject();
  if (log::debugging())
    log::debug(fmt::format("{} is {}: {}", subject.key.describe(), plan::nameOf(decision.state), decision.reason));
  // A count raised through the HPA is not there at once, so readiness is judged only when the time is up.
  if (decision.state == plan::State::Down || (tracker.readyBy <= now && isReady(subject))) tracker.readyBy = endOfTime;
  if (tracker.readyBy <= now) {
    decision.warnings.push_back(
        {{Code::NotReady, fmt::format("not ready {} after waking", formatDuration(options_.readyTimeout)),
          "look at its pods"},
         subject.key});
  }
  if (tracker.history != nullptr && tracker.history->writeError)
    decision.warnings.push_back({*tracker.history->writeError, subject.key});
  if (sleepHook_ != nullptr && !sleepHook_->consider(unit, decision)) decision.patches.clear();
  if (tracker.history == nullptr && decision.warnings.empty() && decision.memory.empty()) return;

  auto& history = tracker.openHistory();
  history.memory = decision.memory;
  if (hooks_.mayWrite()) reporter_.warn(history.warnings, decision.warnings);
  tracker.closeHistoryIfEmpty();
}

void Reconciler::setUsage(Tracked& tracked, UsageRate usage) {
  const auto& ns = tracked.first.ns;
  if (const auto earlier = std::exchange(tracked.second.usage, usage); earlier != usage)
    meter_.change(mirror_.inventory().findNamespace(ns), ns, earlier, usage, loop_.instant());
}

void Reconciler::forget(Tracked& tracked) {
  if (tracked.second.changed) return;  // The next pass holds a pointer to it.
  if (tracked.second.history != nullptr) reporter_.warn(tracked.second.history->warnings, {});
  setUsage(tracked, {});
  if (sleepHook_ != nullptr) sleepHook_->forget(tracked.first);
  edges_.remove(tracked);
  queue_.remove(tracked);
  backoffs_.remove(tracked);
  waiting_.erase(tracked.first);
  units_.erase(units_.find(tracked.first));
}

}  // namespace downscaler::controller
