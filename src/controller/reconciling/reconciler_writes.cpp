// The write queue, and what follows from each reply.
#include <fmt/core.h>

#include <utility>

#include "downscaler/plan/replicas.hpp"
#include "reconciler.hpp"

namespace downscaler::controller {
namespace {

using net::Millis;
using Cause = WriteFailure::Cause;

// No unit needs more. Past it, admission keeps altering each write.
constexpr std::uint8_t mostWritesInARow = 8;

void countUp(std::uint8_t& counter) {
  if (counter < UINT8_MAX) ++counter;
}

bool isPassing(Cause cause) { return cause != Cause::Refused && cause != Cause::Ignored && cause != Cause::Altered; }

bool surelyWroteNothing(Cause cause) {
  return cause == Cause::Conflict || cause == Cause::Refused || cause == Cause::Throttled;
}

Notice noticeOf(const Write& write, const WriteFailure& failure) {
  const auto object = write.object == write.unit ? "" : fmt::format(" on {}", write.object.describe());
  auto message = fmt::format("cannot write {}{}: {}", write.change, object, failure.detail);
  if (failure.cause == Cause::Ignored || failure.cause == Cause::Altered)
    return {Code::Admission, std::move(message), std::string(plan::fixForAdmission)};
  if (failure.detail.find("failed calling webhook") != std::string::npos) {
    return {Code::WriteFailed, std::move(message),
            "look at that webhook's backend; if it is asleep, set the failurePolicy to Ignore and wake it"};
  }
  return {Code::WriteFailed, std::move(message),
          failure.cause == Cause::Refused ? "check the downscaler's rights and the cluster's admission policies"
                                          : "look at the API server and its webhooks, if this lasts"};
}

}  // namespace

Lane Reconciler::laneOf(const Tracked& tracked, const plan::Decision& decision) const {
  return {.routine = !decision.memory.altered,
          .paced = pacedReplicas(tracked, decision) > 0,
          .purpose = decision.patches.front().purpose};
}

std::int64_t Reconciler::pacedReplicas(const Tracked& tracked, const plan::Decision& decision) const {
  // A unit pays once, before the first of its writes.
  const bool paid = tracked.second.writesInARow > 0 || tracked.second.failures > 0;
  return options_.wakeRate <= 0 || paid ? 0 : plan::replicasAdded(mirror_.unit(tracked.first), decision.patches);
}

bool Reconciler::nothingToWriteNow() const {
  return queue_.empty() || (queue_.firstPriority().paced && loop_.now() < nextWake_);
}

void Reconciler::pump() {
  // Only we know what admission took from our write, so we repair that even if we no longer lead.
  while (!nothingToWriteNow() && (!queue_.firstPriority().routine || hooks_.mayWrite()) && writer_.hasRoom()) {
    const auto lane = queue_.firstPriority();
    const bool mayNeedACopy =
        lane.group == Lane::Group::Wave && lane.purpose == plan::Purpose::Sleep && lane.isFirstTurn;
    if (mayNeedACopy && statuses_ && !statuses_->hasRoomForACopy()) break;
    auto& tracked = *queue_.pop();
    const auto decision = decide(tracked);
    if (decision && !decision->patches.empty() && (decision->memory.altered || hooks_.mayWrite()) &&
        !awaitsCopy(tracked, *decision, lane))
      send(tracked, *decision);
  }
  alarm_.set(edges_.empty() ? endOfTime : (*edges_.begin())->second.nextDecision);
  if (statuses_) statuses_->pump();
  events_.pump();
}

void Reconciler::send(Tracked& tracked, const plan::Decision& decision) {
  if (const auto replicas = pacedReplicas(tracked, decision); replicas > 0) {
    const std::chrono::duration<double, std::ratio<60>> minutes(
        std::min(static_cast<double>(replicas) / options_.wakeRate, 60.0));
    nextWake_ = std::max(nextWake_, loop_.now()) + std::chrono::ceil<Millis>(minutes);
    paceTimer_.after(nextWake_ - loop_.now(), [this] { pump(); });
  }
  auto& tracker = tracked.second;
  const auto& patch = decision.patches.front();
  const auto* memory = tracker.history != nullptr ? &tracker.history->memory : nullptr;
  const bool isOnlyAttempt = memory == nullptr || (!memory->attempt && !memory->altered && !memory->rewound);
  // Admission may drop the saved state from any write, even one that only corrects a note.
  if (patch.saved.hasOriginals() || (!patch.changes.empty() && patch.object->saved.hasOriginals()))
    tracker.openHistory().memory.attempt.emplace(patch);
  tracker.waitsForCopy = 0;
  tracker.writing = true;
  writer_.send(patch, tracker.rereadFirst,
               [this, &tracked, isOnlyAttempt,
                write = Write(patch, tracked.first, decision.reason)](const Writer::Result& result) {
                 const bool wroteNothing = result.failure && surelyWroteNothing(result.failure->cause);
                 if (!wroteNothing) tellStatusOfWrite(tracked.second, write, !result.failure);
                 if (wroteNothing && isOnlyAttempt)
                   plan::forgetAttempt(tracked.second.openHistory().memory, mirror_.inventory().find(write.object));
                 tracked.second.writing = false;
                 tracked.second.rereadFirst = result.rereadFirst;
                 if (const auto& altered = result.altered)
                   plan::rememberAlteration(tracked.second.openHistory().memory, altered->first, altered->second);
                 if (result.takenPort) {
                   tracked.second.openHistory().memory.takenPorts.push_back(*result.takenPort);
                 } else if (result.failure) {
                   failed(tracked, write, *result.failure);
                 } else {
                   written(tracked, write);
                 }
                 markChanged(tracked);
               });
}

void Reconciler::written(Tracked& tracked, const Write& write) {
  auto& tracker = tracked.second;
  if (write.purpose == plan::Purpose::Verify) {
    tracker.openHistory().memory.altered.reset();
    return;
  }
  reporter_.wrote(write);
  if (tracker.history != nullptr) tracker.history->memory.rewound.reset();
  ++stats_.writes;
  if (tracker.morning != 0) mornings_.wrote(tracked.first.ns, tracker.morning);
  if (tracker.edge != endOfTime && !plan::isHousekeeping(write.purpose))
    hooks_.onLateness(std::chrono::duration<double>(loop_.wallTime() - tracker.edge).count());
  tracker.edge = endOfTime;
  if (write.purpose != plan::Purpose::Sleep && write.scales && options_.mirror.watch) {
    const auto* workload = mirror_.inventory().find(tracked.first);
    if (workload != nullptr && workload->kind->reportsReady) tracker.readyBy = loop_.instant() + options_.readyTimeout;
  }
  if (tracker.noteWrite(write.repeatPrint))
    plan::rememberRepeat(tracker.openHistory().memory, write.repeatPrint, write.purpose, loop_.instant());
  countUp(tracker.writesInARow);
  tracker.failures = 0;
}

void Reconciler::failed(Tracked& tracked, const Write& write, const WriteFailure& failure) {
  auto& tracker = tracked.second;
  const bool conflict = failure.cause == Cause::Conflict;
  const bool altered = failure.cause == Cause::Altered;
  countUp(tracker.failures);
  if (altered) countUp(tracker.writesInARow);
  tracker.trouble = conflict ? Trouble::Conflict : Trouble::Error;

  // The saved size may now be only in our memory, so the next write cannot wait. At night it brings its own warning.
  const bool mustRepair = altered && tracker.writesInARow <= mostWritesInARow;
  tracker.abandoned = !mustRepair && !options_.triesAgain(failure, tracker.failures);
  const bool worthAWarning = tracker.abandoned || !isPassing(failure.cause) || tracker.failures >= 5;
  if (worthAWarning && (!mustRepair || write.purpose != plan::Purpose::Sleep))
    tracker.openHistory().writeError = noticeOf(write, failure);
  if (tracker.abandoned || mustRepair || (conflict && tracker.failures <= 2)) return;

  const auto delay =
      loop_.backoff(tracker.failures, Millis(conflict ? 20 : 500), Seconds(isPassing(failure.cause) ? 10 : 30));
  queue_.backOff(&tracked, std::max<Millis>(failure.retryAfter, delay));
}

}  // namespace downscaler::controller
