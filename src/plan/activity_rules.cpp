#include "activity_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "activity.hpp"
#include "downscaler/plan/replicas.hpp"
#include "night_jobs.hpp"
#include "overtime.hpp"
#include "triggers.hpp"

namespace downscaler::plan {
namespace {

using policy::Key;
using workload::Record;
using Sort = ActivitySignal::Sort;

struct ActivityTime {
  Key key;
  Instant seen;
  Seconds tolerance;                ///< How far the annotation may lag, unless the object is written anyway.
  std::optional<Seconds> interval;  ///< In its place, near overtime: how often the annotation catches up.
};

Seconds toleranceFor(Seconds length) { return std::clamp<Seconds>(length / 4, Seconds(1), std::chrono::hours(1)); }

void saveActivityTime(const ActivityTime& activity, const Record& record, Instant now, Decision& decision) {
  auto& patches = decision.patches;
  // Should admission drop it, we do not try for ever. It lies in the future if the clock was set back.
  if (activity.seen + std::chrono::minutes(10) < now || activity.seen > now) return;
  auto saved = timeOn(record, activity.key).value_or(Instant{});
  if (saved > now + std::chrono::minutes(1)) saved = {};

  auto patch = std::ranges::find_if(
      patches, [&](const Patch& one) { return one.object == &record && one.purpose != Purpose::Disown; });
  if (activity.seen <= saved) return;
  if (patch == patches.end() && !activity.interval && activity.seen < saved + activity.tolerance) return;
  if (patch == patches.end() && activity.interval && now < saved + *activity.interval) {
    decision.validUntil = std::min(decision.validUntil, saved + *activity.interval);
    return;
  }
  if (patch == patches.end())
    patch = patches.insert(
        patch, {.object = &record, .purpose = Purpose::SaveActivity, .saved = record.saved, .note = record.note});
  patch->activityTimes.emplace_back(activity.key, activity.seen);
}

/// Where a setting is not an annotation, one warning does for all that it covers.
Warning warningOnSetting(const policy::Entry& entry, const Notice& notice, const workload::Unit& unit) {
  auto warning = warningOf(policy::problemWith(entry, notice), unit);
  if (entry.source.isAnnotation()) return warning;
  const bool isRule = entry.source.level == policy::Level::Rule;
  warning.object = {.type = Symbol(isRule ? "Rule" : "Flag"), .name = std::string(entry.source.name)};
  warning.message = fmt::format("{} {}: {}", nameOf(entry.key), text::quote(entry.text), notice.message);
  return warning;
}

/// What the objects alone show to be in a request's way. The activator knows the Services, and adds the rest.
void warnOfUnreachable(const Assessment& assessment, const policy::Entry& trigger, std::vector<Warning>& warnings) {
  const auto& unit = *assessment.unit;
  if (unit.workload == nullptr || !assessment.policy->hasSchedule()) return;
  const bool hasKnownPods = !unit.workload->hashedPodLabels.empty();
  const auto warn = [&](const workload::ObjectKey& object, const char* message, const char* fix) {
    warnings.push_back({{Code::UnservedService, message, fix}, object});
  };
  if (!hasKnownPods && trigger.source.level < policy::Level::Namespace) {
    warn(unit.key, "no request wakes it, since it shows no pod labels by which to find its Services",
         "name it in downscaler/wake-after on a workload that gets the requests");
  }
  if (!hasKnownPods) return;
  if (daytimeReplicas(unit) == 0 && unit.autoscalers.empty()) {
    warn(unit.key, "no request wakes it, since it has 0 replicas by day too",
         "scale it to the size that it should wake to, or set the setting to off");
  }
  for (const auto& key : assessment.activity->sleepingEntryPoints()) {
    warn(key, "it is put down too, so a request through it reaches nothing and wakes nothing",
         "annotate it downscaler/exclude: \"true\" if requests from outside should wake its workloads");
  }
}

}  // namespace

const ActivitySignal* lastSignalIfIdle(const Assessment& assessment, schedule::Moment& moment) {
  if (assessment.policy->idleAfter == Seconds(0) || assessment.staysInUse) return nullptr;
  const auto* limit = assessment.matchedRules.limit;
  for (const auto& signal : assessment.activity->signals()) {
    if (!moment.before(signal.at)) {
      const auto idleFrom = signal.at + assessment.policy->idleAfter;
      const bool unproven = idleFrom > assessment.unit->inventory->observations().queryWorkedUntil;
      return unproven || moment.before(idleFrom) || signal.at == Instant{} ? nullptr : &signal;
    }
    // The time of a wake is its end. One that the limit has ended must not keep idleness off instead.
    if (signal.sort != Sort::Wake || moment.before(signal.from)) continue;
    if (limit == nullptr || moment.before(signal.from + *limit->maxOptOut + assessment.policy->idleAfter))
      return nullptr;
  }
  return nullptr;
}

const ActivitySignal* latestSignal(const Assessment& assessment, Instant now) {
  if (assessment.policy->idleAfter == Seconds(0)) return nullptr;
  for (const auto& signal : assessment.activity->signals()) {
    if (signal.hasBegunBy(now)) return &signal;
  }
  return nullptr;
}

void saveActivityTimes(const Assessment& assessment, const DesiredState& desired, Instant now, Decision& decision) {
  if (!assessment.activity->isHeeded()) return;
  const auto& unit = *assessment.unit;
  const auto& policy = *assessment.policy;
  const auto& seen = unit.inventory->observations();
  const auto* carrier = desired.managed();
  if (carrier == nullptr) return;

  const auto visit = seen.visits.find(unit.key);
  const auto traffic = seen.traffic.find(unit.key.ns);
  const bool holdsLastActive =
      (traffic != seen.traffic.end() || seen.queryFailedAt) && assessment.activity->lastActiveHolder() == unit.key;
  if (visit == seen.visits.end() && !holdsLastActive) return;
  const auto quarter = toleranceFor(assessment.config->quietPeriod);
  const auto interval = !isAsleep(unit) && isNearOvertime(assessment, now) ? std::optional(quarter) : std::nullopt;
  if (visit != seen.visits.end())
    saveActivityTime({Key::LastRequest, visit->second.at, toleranceFor(wakeTriggerOf(policy).second), interval},
                     carrier->record(), now, decision);
  if (!holdsLastActive) return;

  auto lastUse = traffic != seen.traffic.end() ? std::optional(traffic->second) : std::nullopt;
  if (interval) lastUse = std::max(lastUse, seen.queryFailedAt);
  if (policy.overtime > Seconds(0) && std::max(lastUse, seen.queryFailedAt) > now - assessment.config->quietPeriod)
    decision.validUntil = std::min(decision.validUntil, now + quarter);
  // Without `idle-after`, only `report --unused` reads it.
  const auto tolerance = policy.idleAfter > Seconds(0) ? toleranceFor(policy.idleAfter) : std::chrono::hours(12);
  if (lastUse) saveActivityTime({Key::LastActive, *lastUse, tolerance, interval}, carrier->record(), now, decision);
}

void adviseOnActivity(const Assessment& assessment, const DesiredState& desired, Instant now,
                      std::vector<Warning>& warnings) {
  if (const auto why = whyItWakesNothing(assessment)) warnings.push_back({*why, assessment.unit->key});
  if (!assessment.activity->isHeeded() || desired.is<outcome::Excluded>()) return;
  const auto& unit = *assessment.unit;
  const auto& policy = *assessment.policy;
  const auto& config = *assessment.config;
  const auto [key, length] = wakeTriggerOf(policy);
  if (length > Seconds(0)) warnOfUnreachable(assessment, *policy.entry(key), warnings);
  if (length > Seconds(0) && config.lacksActivator) {
    warnings.push_back(warningOnSetting(*policy.entry(key),
                                        {Code::NoActivator, "no request reaches this daemon, so none wakes anything",
                                         "set the chart's activator.enabled, or --activator-address"},
                                        unit));
  }
  if (policy.idleAfter == Seconds(0)) return;
  if (!config.hasActivityQuery) {
    warnings.push_back(warningOnSetting(
        *policy.entry(Key::IdleAfter),
        {Code::NoActivityQuery, "requests by day are not seen, so a namespace that is in use may be put down",
         "give the daemon --prometheus and --activity-query, or write downscaler/last-active"},
        unit));
  }
  const auto& seen = unit.inventory->observations();
  const bool fallsIdle = desired.because<cause::Idle>() != nullptr && desired.is<outcome::Down>() && !isAsleep(unit);
  if (fallsIdle && seen.queryWorks && unit.ns != nullptr && !seen.namedByQuery.contains(unit.key.ns)) {
    warnings.push_back(
        {{Code::NeverInQuery,
          "it is put down as idle, though the activity query has had no series for it since the daemon started",
          "if it gets requests, check that the query gives them this namespace's name in the label namespace"},
         unit.ns->key});
  }
  for (const auto& signal : assessment.activity->signals()) {
    if (signal.at <= now + std::chrono::minutes(5)) break;
    if (signal.sort != Sort::Mark && signal.sort != Sort::Request) continue;
    const auto annotation = policy::annotationOf(signal.sort == Sort::Mark ? Key::LastActive : Key::LastRequest);
    warnings.push_back({{Code::IgnoredSetting, fmt::format("{} is ignored while it lies in the future", annotation),
                         "write the present time, with its offset from UTC"},
                        signal.object});
  }
}

}  // namespace downscaler::plan
