// What the units' statuses and histories are told.

#include "downscaler/plan/replicas.hpp"
#include "reconciler.hpp"

namespace downscaler::controller {
namespace {

using Happening = HistoryEntry::Event;
using StatusChange = StatusKeeper::Change;

constexpr net::Millis longestGathering{3};
constexpr unsigned mostWaitsForACopy = 3;
/// A watch ends within that time, and so does a view that a stale list has left.
constexpr Seconds longestStaleness = std::chrono::minutes(3);
constexpr std::string_view timeIsApproximate = " (the daemon restarted, so the time is approximate)";

std::uint32_t printOfSizes(std::span<const plan::SizeCopy> copies) {
  std::uint32_t sum = 0;
  for (const auto& copy : copies) {
    text::Fingerprint print;
    print.add(copy.uid);
    for (const auto& tag : copy.saved.annotations()) print.add(tag.value.view());
    sum += static_cast<std::uint32_t>(print.value() >> 32U);
  }
  return sum;
}

const plan::Warning* refusedWriteIn(const std::vector<plan::Warning>& warnings) {
  const auto found = std::ranges::find_if(warnings, [](const plan::Warning& warning) {
    return warning.code == Code::WriteFailed || warning.code == Code::Admission;
  });
  return found != warnings.end() ? &*found : nullptr;
}

Marks marksOf(const plan::Intent& intent, const std::vector<plan::Warning>& warnings, bool asleep) {
  return {.asleep = asleep,
          .paused = intent.paused,
          .refused = intent.refused || refusedWriteIn(warnings) != nullptr,
          .keptUp = intent.awakeReason != plan::AwakeReason::None || intent.inGracePeriod};
}

/// An autoscaler stands for its target only if that does not exist.
const workload::ObjectKey& nameInHistory(const workload::Unit& unit) {
  return unit.unread.lacksObjects ? unit.key : unit.subject().key;
}

HistoryEntry entryAbout(const workload::ObjectKey& unit, Happening event, std::string reason, Instant at) {
  reason = text::replaceAll(SharedDecision::unnamed(plan::Verdict{{}, std::move(reason)}, unit).reason, "${workload}",
                            "the workload");
  return {.at = at,
          .event = event,
          .reason = Symbol(text::printable(text::prefix(reason, 500))),
          .workloads = {Symbol(shortNameOf(unit))}};
}

/// With the decision's reason, or who asked and why.
HistoryEntry entryFor(const workload::ObjectKey& unit, Happening event, const plan::Decision& decision, Instant at) {
  const auto& asked = decision.activeOverride;
  if (!asked) return entryAbout(unit, event, decision.reason, at);
  auto reason =
      asked->id.empty() || asked->isPersonal() ? fmt::format("a {}", nameOf(asked->action)) : "the wake " + asked->id;
  if (!asked->reason.empty()) reason += ": " + asked->reason;
  auto entry = entryAbout(unit, event, std::move(reason), at);
  entry.by = Symbol(text::printable(asked->by));
  return entry;
}

/// What has become of the intent. Sleeping and waking are told only once they are seen.
History entriesBetween(Marks before, Marks after, const workload::ObjectKey& unit, const plan::Decision& decision,
                       Instant now) {
  History entries;
  if (before.paused && !after.paused)
    entries.push_back(entryAbout(unit, Happening::Resumed, "the pause has ended", now));
  if (!before.paused && after.paused) entries.push_back(entryFor(unit, Happening::Paused, decision, now));
  if (!before.keptUp && after.keptUp && !before.asleep && !after.asleep && !before.paused)
    entries.push_back(entryFor(unit, Happening::KeptUp, decision, now));
  if (!before.refused && after.refused) {
    const auto* write = refusedWriteIn(decision.warnings);
    const auto why = decision.obstacle ? decision.obstacle->text() : decision.reason;
    entries.push_back(entryAbout(unit, Happening::Refused, write != nullptr ? write->text() : why, now));
  }
  return entries;
}

/// How soon the status must show a change of that annotation.
StatusChange urgencyOf(const Tag& setting) {
  const auto key = policy::keyOf(setting.key.view());
  // These change all day, and nobody waits for an answer to them.
  if (key == policy::Key::LastActive || key == policy::Key::LastRequest) return StatusChange::Times;
  return key && policy::isOverride(*key) ? StatusChange::Override : StatusChange::Decision;
}

bool differIn(StatusChange urgency, const workload::Record* before, const workload::Record* after) {
  const auto settingsOf = [urgency](const workload::Record* record) {
    return (record != nullptr ? std::span(record->settings) : std::span<const Tag>()) |
           std::views::filter([urgency](const Tag& tag) { return urgencyOf(tag) == urgency; });
  };
  return !std::ranges::equal(settingsOf(before), settingsOf(after));
}

/// The status would then promise more time than is left.
bool setsATimeBack(const workload::Record& before, const workload::Record& after) {
  return std::ranges::any_of(before.settings, [&after](const Tag& tag) {
    return urgencyOf(tag) == StatusChange::Times && lookup(after.settings, tag.key.view()) < tag.value.view();
  });
}

}  // namespace

void Reconciler::tellStatusOfChange(const workload::Record* before, const workload::Record* after) {
  const auto& record = after != nullptr ? *after : *before;
  if (!statuses_ || record.is(workload::Role::Pod)) return;
  const auto ns = record.is(workload::Role::Control) ? Symbol() : record.key.ns;
  if (differIn(StatusChange::Override, before, after)) {
    statuses_->changed(ns, synced_ ? StatusChange::Override : StatusChange::Decision, true);
  } else if (before == nullptr || after == nullptr || before->labels != after->labels ||
             differIn(StatusChange::Decision, before, after) || setsATimeBack(*before, *after)) {
    statuses_->changed(ns, StatusChange::Decision, false);
  } else if (before->settings != after->settings) {
    statuses_->changed(ns, StatusChange::Times, false);
  }
}

void Reconciler::tellStatusOfDecision(Tracked& tracked, const workload::Unit& unit, const plan::Decision& decision) {
  if (!statuses_) return;
  auto& [key, tracker] = tracked;
  auto marks = marksOf(decision, decision.warnings, plan::isAsleep(unit));
  const auto gist = gistOf(decision, marks.asleep);
  statuses_->changed(key.ns, gist != tracker.gist ? StatusChange::Decision : StatusChange::Times,
                     decision.isScheduled || marks.asleep);
  tracker.gist = gist;

  const auto before = tracker.marks;
  const auto now = loop_.instant();
  noteTurn(tracked, unit, decision);
  marks.asleep = tracker.marks.asleep;
  tracker.marks = marks;
  // A write whose reply was lost, or came during a list, shows only once the object is read again.
  const bool isOpen = !unit.unread.what.empty() || decision.memory.attempt;
  if (decision.patches.empty() && !isOpen && !tracker.writing) tracker.mayHaveScaled = plan::Intent::Due::Nothing;
  if (!statuses_->knows(key.ns) || !hooks_.mayWrite()) return;
  for (auto& entry : entriesBetween(before, marks, nameInHistory(unit), decision, now))
    statuses_->note(key.ns, std::move(entry));
}

void Reconciler::tellStatusOfWrite(Tracker& tracker, const Write& write, bool isConfirmed) {
  const bool lowers = write.purpose == plan::Purpose::Sleep;
  if (!write.scales || tracker.marks.asleep == lowers) return;
  // With no reply, we go by what we see next. After a list, that may only be our view catching up.
  if (!isConfirmed && loop_.now() <= mayHaveGoneBackAt_ + longestStaleness) return;
  tracker.mayHaveScaled = lowers ? plan::Intent::Due::Sleep : plan::Intent::Due::Wake;
  tracker.hadNoReply = !isConfirmed;
}

void Reconciler::noteTurn(Tracked& tracked, const workload::Unit& unit, const plan::Decision& decision) {
  auto& tracker = tracked.second;
  const bool asleep = plan::isAsleep(unit);
  // With a part of it missing, it may only seem to be awake.
  const bool mayLackAPart = unit.unread.lacksObjects || (!unit.unread.what.empty() && unit.autoscalers.empty());
  if (asleep == tracker.marks.asleep || (!asleep && mayLackAPart)) return;
  if (tracker.writing) return;  // The reply will show whose doing it is.
  tracker.marks.asleep = asleep;
  // What only our view has caught up with, or another daemon has done, is not ours to tell.
  using Due = plan::Intent::Due;
  if (std::exchange(tracker.mayHaveScaled, Due::Nothing) != (asleep ? Due::Sleep : Due::Wake)) return;
  // Several autoscalers of a target that does not exist have no one name.
  if (unit.workload == nullptr && unit.autoscalers.size() > 1) return;
  auto entry = entryFor(nameInHistory(unit), asleep ? Happening::Slept : Happening::Woke, decision, loop_.instant());
  entry.isDoubtful = tracker.hadNoReply;
  entry.previousTurn = std::exchange(tracker.turnedAt, entry.at);
  statuses_->note(unit.key.ns, std::move(entry));
  setStarting(tracked, !asleep && unit.workload != nullptr && unit.workload->kind->reportsReady);
}

void Reconciler::setStarting(Tracked& tracked, bool isStarting) {
  if (tracked.second.isStarting == isStarting) return;
  tracked.second.isStarting = isStarting;
  auto& count = starting_[tracked.first.ns];
  isStarting ? ++count : --count;
  if (count > 0) return;
  starting_.erase(tracked.first.ns);
  statuses_->changed(tracked.first.ns, StatusChange::Decision, false);
}

void Reconciler::tellStatusOfPods(Tracked& tracked, const plan::Observation& seen) {
  if (!tracked.second.isStarting || tracked.second.writing || seen.phase == plan::Phase::Waking) return;
  if (seen.phase == plan::Phase::Paused && seen.lacksReadyPods()) return;
  if (!seen.asleep && seen.readyReplicas > 0 && !seen.lacksReadyPods())
    statuses_->note(tracked.first.ns,
                    entryAbout(tracked.first, Happening::Ready, "all pods are ready", loop_.instant()), true);
  setStarting(tracked, false);
}

void Reconciler::tellStatusOfDelay(const workload::ObjectKey& unit, std::string cause) {
  if (statuses_ && hooks_.mayWrite())
    statuses_->note(unit.ns, entryAbout(unit, Happening::Late, std::move(cause), loop_.instant()));
}

bool Reconciler::awaitsCopy(Tracked& tracked, const plan::Decision& decision, Lane lane) {
  const auto& patch = decision.patches.front();
  if (!statuses_ || patch.changes.empty() || decision.memory.altered) return false;
  // The copy may have a later size than an undo has left.
  const bool needsEarlierCopy = patch.object->revivedState && !statuses_->knows(tracked.first.ns);
  if (patch.purpose != plan::Purpose::Sleep && !needsEarlierCopy) return false;
  const auto print = printOfSizes(plan::sizeCopiesOf(mirror_.unit(tracked.first), decision));
  // An update that has ended may have missed it, but one that keeps missing it must not hold it for good.
  auto& waits = tracked.second.waitsForCopy;
  if (waits == mostWaitsForACopy ||
      !statuses_->holdsBack(tracked.first.ns, !needsEarlierCopy && print == tracked.second.copiedSizes))
    return false;
  if (!tracked.second.awaitsCopy) ++waits;
  lane.isFirstTurn = false;
  tracked.second.awaitsCopy = lane;
  return true;
}

void Reconciler::releaseCopied(const Symbol& ns) {
  for (auto unit = units_.lower_bound({.ns = ns}); unit != units_.end() && unit->first.ns == ns; ++unit) {
    const auto lane = std::exchange(unit->second.awaitsCopy, std::nullopt);
    if (lane && !unit->second.writing) queue_.put(&*unit, std::min(*lane, queue_.priorityOf(&*unit).value_or(*lane)));
  }
  requestPass();
}

bool Reconciler::inheritSizes(Tracked& tracked, const workload::Unit& unit, Inheritance& inherited) {
  const bool isOurs = planner_.resolver().config().filters.scopeOf(unit.key.ns.view()) != policy::Scope::Outside;
  bool wasRaised = false;
  for (const auto* record : unit.records()) {
    const auto [first, last] = inherited.sizes.equal_range(std::string_view(record->uid.data()));
    // A view that lags may not show yet that the object was lowered, so its copy is carried on.
    bool isSettled =
        (unit.unread.what.empty() && !inherited.mayBeAhead(record->uid.data())) || record->saved.hasOriginals();
    for (auto copy = first; copy != last && isOurs; ++copy) {
      const auto applied = copy->second.saved.applied();
      for (std::size_t slot = 0; applied && slot < record->kind->slots(); ++slot)
        wasRaised = wasRaised || applied->values.at(slot) != record->fieldAt(slot).value;
      if (plan::recoverSize(tracked.second.openHistory().memory, unit, copy->second)) {
        log::info(
            fmt::format("the saved size of {} has vanished, so the copy in the status is used", unit.key.describe()));
        markChanged(tracked);
        isSettled = true;
      }
      tracked.second.closeHistoryIfEmpty();
    }
    if (isSettled) inherited.sizes.erase(first, last);
  }
  return wasRaised;
}

void Reconciler::inheritHistory(const Tracker& tracker, const workload::Unit& unit, const plan::Decision& decision,
                                const std::optional<PublishedStatus>& status, bool wasRaised) {
  const auto& key = nameInHistory(unit);
  const auto* earlier = status ? status->find(unit.key) : nullptr;
  const bool asleep = plan::isAsleep(unit);
  auto before = earlier != nullptr ? marksOf(earlier->verdict, earlier->verdict.warnings, earlier->asleep) : Marks();
  // The earlier leader ended between a write and its entry.
  const auto noteLate = [&](Happening event, const std::string& reason, Instant at) {
    auto entry = entryAbout(key, event, reason + std::string(timeIsApproximate), at);
    entry.isDoubtful = true;
    statuses_->note(key.ns, std::move(entry));
  };
  using Due = plan::Intent::Due;
  if (earlier != nullptr && earlier->asleep != asleep && !tracker.hasTurned() && !tracker.writing) {
    if (asleep && earlier->verdict.due == Due::Sleep)
      noteLate(Happening::Slept, earlier->verdict.reason, status->updated);
    if (!asleep && wasRaised && decision.wantsUp && decision.due == Due::Nothing && unit.unread.what.empty())
      noteLate(Happening::Woke, decision.reason, std::max(leadsSince_, status->updated));
  }
  before.asleep = before.asleep || asleep || tracker.hasTurned();
  for (auto& entry :
       entriesBetween(before, marksOf(decision, decision.warnings, asleep), key, decision, loop_.instant()))
    statuses_->note(key.ns, std::move(entry));
}

bool Reconciler::gather(StatusUpdate::Progress& progress) {
  const auto deadline = loop_.now() + longestGathering;
  auto tracked = progress.upTo ? units_.upper_bound(*progress.upTo) : units_.lower_bound({.ns = progress.ns});
  for (; tracked != units_.end() && tracked->first.ns == progress.ns; ++tracked) {
    if (loop_.now() > deadline) return true;
    auto& [key, tracker] = *tracked;
    progress.upTo = key;
    const auto unit = mirror_.unit(key);
    if (unit.empty()) continue;
    const bool isPending = mirror_.isPending(key);
    progress.missesUnits = progress.missesUnits || isPending || !unit.unread.what.empty();
    if (isPending) continue;
    const bool wasRaised = !unit.unread.lacksObjects && inheritSizes(*tracked, unit, progress.inherited);

    const auto now = loop_.instant();
    const auto decision = decisionToTell(tracker, unit, now);
    ++progress.unitsDecided;
    noteTurn(*tracked, unit, decision);
    if (progress.inherited.isFirst && !unit.unread.lacksObjects)
      inheritHistory(tracker, unit, decision, progress.inherited.status, wasRaised);
    const auto print = printOfSizes(progress.draft->add(unit, decision, now));
    progress.hasNewSizes = progress.hasNewSizes || print != tracker.copiedSizes;
    tracker.copiedSizes = print;
  }
  return false;
}

void Reconciler::beganToLead() {
  leadsSince_ = loop_.instant();
  for (auto& entry : units_) {
    entry.second.turnedAt = {};
    entry.second.copiedSizes = 0;
  }
  if (statuses_) statuses_->beganToLead();
  reconsiderAll();
}

}  // namespace downscaler::controller
