// The write queue, and what follows from each reply.
#include <fmt/core.h>

#include <utility>

#include "downscaler/plan/savings.hpp"
#include "reconciler.hpp"

namespace downscaler::controller {
namespace {

namespace status = kube::status;
using kube::Millis;

// No unit needs more. Past it, something such as a mutating webhook is swallowing our change.
constexpr std::uint8_t mostWritesInARow = 8;
constexpr unsigned mostUnansweredInOnePass = 16;

void countUp(std::uint8_t& counter) {
  if (counter < UINT8_MAX) ++counter;
}

}  // namespace

std::int64_t Reconciler::pacedReplicas(const Tracked& tracked, const plan::Decision& decision) const {
  // A unit pays once, before the first of its writes.
  const bool paid = tracked.second.writesInARow > 0 || tracked.second.failures > 0;
  return options_.wakeRate <= 0 || paid ? 0 : plan::replicasAdded(mirror_.unit(tracked.first), decision.patches);
}

bool Reconciler::nothingToWriteNow() const {
  return queue_.empty() || (queue_.firstKey().paced && kube::Steady::now() < nextWake_);
}

void Reconciler::pump() {
  // A pending pass may bring something more urgent, and pumps when it is done.
  while (!passRequested_ && !nothingToWriteNow() && mirror_.settled() && hooks_.mayWrite() && writer_.hasRoom()) {
    auto& tracked = queue_.pop();
    const auto decision = decide(tracked);
    if (!decision || decision->patches.empty()) continue;
    if (const auto replicas = pacedReplicas(tracked, *decision); replicas > 0) {
      const std::chrono::duration<double, std::ratio<60>> minutes(
          std::min(static_cast<double>(replicas) / options_.wakeRate, 60.0));
      nextWake_ = std::max(nextWake_, kube::Steady::now()) + std::chrono::ceil<Millis>(minutes);
      paceTimer_.after(nextWake_ - kube::Steady::now(), [this] { pump(); });
    }
    const auto& patch = decision->patches.front();
    tracked.second.writing = true;
    writer_.send(
        patch, [this, &tracked, write = Write(patch, tracked.first, decision->reason)](const kube::Response& response) {
          tracked.second.writing = false;
          response.ok() ? written(tracked, write, response) : failed(tracked, write, response);
          markDirty(tracked);
        });
  }
  if (options_.mirror.watch) alarm_.set(calendar_.empty() ? endOfTime : calendar_.firstKey());
  events_.pump();
}

void Reconciler::written(Tracked& tracked, const Write& write, const kube::Response& response) {
  auto& tracker = tracked.second;
  reporter_.wrote(write);
  ++figures_.writes;
  unansweredInARow_ = 0;
  if (const auto edge = std::exchange(tracker.edge, endOfTime); edge != endOfTime) {
    hooks_.onLateness(std::chrono::duration<double>(std::chrono::system_clock::now() - edge).count());
  }
  const auto* workload = mirror_.inventory().find(tracked.first);
  if (write.purpose != plan::Purpose::Sleep && write.scales && workload != nullptr && workload->kind->reportsReady &&
      options_.mirror.watch) {
    tracker.readyBy = kube::wallNow() + options_.readyTimeout;
  }
  countUp(tracker.writesInARow);
  if (tracker.writesInARow > mostWritesInARow) {
    failed(tracked, write,
           {.status = response.status, .body = "the server accepts the patch, but the object does not keep it"});
  } else {
    tracker.failures = 0;
  }
}

void Reconciler::failed(Tracked& tracked, const Write& write, const kube::Response& response) {
  auto& tracker = tracked.second;
  countUp(tracker.failures);
  const bool conflict = response.status == status::conflict || response.status == status::notFound;
  const bool throttled = response.status == status::tooManyRequests;
  const bool passing = conflict || response.overloaded() || response.status >= status::serverError;
  tracker.trouble = conflict ? Trouble::Conflict : Trouble::Error;

  if (!options_.mirror.watch) {
    unansweredInARow_ = response.error.empty() ? 0 : unansweredInARow_ + 1;
    if (unansweredInARow_ > mostUnansweredInOnePass)
      throw ClusterError("the API server has stopped answering: " + response.describe());
    unsigned tries = passing ? 3 : 1;
    if (conflict || throttled) tries = conflict ? options_.triesOnConflict : options_.triesOnThrottling;
    tracker.abandoned = tracker.failures >= tries;
  }
  if (tracker.abandoned || !passing || tracker.failures >= 5) {
    const auto object = write.object == write.unit ? "" : fmt::format(" on {}", write.object.describe());
    tracker.rare().writeError = fmt::format("cannot write {}{}: {}", write.change, object, response.describe());
  }
  if (tracker.abandoned || (conflict && tracker.failures <= 2)) return;
  const auto longest = Seconds(passing ? 10 : 30);
  backOff(tracked, std::max<Millis>(response.retryAfter,
                                    kube::backoff(tracker.failures, conflict ? Millis(20) : Millis(500), longest)));
}

void Reconciler::backOff(Tracked& tracked, Millis delay) {
  backoffs_.put(tracked, kube::Steady::now() + delay);
  endBackoffs();
}

void Reconciler::endBackoffs() {
  const auto now = kube::Steady::now();
  while (!backoffs_.empty() && backoffs_.firstKey() <= now) markDirty(backoffs_.pop());
  if (!backoffs_.empty()) backoffTimer_.after(backoffs_.firstKey() - now, [this] { endBackoffs(); });
}

}  // namespace downscaler::controller
