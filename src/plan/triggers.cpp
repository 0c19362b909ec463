#include "triggers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "activity.hpp"
#include "downscaler/plan/replicas.hpp"
#include "draft.hpp"

namespace downscaler::plan {
namespace {

using policy::Key;
using workload::Record;
using Sort = ActivitySignal::Sort;
using Reach = TriggeredWake::Reach;

// A request's time is rounded down to the second, and renewed once a second while the pods start.
constexpr Seconds shortestStay{3};

/// The time of a deploy may be that of another change by the same manager, but what we saved on putting it down tells.
bool sleepsUnchanged(const workload::Unit& unit) {
  if (unit.workload == nullptr || unit.workload->deploySeen || !isAsleep(unit)) return false;
  return std::ranges::any_of(unit.records(), [&](const Record* record) {
    const auto applied = record->saved.applied();
    return applied && applied->podTemplate == shortPrint(unit.workload->podTemplate);
  });
}

std::optional<TriggeredWake> wakeTriggeredBy(const ActivitySignal& signal, const Assessment& assessment,
                                             Instant after) {
  const auto& policy = *assessment.policy;
  const bool isRequest = signal.sort == Sort::Request;
  auto [key, length] = isRequest ? wakeTriggerOf(policy) : std::pair(Key::WakeOnDeploy, policy.wakeOnDeploy);
  const auto* entry = policy.entry(key);
  if (!isRequest && entry == nullptr && assessment.unit->workload->isDeployedByPeople() &&
      assessment.workload->limit != Access::None)
    length = policy.gracePeriod;
  if (isRequest && length > Seconds(0)) length = std::max(length, shortestStay);
  if (length == Seconds(0) || signal.at + length <= after || (!isRequest && sleepsUnchanged(*assessment.unit)))
    return std::nullopt;

  TriggeredWake wake{signal, signal.at + length, key};
  if (entry == nullptr) {
    wake.reach = Reach::DeployedKinds;
  } else {
    wake.setting = Symbol(entry->describe());
    if (entry->source.level >= policy::Level::Namespace) wake.reach = Reach::Namespace;
  }
  return wake;
}

/// Until when a wake of its namespace keeps the unit up; unset if it does not reach it.
std::optional<Instant> endFor(const TriggeredWake& wake, const Assessment& assessment) {
  const auto& policy = *assessment.policy;
  const auto& unit = *assessment.unit;
  const auto length = wake.key == Key::WakeOnDeploy ? policy.wakeOnDeploy : wakeTriggerOf(policy).second;
  if (length == Seconds(0) && policy.entry(wake.key) != nullptr) return std::nullopt;
  if (wake.reach != Reach::DeployedKinds) return wake.until;

  const auto* kind = unit.workload != nullptr ? unit.workload->kind : unit.inventory->kinds().find(unit.key.type);
  const auto until = std::min(wake.until, wake.at + policy.gracePeriod);
  // A new workload is held by its grace period, which is the better reason.
  if (kind == nullptr || !kind->isDeployed || (until <= assessment.graceEnd && !isAsleep(unit))) return std::nullopt;
  return until;
}

Hold holdOf(const TriggeredWake& wake, Instant until) {
  const auto setting = wake.reach == Reach::DeployedKinds
                           ? fmt::format("wake-on-deploy {}, from the default", formatDuration(until - wake.at))
                           : wake.setting.str();
  return {.why = fmt::format("{}: {}; up until {}", setting, wake.describe(), formatTimestamp(until)),
          .until = until,
          .object = wake.object};
}

}  // namespace

std::optional<Instant> timeOn(const Record& record, Key key) {
  try {
    const auto written = lookup(record.settings, policy::annotationOf(key));
    return written ? std::optional(parseTimestamp(text::unquote(*written))) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // The resolver reports it.
  }
}

std::pair<Key, Seconds> wakeTriggerOf(const policy::Policy& policy) {
  if (policy.wakeOnRequest > Seconds(0)) return {Key::WakeOnRequest, policy.wakeOnRequest};
  return {Key::WakeOnClick, policy.wakeOnClick};
}

std::vector<ActivitySignal> requestsAndDeployOf(const Assessment& assessment) {
  const auto& unit = *assessment.unit;
  std::vector<ActivitySignal> signals;
  if (!assessment.relevant || unit.subject().isChild()) return signals;
  if (const auto* record = unit.workload)
    signals.push_back({record->deployed, record->deployed > record->created ? Sort::Deploy : Sort::Creation, unit.key});

  const auto& visits = unit.inventory->observations().visits;
  const auto visit = visits.find(unit.key);
  if (visit != visits.end()) signals.push_back({visit->second.at, Sort::Request, unit.key, visit->second.visitor});
  for (const auto* record : unit.records()) {
    const auto at = record->managedByKeda ? std::nullopt : timeOn(*record, Key::LastRequest);
    if (at && (visit == visits.end() || at > visit->second.at)) signals.push_back({*at, Sort::Request, unit.key});
  }
  return signals;
}

std::vector<TriggeredWake> wakesTriggeredBy(const Assessment& assessment, Instant after) {
  std::vector<TriggeredWake> wakes;
  for (const auto& signal : requestsAndDeployOf(assessment)) {
    if (auto wake = wakeTriggeredBy(signal, assessment, after)) wakes.push_back(std::move(*wake));
  }
  std::ranges::stable_sort(wakes, std::greater(), &TriggeredWake::until);
  return wakes;
}

bool isBeingDeployed(const Assessment& assessment, Instant now) {
  const auto* record = assessment.unit->workload;
  return record != nullptr && record->isDeployedByPeople() &&
         std::ranges::count(wakesTriggeredBy(assessment, now), Key::WakeOnDeploy, &TriggeredWake::key) > 0;
}

std::optional<Hold> requestOrDeployHold(const Assessment& assessment, schedule::Moment& moment) {
  const auto isInForce = [&](Instant from, Instant until) {
    return moment.now() < until && !moment.before(from) && moment.before(until);
  };
  for (const auto& wake : assessment.ownWakes) {
    if (isInForce(wake.at, wake.until)) return holdOf(wake, wake.until);
  }
  for (const auto& wake : assessment.activity->triggeredWakes()) {
    if (wake.until <= moment.now()) break;
    moment.spend(1);
    if (const auto until = endFor(wake, assessment); until && isInForce(wake.at, *until)) return holdOf(wake, *until);
  }
  return std::nullopt;
}

}  // namespace downscaler::plan
