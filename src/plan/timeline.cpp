// The part of the Planner that looks ahead.
#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "downscaler/plan/replicas.hpp"
#include "index.hpp"
#include "reasons.hpp"
#include "rules.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

std::string whyNotLowered(const Assessment& assessment, std::optional<std::int64_t> daytime) {
  const auto least = assessment.policy->replicas.number;
  if (!daytime) return "it already has the size that it would sleep at";
  if (*daytime <= least || assessment.autoscalers.empty())
    return fmt::format("its count, {}, is already no more than its downtime-replicas, {}", *daytime, least);
  return fmt::format("its autoscaler's max is kept at {} or more, so it shrinks only if its load does", *daytime);
}

/// What the patches that the entry calls for would make of the unit as it is now.
void measure(TimelineEntry& entry, const Assessment& assessment, DesiredState desired) {
  const auto& unit = *assessment.unit;
  const auto daytime = entry.replicas = daytimeReplicas(unit);
  if (!entry.asleep && !entry.peak) return;
  if (entry.asleep && !desired.is<outcome::Down>()) desired.outcome = outcome::Down{cause::LatestPeriod{}};
  Decision decision{{.state = desired.state()}, entry.reason};
  Steps(assessment, desired, decision).take();
  if (decision.refused) {
    entry = {.start = entry.start,
             .end = entry.end,
             .state = State::Hold,
             .refused = true,
             .reason = decision.reason,
             .replicas = daytime};
    return;
  }
  const auto count = expectedCount(unit, decision.patches);
  if (daytime) entry.replicas = entry.asleep ? std::min(count, *daytime) : std::max(count, *daytime);
  const bool written = isAsleep(unit) ||
                       std::ranges::any_of(decision.patches, [](const Patch& patch) { return !patch.changes.empty(); });
  entry.lowered = entry.asleep && (daytime ? entry.replicas < daytime : written);
  if (entry.asleep && !entry.lowered) entry.whyNotLowered = whyNotLowered(assessment, daytime);
}

}  // namespace

PrintOfFuture Planner::printOfFuture(const workload::Unit& unit, Instant now) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  auto print = printOf(assessment);
  const auto add = [&print](const auto&... values) { (boost::hash_combine(print, values), ...); };
  const auto addSource = [&](const policy::Source& source) {
    const bool isItsOwn = source.kind == unit.key.kind() && source.name == unit.key.name;
    add(source.kind, isItsOwn ? "" : source.name, source.schedule);
  };
  for (const auto& entry : assessment.policy->entries) addSource(entry.source);
  for (const auto& granted : assessment.overrides) addSource(granted.asked->source());
  if (!assessment.ownWakes.empty()) add(unit.key.name);
  add(assessment.index->settingsRevision);

  // A refusal shows only in the steps of a night or a peak.
  schedule::Moment moment(now);
  auto night = accessAt(assessment, moment);
  night.forEachObject([&](const ObjectAccess& object) {
    add(object.record().key.type.view(), object.member().limitReason);
    for (const auto& spans : object.member().exclusion) addSource(spans.source);
  });
  night.outcome = outcome::Down{cause::LatestPeriod{}};
  Decision decision{{.state = State::Down}};
  Steps(assessment, night, decision).take();
  auto surroundings = printOfSurroundings(assessment);
  if (decision.obstacle) boost::hash_combine(surroundings != 0 ? surroundings : print, decision.obstacle->message);
  return {print, surroundings};
}

std::optional<Instant> Planner::nextChange(const workload::Unit& unit, const Decision& present, Instant now) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  Outlook outlook(assessment);
  const auto next = outlook.next([first = outlook.stretch(0)->looks](const Looks& looks) {
    return looks.peak != first.peak || (looks.state != first.state && !looks.peak);
  });
  const auto timeout = present.waitsUntil;
  return timeout ? std::min(*timeout, next.value_or(endOfTime)) : next;
}

std::optional<Instant> Planner::nextSleep(const workload::Unit& unit, Instant now) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  Outlook outlook(assessment);
  if (const auto looks = outlook.stretch(0)->looks; looks.state != State::Up || looks.keptUp) return std::nullopt;
  return outlook.next([](const Looks& looks) { return looks.state == State::Down || looks.delayed; });
}

const schedule::Times& Planner::scheduledSleep(const workload::Unit& unit, ScheduledSleeps& sleeps) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, sleeps.within.start);
  auto print = printOf(assessment);
  boost::hash_combine(print, this);
  const auto [place, isNew] = sleeps.byHours.try_emplace(print);
  const auto isAsleep = [&](schedule::Moment& moment) {
    const auto isManaged = [](const ObjectAccess& object) { return object.allows(Access::Manage); };
    return accessAt(assessment, moment).anyObject(isManaged) && !moment.in(*assessment.policy->forceUptime.schedule) &&
           sleepsBySchedule(assessment, moment);
  };
  if (isNew && assessment.relevant && assessment.invalid.empty())
    place->second = schedule::timesWhere(sleeps.within, isAsleep);

  const auto* node = assessment.index->nodeOf(unit.key);
  if (node == nullptr || node->dependents.empty()) return place->second;
  const auto [shared, isFirst] = sleeps.ofDependencies.try_emplace(node, place->second);
  for (const auto& edge : isFirst ? std::span(node->dependents) : std::span<const Graph::Edge>()) {
    const auto dependent = unit.inventory->unit(*edge.node->key);
    if (dependent.workload == nullptr || dependent.workload->cron || edge.node->isInCycleWith(*node)) continue;
    const auto& its = scheduledSleep(dependent, sleeps);
    // One that is excluded holds nothing by its namespace's annotation.
    if (!its.empty() || !edge.isInherited) shared->second = schedule::overlapOf(shared->second, its);
  }
  return shared->second;
}

std::vector<TimelineEntry> Planner::timeline(const workload::Unit& unit, Instant from, Instant until,
                                             std::size_t mostEntries, Use use) const {
  auto assessment = indexOf(*unit.inventory).assess(unit, from);
  if (schedule::Moment now(from); use == Use::GoesOn && assessment.policy->idleAfter > Seconds(0))
    assessment.staysInUse = !isAsleep(unit) || lastSignalIfIdle(assessment, now) == nullptr;
  Outlook outlook(assessment);
  std::vector<TimelineEntry> entries;
  std::optional<std::tuple<State, bool, bool>> latest;
  for (std::size_t index = 0; const auto stretch = outlook.stretch(index++);) {
    const auto& [start, looks] = *stretch;
    if (start >= until) break;
    TimelineEntry entry{.start = start, .end = until, .state = looks.state, .peak = looks.peak, .asleep = looks.asleep};
    if (looks.frozen) entry.asleep = entries.empty() ? isAsleep(unit) : entries.back().asleep;
    const std::tuple shown(entry.state, entry.peak, entry.asleep);
    if (shown == latest) continue;
    latest = shown;
    if (!entries.empty()) entries.back().end = start;
    if (entries.size() == mostEntries) break;

    schedule::Moment moment(start);
    const auto desired = desiredAt(assessment, moment);
    entry.reason = reasonFor(desired, assessment);
    measure(entry, assessment, desired);
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace downscaler::plan
