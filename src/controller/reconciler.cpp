// Which units are decided when. Carrying decisions out is in reconciler_writes.cpp.
#include "reconciler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/plan/savings.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

using workload::ObjectKey;
using workload::Record;

bool isReady(const Record& record) { return record.readyReplicas >= record.count(); }

Lane::Crowd crowdOf(std::size_t units) {
  constexpr std::size_t few = 50;
  if (units == 1) return Lane::Crowd::Single;
  return units <= few ? Lane::Crowd::Few : Lane::Crowd::Wave;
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
      mirror_(client, kinds, planner.resolver().config(), options.mirror,
              {.onChange = [this](const Record* before, const Record* after) { changed(before, after); },
               .onReadiness = [this](const Record& record) { readinessChanged(record); },
               .onCoverage = [this] { reconsiderAll(); }}),
      writer_(client, mirror_, [this] { pump(); }),
      events_(
          client, mirror_,
          [this] { return nothingToWriteNow() && writer_.underWay() == 0 && !passRequested_ && hooks_.mayWrite(); }),
      reporter_(options.events && !options.dryRun ? &events_ : nullptr),
      alarm_(
          loop_, [this] { ring(); }, [this] { reconsiderAll(); }),
      backoffTimer_(loop_),
      paceTimer_(loop_) {}

bool Reconciler::idle() const {
  return synced_ && !passRequested_ && !allDirty_ && dirty_.empty() && queue_.empty() && backoffs_.empty() &&
         writer_.underWay() == 0 && events_.idle();
}

bool Reconciler::anyFailure() const {
  return mirror_.incomplete() || std::ranges::any_of(units_, [](const Tracked& unit) {
           return unit.second.abandoned || unit.second.state == plan::State::Invalid;
         });
}

Tracked& Reconciler::track(const ObjectKey& key) {
  const auto [unit, added] = units_.try_emplace(key);
  if (added) unit->second.caughtUpAt = synced_ ? kube::wallNow() : started_;
  return *unit;
}

void Reconciler::markDirty(Tracked& unit) {
  if (!std::exchange(unit.second.dirty, true)) dirty_.push_back(&unit);
  requestPass();
}

void Reconciler::markDirtyIn(const Symbol& ns) {
  mirror_.inventory().forEachUnitKey(ns, [this](const ObjectKey& key) { markDirty(track(key)); });
}

void Reconciler::markWaitingIn(const Symbol& ns) {
  for (auto key = waiting_.lower_bound({.ns = ns}); key != waiting_.end() && key->ns == ns; ++key)
    markDirty(track(*key));
}

void Reconciler::reconsiderAll() {
  allDirty_ = true;
  requestPass();
}

void Reconciler::requestPass() {
  if (!std::exchange(passRequested_, true)) loop_.post([this] { pass(); });
}

void Reconciler::changed(const Record* before, const Record* after) {
  const auto& record = after != nullptr ? *after : *before;
  if (record.key.type == "Pod") {
    const bool forces = mirror_.inventory().forcingPod() != nullptr;
    if (std::exchange(podForces_, forces) != forces) reconsiderAll();
    return;
  }
  markWaitingIn(record.key.ns);
  // Jobs may follow their CronJob.
  if (synced_ && (record.key.type == "Namespace" || record.key.type == "CronJob.batch")) markDirtyIn(record.key.ns);
  if (record.key.type == "Namespace") return;

  if (before != nullptr) {
    auto& unit = track(before->unitKey());
    auto& tracker = unit.second;
    plan::remember(tracker.rare().memory, *before,
                   after != nullptr && after->unitKey() == unit.first ? after : nullptr);
    if (tracker.rarities->empty()) tracker.rarities.reset();
    markDirty(unit);
  }
  if (after != nullptr) markDirty(track(after->unitKey()));
}

void Reconciler::readinessChanged(const Record& record) {
  markWaitingIn(record.key.ns);
  const auto unit = units_.find(record.key);
  if (unit == units_.end() || unit->second.readyBy == endOfTime || !isReady(record)) return;
  // Only one that is overdue has a warning to withdraw.
  if (std::exchange(unit->second.readyBy, endOfTime) <= kube::wallNow()) markDirty(*unit);
}

void Reconciler::ring() {
  for (const auto now = kube::wallNow(); !calendar_.empty() && calendar_.firstKey() <= now;) {
    const auto edge = calendar_.firstKey();
    auto& unit = calendar_.pop();
    unit.second.edge = edge;
    backoffs_.remove(unit);  // A back-off never outlasts an edge.
    markDirty(unit);
  }
  requestPass();
}

void Reconciler::pass() {
  if (!mirror_.settled()) {
    passRequested_ = false;
    return;
  }
  const auto began = kube::Steady::now();
  if (std::exchange(allDirty_, false)) markDirtyIn({});
  passRequested_ = false;

  std::vector<std::pair<Tracked*, Lane>> due;
  for (auto* unit : std::exchange(dirty_, {})) {
    unit->second.dirty = false;
    if (unit->second.writing) continue;  // The reply brings it back.
    const auto decision = decide(*unit);
    if (!decision) continue;
    if (options_.dryRun) {
      showDryRun(*unit, *decision);
    } else if (!decision->patches.empty() && !backoffs_.has(*unit) && !unit->second.abandoned) {
      due.emplace_back(
          unit, Lane{.paced = pacedReplicas(*unit, *decision) > 0, .purpose = decision->patches.front().purpose});
    }
  }
  for (auto& [unit, lane] : due) {
    lane.crowd = crowdOf(due.size());
    const auto present = queue_.keyOf(*unit);
    if (!present || lane < *present || lane.purpose != present->purpose || lane.paced != present->paced)
      queue_.put(*unit, lane);
  }

  ++figures_.passes;
  figures_.lastPassSeconds = std::chrono::duration<double>(kube::Steady::now() - began).count();
  if (!std::exchange(synced_, true) && options_.mirror.watch) {
    log::info(fmt::format("synced; watching {} units",
                          std::ranges::count_if(units_, [](const Tracked& unit) { return unit.second.relevant; })));
  }
  pump();
}

std::optional<plan::Decision> Reconciler::decide(Tracked& tracked) {
  auto& tracker = tracked.second;
  const auto unit = mirror_.unit(tracked.first);
  if (unit.empty()) {
    forget(tracked);
    return std::nullopt;
  }
  const auto now = kube::wallNow();
  auto decision = planner_.decide(unit, now, tracker.rarities != nullptr ? tracker.rarities->memory : plan::Memory{},
                                  tracker.caughtUpAt);
  ++figures_.decisions;
  tracker.state = decision.state;
  tracker.relevant = decision.relevant;
  tracker.replicasFreed = static_cast<std::int32_t>(plan::replicasFreed(unit, decision.patches));
  decision.waitsUntil ? void(waiting_.insert(tracked.first)) : void(waiting_.erase(tracked.first));
  if (decision.patches.empty() || options_.dryRun) {
    if (!decision.waitsUntil) tracker.caughtUpAt = now;
    tracker.edge = endOfTime;
    tracker.failures = tracker.writesInARow = 0;
    tracker.trouble = Trouble::None;
    if (tracker.rarities != nullptr) tracker.rarities->writeError.clear();
    queue_.remove(tracked);
    backoffs_.remove(tracked);
  }
  report(tracker, unit, decision, now);

  const auto next = std::min(decision.validUntil, tracker.readyBy > now ? tracker.readyBy : endOfTime);
  next == endOfTime ? calendar_.remove(tracked) : calendar_.put(tracked, next);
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
        {.concern = plan::Concern::NotReady,
         .object = subject.key,
         .message = fmt::format("not ready {} after waking; look at its pods", formatDuration(options_.readyTimeout))});
  }
  if (tracker.rarities == nullptr && decision.warnings.empty() && decision.memory.empty()) return;

  auto& rare = tracker.rare();
  rare.memory = decision.memory;
  if (!rare.writeError.empty())
    decision.warnings.push_back(
        {.concern = plan::Concern::WriteFailed, .object = subject.key, .message = rare.writeError});
  if (hooks_.mayWrite()) reporter_.warn(rare.warnings, decision.warnings);
  if (rare.empty()) tracker.rarities.reset();
}

void Reconciler::forget(Tracked& tracked) {
  if (tracked.second.dirty) return;  // The next pass holds a pointer to it.
  if (tracked.second.rarities != nullptr) reporter_.warn(tracked.second.rarities->warnings, {});
  calendar_.remove(tracked);
  queue_.remove(tracked);
  backoffs_.remove(tracked);
  waiting_.erase(tracked.first);
  units_.erase(units_.find(tracked.first));
}

}  // namespace downscaler::controller
