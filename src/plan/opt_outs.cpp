// The part of the Planner that tells who is not following their schedule.
#include <fmt/core.h>

#include "downscaler/plan/planner.hpp"
#include "hazards.hpp"
#include "index.hpp"
#include "overrides.hpp"
#include "rules.hpp"

namespace downscaler::plan {
namespace {

/// Anyone can give a workload a label, an image or a rollout that never ends.
std::optional<Notice> loopholeOf(const Assessment& assessment, const DesiredState& desired) {
  if (assessment.matchedRules.lock == nullptr || desired.exclusion() != nullptr) return std::nullopt;
  const auto& essential = assessment.essential;
  if (assessment.staysUpAsEssential() && !essential->mark.empty() &&
      desired.workload->member().limitReason == essential->reason()) {
    return Notice{Code::EssentialWorkload,
                  fmt::format("{} makes it essential, so it stays up under a locked rule", essential->mark),
                  "if others do not need it to wake, remove that, or give it a schedule in a rule with a selector"};
  }
  auto harm = desired.managed() != nullptr ? harmOfTheNight(*assessment.unit, *assessment.policy) : std::nullopt;
  if (harm) harm->message = fmt::format("it stays up under a locked rule ({}): {}", nameOf(harm->code), harm->message);
  return harm;
}

/// What keeps it up for more of the coming week's downtime than it sleeps.
std::optional<OptOut> chiefKeeperOf(const Assessment& assessment) {
  const auto end = assessment.observedAt + schedule::oneWeek;
  Outlook outlook(assessment);
  Seconds asleep{};
  Seconds keptUp{};
  std::pair<Seconds, Instant> longest;
  for (std::size_t index = 0; const auto stretch = outlook.stretch(index++);) {
    if (stretch->start >= end) break;
    const auto length = std::min(outlook.stretch(index).value_or(Stretch{end}).start, end) - stretch->start;
    if (stretch->looks.asleep) asleep += length;
    if (!stretch->looks.keptUp) continue;
    keptUp += length;
    if (length > longest.first) longest = {length, stretch->start};
  }
  // With no hours of its own, it is meant to be up for others.
  const bool onlyFollows = assessment.policy->uptime.schedule->isNever() && asleep > Seconds(0);
  if (keptUp <= asleep || onlyFollows || runsAtNight(assessment)) return std::nullopt;
  schedule::Moment moment(longest.second);
  const auto hold = *desiredAt(assessment, moment).hold();
  const auto* fix = hold.object.kind() == "CronJob"
                        ? "shorten its wake-on-job, run it less often, or name only what it needs in its wake-after"
                        : "if that is not meant, shorten that setting, or let this workload sleep too";
  return OptOut{
      .object = hold.object,
      .key = policy::Key::WakeAfter,
      .cause = Notice{.message = "it can keep workloads up for most of their downtime: " + hold.why, .fix = fix}};
}

}  // namespace

std::optional<OptOutLimit> Planner::limitOf(const workload::Unit& unit) const {
  const auto* rule = matchedRulesOf(unit, resolver_).limit;
  if (rule == nullptr) return std::nullopt;
  OptOutLimit limit{.rule = rule->name, .longest = *rule->maxOptOut};
  if (!unit.empty()) limit.gap = gapInAStretch(assess(unit, resolver_));
  return limit;
}

bool Planner::isLocked(const workload::Unit& unit) const { return matchedRulesOf(unit, resolver_).lock != nullptr; }

std::vector<std::pair<policy::Override, Instant>> Planner::overridesCutShort(const workload::Unit& unit,
                                                                             Instant now) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  std::vector<std::pair<policy::Override, Instant>> found;
  for (const auto& granted : assessment.overrides) {
    if (granted.until < granted.asked->until) found.emplace_back(*granted.asked, granted.until);
  }
  return found;
}

std::vector<OptOut> Planner::optOutsOf(const workload::Unit& unit, Instant now) const {
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  schedule::Moment moment(now);
  const auto desired = desiredAt(assessment, moment);
  const auto* hold = desired.hold();
  const auto* asked = desired.activeOverride();
  std::vector<OptOut> found;
  const bool paused = desired.is<outcome::Paused>();
  if (!paused && (!assessment.relevant || !assessment.policy->hasSchedule())) return found;

  const bool wakesForLong = asked != nullptr && asked->isWake() && hold->until > now + schedule::oneDay;
  if ((paused || wakesForLong) && asked->source().isAnnotation()) {
    found.push_back({.object = recordOf(asked->source(), unit).key,
                     .key = *policy::keyOf(asked->annotation()),
                     .value = policy::formatEnd(asked->until),
                     .asked = *asked});
  }
  if (paused) return found;
  if (auto cause = loopholeOf(assessment, desired)) found.push_back({.object = unit.key, .cause = std::move(cause)});
  if (auto keeper = chiefKeeperOf(assessment)) found.push_back(std::move(*keeper));

  const bool isForcedUp = desired.is<outcome::Up>() && desired.isForced() && asked == nullptr;
  if (isForcedUp && hold->spans == nullptr)
    found.push_back({.object = hold->object, .key = policy::Key::ForceUptime, .value = "true"});
  const auto* spans = isForcedUp ? hold->spans : nullptr;
  if (desired.is<outcome::Excluded>()) spans = desired.exclusion();
  if (spans != nullptr && spans->source.isAnnotation() &&
      spans->schedule->nextChange(now).value_or(endOfTime) > now + schedule::oneDay)
    found.push_back(
        {.object = recordOf(spans->source, unit).key, .key = spans->key, .value = std::string(spans->text)});
  return found;
}

}  // namespace downscaler::plan
