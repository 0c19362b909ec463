// The order of decision. `orderOfDecision` lists the rules as docs/configuration.md does, and the first that applies
// wins.

#include "rules.hpp"

#include <algorithm>
#include <array>

#include "activity_rules.hpp"
#include "downscaler/plan/replicas.hpp"

namespace downscaler::plan {
namespace {

using outcome::Delayed;
using outcome::Down;
using outcome::Up;
using policy::Key;
using schedule::Moment;
using Match = std::optional<Outcome>;

/// What a rule goes by. Some rules ask what a part of the others would say.
enum class Basis : std::uint8_t { Scope, Force, Present, WakeAhead, Schedule };

/// One unit at one moment.
struct Case {
  const Assessment& assessment;
  Moment& moment;
  const DesiredState* permits = nullptr;  ///< Only for the rules of Basis::Scope.
  const policy::Policy& policy = assessment.policy;
  Match byHours;  ///< Several rules need it, and time zones make it costly.
};

Outcome decideBy(std::initializer_list<Basis> bases, Case& unit);

Outcome byPeriods(const policy::Policy& policy, Moment& moment) {
  const bool up = moment.in(*policy.upscalePeriod.schedule);
  const bool down = moment.in(*policy.downscalePeriod.schedule);
  if (up == down) return outcome::Unchanged{.inBothPeriods = up};
  if (up) return Up{cause::Schedule{&policy.upscalePeriod, true}};
  return Down{cause::Schedule{&policy.downscalePeriod, true}};
}

Outcome byUptime(const policy::Policy& policy, Moment& moment) {
  using policy::Level;
  if (!moment.in(*policy.uptime.schedule)) return Down{cause::Schedule{&policy.uptime, false}};
  if (moment.in(*policy.downtime.schedule)) return Down{cause::Schedule{&policy.downtime, true}};
  const bool onlyDowntimeIsSet =
      policy.uptime.source.level == Level::Default && policy.downtime.source.level != Level::Default;
  if (onlyDowntimeIsSet) return Up{cause::Schedule{&policy.downtime, false}};
  return Up{cause::Schedule{&policy.uptime, true}};
}

namespace rule {

Match paused(Case& unit) {
  const auto isInReach = [](const Permit& permit) { return permit.member().limit != Access::None; };
  if (!unit.assessment.relevant || !unit.permits->anyPermit(isInReach)) return std::nullopt;
  if (const auto* pause = policy::matching(unit.policy.pauses, unit.moment)) return outcome::Paused{pause};
  return std::nullopt;
}

Match excluded(Case& unit) {
  // An object whose saved state is unreadable may not be written, and yet it is invalid rather than excluded.
  const auto isManaged = [invalid = !unit.assessment.invalid.empty()](const Permit& permit) {
    return permit.allows(Access::Manage) || (invalid && permit.access == Access::Manage);
  };
  if (unit.assessment.relevant && unit.permits->anyPermit(isManaged)) return std::nullopt;
  return outcome::Excluded{};
}

Match invalid(Case& unit) {
  if (unit.assessment.invalid.empty() && unit.moment.now() < schedule::zoneHorizon) return std::nullopt;
  return outcome::Invalid{};
}

/// Of a `wake` and a `sleep`, the one on the nearer object counts.
Match wake(Case& unit) {
  const auto* nearest = policy::matching(unit.policy.overrides, unit.moment);
  if (nearest == nullptr || nearest->key != Key::WakeUntil) return std::nullopt;
  return Up{cause::Override{nearest}};
}

Match forceUptime(Case& unit) {
  if (!unit.moment.in(*unit.policy.forceUptime.schedule)) return std::nullopt;
  return Up{cause::Forced{&unit.policy.forceUptime}};
}

/// A pod gives way to a `force-uptime` in an annotation or a rule, even one that says false.
Match forcingPod(Case& unit) {
  const auto* pod = unit.assessment.forcingPod;
  if (pod == nullptr || unit.policy.forceUptime.source.level <= policy::Level::Rule) return std::nullopt;
  return Up{cause::ForcedByPod{pod}};
}

Match sleep(Case& unit) {
  const auto* nearest = policy::matching(unit.policy.overrides, unit.moment);
  if (nearest == nullptr || nearest->key != Key::SleepUntil) return std::nullopt;
  return Down{cause::Override{nearest}};
}

Match forceDowntime(Case& unit) {
  if (!unit.moment.in(*unit.policy.forceDowntime.schedule)) return std::nullopt;
  return Down{cause::Forced{&unit.policy.forceDowntime}};
}

Match uptime(Case& unit) {
  if (!unit.byHours)
    unit.byHours = unit.policy.usesPeriods() ? byPeriods(unit.policy, unit.moment) : byUptime(unit.policy, unit.moment);
  return unit.byHours;
}

Match downtime(Case& unit) {
  const auto byHours = uptime(unit);
  return std::holds_alternative<Down>(*byHours) ? byHours : std::nullopt;
}

Match holiday(Case& unit) {
  const auto& holidays = unit.policy.holidays;
  const auto* day = holidays != nullptr ? holidays->at(unit.moment, unit.policy.holidayZone) : nullptr;
  if (day == nullptr) return std::nullopt;
  return Down{cause::Holiday{day}};
}

/// It is up by its schedule too, but activity is what ends or prevents its idleness, and so the better reason.
Match inUse(Case& unit) {
  const auto* latest = latestSignal(unit.assessment, unit.moment.now());
  if (latest == nullptr || unit.assessment.unit->unread.lacksSchedule) return std::nullopt;
  const auto scheduled = decideBy({Basis::Schedule}, unit);
  const auto* up = std::get_if<Up>(&scheduled);
  if (up == nullptr) return std::nullopt;
  if (std::get<cause::Schedule>(up->cause).spans->source.level == policy::Level::Default)
    return Up{cause::InUse{latest}};

  Moment then(latest->at);
  Case earlier{unit.assessment, then};
  const bool wokenByIt = isAsleep(*unit.assessment.unit) &&
                         std::holds_alternative<Up>(decideBy({Basis::Schedule}, earlier)) &&
                         then.nextEdge() > unit.moment.now();
  return wokenByIt ? Match(Up{cause::InUse{latest}}) : std::nullopt;
}

Match requestOrDeploy(Case& unit) {
  const auto* triggered = triggeredWakeOf(unit.assessment, unit.moment);
  if (triggered == nullptr) return std::nullopt;
  const auto scheduled = decideBy({Basis::WakeAhead, Basis::Schedule}, unit);
  if (std::holds_alternative<Up>(scheduled)) return inUse(unit).value_or(scheduled);
  return Up{cause::Triggered{triggered}};
}

Match idle(Case& unit) {
  const auto* since = lastSignalIfIdle(unit.assessment, unit.moment);
  if (since == nullptr) return std::nullopt;
  const auto& objects = *unit.assessment.unit;
  const bool certain =
      !unit.assessment.config->hasActivityQuery || objects.inventory->observations().queryWorks || isAsleep(objects);
  if (certain) return Down{cause::Idle{since}};
  if (std::holds_alternative<Down>(decideBy({Basis::WakeAhead, Basis::Schedule}, unit))) return std::nullopt;
  return Delayed{cause::Idle{since}, Delayed::By::ActivityQuery};
}

Match wakeAhead(Case& unit) {
  const auto lead = unit.policy.wakeAhead;
  if (lead == Seconds(0) || std::holds_alternative<Up>(decideBy({Basis::Schedule}, unit))) return std::nullopt;
  for (Moment later(unit.moment.now());; later = Moment(later.nextEdge())) {
    Case then{unit.assessment, later};
    if (std::holds_alternative<Up>(decideBy({Basis::Force, Basis::Schedule}, then))) return Up{cause::WakeAhead{}};
    if (later.nextEdge() - lead <= unit.moment.now()) continue;
    if (later.nextFixedEdge() != endOfTime) unit.moment.before(later.nextFixedEdge() - lead);
    unit.moment.noteRecurringEdge(later.nextEdge() - lead);
    return std::nullopt;
  }
}

}  // namespace rule

struct Rule {
  Match (*apply)(Case&);
  Basis basis;
};

constexpr auto orderOfDecision = std::to_array<Rule>({
    {rule::paused, Basis::Scope},
    {rule::excluded, Basis::Scope},
    {rule::invalid, Basis::Scope},
    {rule::wake, Basis::Force},
    {rule::forceUptime, Basis::Force},
    {rule::forcingPod, Basis::Present},
    {rule::sleep, Basis::Force},
    {rule::forceDowntime, Basis::Force},
    {rule::requestOrDeploy, Basis::Present},
    {rule::idle, Basis::Present},
    {rule::wakeAhead, Basis::WakeAhead},
    {rule::downtime, Basis::Schedule},
    {rule::holiday, Basis::Schedule},
    {rule::inUse, Basis::Present},
    {rule::uptime, Basis::Schedule},
});

/// `bases` must have Basis::Schedule, whose last rule always applies.
Outcome decideBy(std::initializer_list<Basis> bases, Case& unit) {
  for (const auto& [apply, basis] : orderOfDecision) {
    if (std::ranges::find(bases, basis) == bases.end()) continue;
    if (const auto match = apply(unit)) return *match;
  }
  return outcome::Excluded{};
}

bool isInGracePeriod(const Case& unit) {
  const auto& assessment = unit.assessment;
  // Under a lock, a deployment time far ahead must not serve as an exclusion.
  const auto earliest = assessment.graceEnd - unit.policy.gracePeriod - std::chrono::minutes(5);
  return unit.moment.before(assessment.graceEnd) &&
         (assessment.matchedRules.lock == nullptr || !unit.moment.before(earliest));
}

bool isAtPeak(const Case& unit) {
  return unit.policy.peakReplicas > 0 && !unit.assessment.unit->unread.lacksObjects &&
         unit.moment.in(*unit.policy.peak.schedule);
}

/// Whether it would wake only because nothing that we have seen says otherwise.
bool isUpByDefault(const DesiredState& desired) {
  if (const auto* scheduled = desired.because<cause::Schedule>())
    return scheduled->spans->source.level == policy::Level::Default;
  const auto* exclusion = desired.exclusion();
  return desired.is<outcome::Excluded>() && exclusion != nullptr && !exclusion->source.isAnnotation();
}

/// A sleep may have to wait, and what is up may be at its peak.
Outcome withDelayOrPeak(const DesiredState& desired, const Case& unit) {
  if (unit.assessment.unit->unread.lacksSchedule && isUpByDefault(desired)) return outcome::ScheduleUnread{};
  if (const auto* up = std::get_if<Up>(&desired.outcome)) return Up{up->cause, isAtPeak(unit)};
  if (const auto* unchanged = std::get_if<outcome::Unchanged>(&desired.outcome)) {
    const bool peak =
        isAtPeak(unit) && policy::latestPeriod(unit.policy, unit.moment.now()).direction != policy::Direction::Down;
    return outcome::Unchanged{unchanged->inBothPeriods, peak};
  }
  const auto* why = desired.cause();
  if (why == nullptr) return desired.outcome;
  if (!unit.assessment.whatIsUnread().empty()) return Delayed{*why, Delayed::By::UnreadObjects};
  if (!std::holds_alternative<cause::Override>(*why) && isInGracePeriod(unit))
    return Delayed{*why, Delayed::By::GracePeriod};
  return desired.outcome;
}

}  // namespace

DesiredState desiredAt(const Assessment& assessment, Moment& moment) {
  auto desired = permitsAt(assessment, moment);
  Case unit{assessment, moment, &desired};
  desired.outcome = decideBy({Basis::Scope, Basis::Force, Basis::Present, Basis::WakeAhead, Basis::Schedule}, unit);
  desired.outcome = withDelayOrPeak(desired, unit);
  return desired;
}

bool sleepsBySchedule(const Assessment& assessment, Moment& moment) {
  Case unit{assessment, moment};
  if (rule::forceDowntime(unit)) return true;
  const auto scheduled = decideBy({Basis::Schedule}, unit);
  if (!std::holds_alternative<outcome::Unchanged>(scheduled)) return std::holds_alternative<Down>(scheduled);
  return policy::latestPeriod(unit.policy, moment.now()).direction == policy::Direction::Down;
}

}  // namespace downscaler::plan
