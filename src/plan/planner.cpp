#include "downscaler/plan/planner.hpp"

#include <algorithm>
#include <utility>

#include "activity_rules.hpp"
#include "advice.hpp"
#include "downscaler/plan/replicas.hpp"
#include "index.hpp"
#include "notes.hpp"
#include "order.hpp"
#include "periods.hpp"
#include "reasons.hpp"
#include "repeats.hpp"
#include "rules.hpp"
#include "steps.hpp"
#include "triggers.hpp"

namespace downscaler::plan {
namespace {

Decision restoreEverything(const Assessment& assessment, Instant now, const Memory& memory) {
  const auto desired = everythingUp(assessment);
  Decision decision{{.state = State::Up, .relevant = assessment.relevant}, reasonFor(desired, assessment)};
  decision.memory = memory;
  for (const auto& warning : assessment.warnings) {
    if (warning.code != Code::UnreadableState) continue;
    decision.state = State::Invalid;
    decision.warnings.push_back(warning);
  }
  Steps(assessment, desired, decision).take();
  warnOfStranded(desired, decision.warnings);
  addNotes(assessment, desired, now, decision);
  holdBackRepeats(assessment, desired, now, decision);
  return decision;
}

WakeTrigger wakeTriggerFor(const Assessment& assessment, const DesiredState& desired) {
  const auto [key, length] = wakeTriggerOf(*assessment.policy);
  if (length == Seconds(0) || desired.state() == State::Excluded || desired.state() == State::Invalid)
    return WakeTrigger::None;
  return key == policy::Key::WakeOnRequest ? WakeTrigger::Request : WakeTrigger::Click;
}

/// What a rule or a flag says is the schedule, and a pause of the whole cluster is no team's doing.
bool isOptedOut(const DesiredState& desired) {
  if (desired.is<outcome::Paused>()) return desired.activeOverride()->level < policy::Level::Rule;
  const auto* spans = desired.is<outcome::Excluded>() ? desired.exclusion() : nullptr;
  if (desired.is<outcome::Up>() && desired.isForced()) {
    spans = desired.hold()->spans;
    if (spans == nullptr) return true;
  }
  return spans != nullptr && spans->source.isAnnotation();
}

AwakeReason awakeReasonFor(const Assessment& assessment, const DesiredState& desired, schedule::Moment& moment) {
  const bool woken = desired.isInOvertime() || desired.isUpForActivity() ||
                     (desired.is<outcome::Up>() && desired.activeOverride() != nullptr);
  if ((!woken && !isOptedOut(desired)) || !assessment.relevant || !sleepsBySchedule(assessment, moment))
    return AwakeReason::None;
  return woken ? AwakeReason::WakeUp : AwakeReason::OptOut;
}

std::optional<policy::Override> activeOverrideOf(const DesiredState& desired) {
  if (desired.activeOverride() == nullptr) return std::nullopt;
  auto asked = *desired.activeOverride();
  asked.until = desired.hold()->until;
  return asked;
}

std::optional<ScheduledWake> scheduledWakeOf(const Assessment& assessment, const DesiredState& desired, Instant now) {
  if (!desired.is<outcome::Up>() || !isAsleep(*assessment.unit)) return std::nullopt;
  if (const auto* ahead = desired.because<cause::WakeAhead>()) return ScheduledWake{ahead->uptimeBegins, true};
  if (desired.because<cause::Schedule>() == nullptr) return std::nullopt;
  // The end of a `sleep` or a pause, or a change of its hours, is no morning. Then its note has a later time.
  schedule::Moment moment(now);
  const auto edge = latestScheduleEdge(assessment, now - schedule::oneDay, moment);
  if (!edge || noteOn(*assessment.unit).waking().value_or(endOfTime) > edge->at) return std::nullopt;
  return ScheduledWake{edge->at, assessment.lead.length > Seconds(0)};
}

Intent::Due dueIn(const Decision& decision) {
  if (decision.waitsUntil) return decision.wantsUp ? Intent::Due::Wake : Intent::Due::Sleep;
  if (decision.scales(Purpose::Sleep)) return Intent::Due::Sleep;
  return decision.scales(Purpose::Wake) || decision.scales(Purpose::Peak) ? Intent::Due::Wake : Intent::Due::Nothing;
}

/// Without any patch.
Decision decisionFor(const Assessment& assessment, const DesiredState& desired, schedule::Moment& moment) {
  Decision decision{
      {.state = desired.state(),
       .peak = desired.peak(),
       .paused = desired.is<outcome::Paused>(),
       .wantsUp = desired.action() == Action::Restore || desired.action() == Action::Raise,
       .relevant = assessment.relevant,
       .runsAtNight = desired.isUpForActivity() && runsAtNight(assessment),
       .inGracePeriod = desired.isDelayedBy(outcome::Delayed::By::GracePeriod) && !isAsleep(*assessment.unit),
       .awakeReason = awakeReasonFor(assessment, desired, moment),
       .downtimeReplicas =
           static_cast<std::int32_t>(std::min<std::int64_t>(assessment.policy->replicas.number, INT32_MAX)),
       .hourlyCost = static_cast<float>(assessment.policy->hourlyCost)},
      reasonFor(desired, assessment),
      activeOverrideOf(desired)};
  decision.scheduledWake = scheduledWakeOf(assessment, desired, moment.now());
  const auto& policy = *assessment.policy;
  decision.isScheduled =
      assessment.relevant && (policy.hasSchedule() || policy.holidays != nullptr || policy.peakReplicas > 0 ||
                              !assessment.overrides.empty() || !assessment.invalid.empty());
  decision.learnsWakeAhead = policy.learnsWakeAhead && (assessment.relevant || runsAtNight(assessment));
  decision.isSharedDependency = assessment.isSharedDependency;
  decision.trigger = wakeTriggerFor(assessment, desired);
  decision.hasOwnTrigger = decision.trigger != WakeTrigger::None &&
                           policy.entry(wakeTriggerOf(policy).first)->source.level < policy::Level::Namespace;
  decision.ignoresTriggers = decision.paused || (desired.isForced() && !desired.is<outcome::Up>());
  decision.warnings = assessment.warnings;
  return decision;
}

}  // namespace

Planner::Planner(policy::Config config, Goal goal)
    : resolver_(std::move(config)), goal_(goal), index_(std::make_unique<Index>()) {}
Planner::Planner(Planner&&) noexcept = default;
Planner& Planner::operator=(Planner&&) noexcept = default;
Planner::~Planner() = default;

void Planner::setInstance(std::string ns) {
  resolver_.setInstance(std::move(ns));
  index_->forgetAll();
}

void Planner::setCalendar(const std::string& name, schedule::Calendar calendar) {
  resolver_.setCalendar(name, std::move(calendar));
  index_->forgetAll();
}

void Planner::setRuleSet(policy::RuleSet ruleSet) {
  resolver_.setRuleSet(std::move(ruleSet));
  shared_ = SharedDependencies(resolver_.config());
  index_->forgetAll();
}

Index& Planner::indexOf(const workload::Inventory& inventory) const {
  index_->catchUp(inventory, resolver_, shared_);
  return *index_;
}

Affected Planner::takeAffected(const workload::Inventory& inventory) const { return indexOf(inventory).takeAffected(); }

std::uint64_t Planner::evaluations() const { return index_->evaluations; }

Decision Planner::decide(const workload::Unit& unit, Instant now, const Memory& memory, Instant caughtUpAt) const {
  if (isAnothers_ && isAnothers_(unit)) return {{.relevant = false}, "a daemon looks after it"};
  const auto assessment = indexOf(*unit.inventory).assess(unit, now);
  if (goal_ == Goal::RestoreEverything) return restoreEverything(assessment, now, memory);

  schedule::Moment moment(now);
  auto desired = desiredAt(assessment, moment);
  auto remembered = memory;
  finishPeriods(assessment, desired, remembered, now, caughtUpAt);
  auto decision = decisionFor(assessment, desired, moment);
  decision.memory = std::move(remembered);

  Steps(assessment, desired, decision).take();
  advise(assessment, desired, now, decision.warnings);
  adviseOnActivity(assessment, desired, now, decision.warnings);
  waitForNeighbours(assessment, desired, moment, decision);
  addNotes(assessment, desired, now, decision);
  saveActivityTimes(assessment, desired, now, decision);
  holdBackRepeats(assessment, desired, now, decision);
  decision.validUntil = std::min(decision.validUntil, moment.nextEdge());
  decision.due = dueIn(decision);
  return decision;
}

std::shared_ptr<const policy::Policy> Planner::policyOf(const workload::Unit& unit) const {
  return assess(unit, resolver_).policy;
}

std::optional<Notice> Planner::missedRunsOf(const workload::Unit& unit, Instant now) const {
  if (unit.workload == nullptr || !unit.workload->cron) return std::nullopt;
  return whyItsRunsAreMissed(assess(unit, resolver_), now);
}

std::optional<Seconds> Planner::learntWakeAhead(const workload::Unit& unit) const {
  const auto assessment = assess(unit, resolver_);
  return assessment.policy->learnsWakeAhead ? std::optional(assessment.lead.length) : std::nullopt;
}

std::vector<workload::ObjectKey> Planner::dependenciesOf(const workload::Unit& unit) const {
  std::vector<workload::ObjectKey> keys;
  if (const auto* node = indexOf(*unit.inventory).nodeOf(unit.key)) {
    for (const auto& edge : node->dependencies) keys.push_back(*edge.node->key);
  }
  return keys;
}

bool Planner::isVisited(const workload::Unit& unit, Instant now) const {
  return std::ranges::any_of(wakesTriggeredBy(assess(unit, resolver_), now), [now](const TriggeredWake& wake) {
    return wake.sort == ActivitySignal::Sort::Request && wake.at <= now;
  });
}

std::optional<ActivitySignal> Planner::lastUseAround(const workload::Unit& unit, Instant now) const {
  const auto& inventory = *unit.inventory;
  const NamespaceActivity activity(inventory, unit.key.ns, resolver_, now, true);
  const auto latest = std::ranges::find_if(activity.signals(), [now](const ActivitySignal& signal) {
    return signal.hasBegunBy(now) || signal.sort == ActivitySignal::Sort::Wake;
  });
  auto use = latest != activity.signals().end() ? std::optional(*latest) : std::nullopt;
  // A night job's runs do not keep a namespace from falling idle, but someone relies on them.
  inventory.forEachRecord(unit.key.ns, [&](const workload::Record& record) {
    if (!record.cron || record.cron->lastScheduleTime <= (use ? use->at : Instant())) return;
    if (runsAtNight(assess(inventory.unit(record.key), resolver_)))
      use = {record.cron->lastScheduleTime, ActivitySignal::Sort::NightJob, record.key};
  });
  return use;
}

void Planner::forEachSetting(const workload::Unit& unit, const std::function<void(const policy::Entry&)>& visit) const {
  const auto assessment = assess(unit, resolver_);
  auto entries = assessment.policy->entries;
  auto members = assessment.autoscalers;
  if (assessment.workload) members.push_back(*assessment.workload);
  for (const auto& member : members) {
    for (const policy::Entry& entry : member.exclusion) {
      const auto same = [&](const policy::Entry& other) { return other.describe() == entry.describe(); };
      if (std::ranges::none_of(entries, same)) entries.push_back(entry);
    }
  }
  for (const auto& entry : policy::defaultEntries()) {
    if (assessment.policy->entry(entry.key) == nullptr) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, {}, &policy::Entry::key);
  std::ranges::for_each(entries, visit);
}

}  // namespace downscaler::plan
