#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "downscaler/plan/replicas.hpp"
#include "downscaler/survey/checks.hpp"

namespace downscaler::survey {
namespace {

using workload::Record;

constexpr std::array warningsThatAreFindings{Code::EssentialWorkload, Code::PlatformWorkload, Code::MissingDependency,
                                             Code::DependencyCycle};

std::vector<const Record*> withSavedState(const workload::Unit& unit) {
  auto records = unit.records();
  std::erase_if(records, [](const Record* record) { return !record->hasOriginals(); });
  return records;
}

Finding findingOf(Severity severity, std::string_view check, const plan::Warning& warning) {
  return {severity, check, warning.object, warning.message, warning.fix};
}

class SleepChecker {
 public:
  SleepChecker(const Census& census, DaemonState daemon, Instant now, Diagnosis& diagnosis)
      : census_(census), evidence_(census.evidence()), daemon_(daemon), now_(now), diagnosis_(diagnosis) {
    for (const auto& [key, pod] : census.pods) {
      if (pod.ready) continue;
      auto& since = unreadySince_.try_emplace(census.workloadOf(pod), pod.created).first->second;
      since = std::min(since, pod.created);
    }
  }

  /// What follows from a daemon that does not work is one finding.
  void finish(const Daemon& daemon) {
    constexpr std::size_t mostUnattendedNamed = 3;
    if (unattended_.empty()) return;
    auto finding = unattended_.front();
    const bool isNotReady = daemon_ == DaemonState::Running && daemon.lacksReadyPods;
    if (unattended_.size() > 1 || isNotReady) {
      std::vector<std::string> names;
      for (const auto& one : std::span(unattended_).first(std::min(unattended_.size(), mostUnattendedNamed)))
        names.push_back(one.object.describe());
      finding.object = daemon.deployment.value_or(finding.object);
      const auto* words = "{} should be awake and are not, with no pause in force, such as {}";
      if (daemon_ == DaemonState::Stopped)
        words = "the daemon is scaled to zero, and {} with saved state will not wake, such as {}";
      if (isNotReady) words = "no pod of the daemon is ready, and it has not woken {} that should be awake, such as {}";
      finding.message =
          fmt::format(fmt::runtime(words), text::counted(unattended_.size(), "workload"), text::join(names, ", "));
      if (isNotReady)
        finding.fix = "look at the daemon's pod; if it is Pending, make room for it or give it a priorityClassName";
    }
    add(std::move(finding));
  }

  void check(const Subject& subject) {
    const auto decision = subject.planner->decide(subject.unit, now_);
    for (const auto& warning : decision.warnings) {
      if (std::ranges::count(warningsThatAreFindings, warning.code) > 0)
        add(findingOf(Severity::Warning, nameOf(warning.code), warning));
    }
    noteWhatIsUnseen(subject, decision, subject.hidden);
    if (const auto records = withSavedState(subject.unit); !records.empty()) {
      // A daemon outside the cluster has settings that we lack, so its status knows better.
      const bool isMeantToSleep = daemon_ == DaemonState::Absent && subject.told && !subject.told->wantsUp;
      checkStranded(*records.front(), decision, subject.hidden.empty() && !isMeantToSleep);
    }
    checkFight(subject.unit, subject.told ? subject.told->warnings : decision.warnings);
    // A view costs a search for the next change, and most workloads have nothing to explain.
    const auto phase =
        plan::observe(subject.unit, subject.told ? *subject.told : static_cast<const plan::Intent&>(decision)).phase;
    if (phase != plan::Phase::Waking && phase != plan::Phase::FallingAsleep) return;
    const auto view = plan::viewOf(subject.unit, verdictOn(subject, decision), evidence_);
    if (view.isStarting()) checkReady(subject, view);
    if (view.phase == plan::Phase::FallingAsleep && view.due == plan::Intent::Due::Nothing) checkGone(subject, view);
    for (const auto& warning : view.warnings) {
      if (warning.code == Code::WriteFailed || warning.code == Code::Admission)
        add(findingOf(Severity::Error, nameOf(warning.code), warning));
    }
  }

 private:
  void add(Finding finding) { diagnosis_.findings.push_back(std::move(finding)); }

  [[nodiscard]] plan::Verdict verdictOn(const Subject& subject, const plan::Decision& decision) const {
    if (subject.told) return *subject.told;
    if (!subject.hidden.empty()) return plan::verdictByNotes(subject.unit, subject.hidden, now_);
    return plan::verdictOf(subject.unit, decision, *subject.planner, now_);
  }

  void noteWhatIsUnseen(const Subject& subject, const plan::Decision& decision, std::string_view hidden) {
    auto& notChecked = diagnosis_.notChecked;
    if (!hidden.empty() && daemon_ != DaemonState::Unknown)
      notChecked.insert(
          fmt::format("when a workload really sleeps and wakes, if that depends on {}: you may not read that", hidden));
    if (decision.relevant && subject.unit.inventory->observations().seesOnlySomeNamespaces &&
        !subject.planner->sharedDependencies().namespaces().empty())
      notChecked.insert("missing-dependency in other namespaces: it needs every namespace");
  }

  void checkStranded(const Record& record, const plan::Decision& decision, bool isCertain) {
    for (const auto& warning : decision.warnings) {
      const bool unreadable = warning.code == Code::UnreadableState;
      if (unreadable || (warning.code == Code::Stranded && daemon_ != DaemonState::Unknown))
        return add(findingOf(Severity::Error, "stranded", warning));
    }
    if (daemon_ == DaemonState::Stopped) {
      return unattended_.push_back({Severity::Error, "stranded", record.key,
                                    "it has saved state, and the daemon is scaled to zero",
                                    "start the daemon, or run `downscaler restore`"});
    }
    if (daemon_ == DaemonState::Unknown) {
      diagnosis_.notChecked.insert("stranded: the daemon's settings could not be read");
      return;
    }
    if (!isCertain) return;
    const auto overdue = std::ranges::find_if(decision.patches, [](const plan::Patch& patch) {
      return patch.purpose == plan::Purpose::Wake && !patch.changes.empty();
    });
    if (overdue != decision.patches.end()) {
      unattended_.push_back(
          {Severity::Error, "stranded", overdue->object->key,
           fmt::format("it should be awake ({}), but {} is still to do", decision.reason, overdue->describe()),
           daemon_ == DaemonState::Absent ? "no daemon was found; install one, or run `downscaler restore`"
                                          : "unless a wake-up is under way, look at the daemon's log and rights"});
    } else if (daemon_ == DaemonState::Absent) {
      diagnosis_.notChecked.insert(
          "stranded: no daemon was found, so what sleeps now wakes only if one runs elsewhere");
    }
  }

  void checkFight(const workload::Unit& unit, const std::vector<plan::Warning>& warnings) {
    const auto fight = std::ranges::find(warnings, Code::Fight, &plan::Warning::code);
    if (fight != warnings.end()) return add(findingOf(Severity::Error, "fight", *fight));
    for (const auto* record : withSavedState(unit)) {
      const auto applied = record->saved.applied().value_or(workload::Applied{});
      for (const auto& [manager, count] : applied.reverts) {
        if (count < 2) continue;
        return add({Severity::Warning, "fight", record->key,
                    fmt::format("the manager {} has undone the daemon's change {} times in this downtime",
                                text::quote(manager), count),
                    plan::fixForFight(*record, manager)});
      }
    }
  }

  /// Going by our Events or, once those have expired, by the schedule.
  [[nodiscard]] std::optional<Instant> wokeAt(const Subject& subject) const {
    const auto& unit = subject.unit;
    for (const auto* record : unit.records()) {
      if (const auto* event = census_.latestEvent(record->key, "ScaleUp", now_ - schedule::oneDay)) return event->last;
    }
    const auto day = subject.planner->timeline(unit, std::max(now_ - schedule::oneDay, unit.workload->created), now_);
    const auto night = std::ranges::find(day.rbegin(), day.rend(), true, &plan::TimelineEntry::asleep);
    return night != day.rend() ? std::optional(night->end) : std::nullopt;
  }

  void checkGone(const Subject& subject, const plan::WorkloadView& view) {
    const auto lately = subject.planner->timeline(subject.unit, now_ - subject.readyTimeout, now_);
    const bool overdue = std::ranges::all_of(lately, &plan::TimelineEntry::asleep);
    if (overdue || view.obstacle->isError())
      add(findingOf(Severity::Warning, nameOf(Code::StillRunning),
                    {plan::stillRunning(subject.unit, evidence_), view.key}));
  }

  void checkReady(const Subject& subject, const plan::WorkloadView& view) {
    const auto& unit = subject.unit;
    // Pods that have only just started are a deployment or a scale-up, not the morning's.
    const auto unready = unreadySince_.find(unit.key);
    if (unready != unreadySince_.end() && unready->second + subject.readyTimeout > now_) return;
    const auto woke = wokeAt(subject);
    const bool overdue = woke && *woke + subject.readyTimeout <= now_;
    if (!overdue && std::ranges::count(view.warnings, Code::NotReady, &plan::Warning::code) == 0) return;
    const bool isExplained =
        evidence_.podTroubles.contains(unit.key) || !view.hasUnreadyPods || view.obstacle->isError();
    add({Severity::Error, "not-ready", unit.key,
         fmt::format("it woke{}, and only {} of {} replicas are ready{}", woke ? " at " + formatTimestamp(*woke) : "",
                     *view.readyReplicas, plan::boundedCount(unit), isExplained ? ": " + view.obstacle->message : ""),
         (view.obstacle->fix.empty() ? "look at its pods" : view.obstacle->fix) +
             "; if it needs another workload first, set downscaler/wake-after"});
  }

  const Census& census_;
  plan::Evidence evidence_;
  DaemonState daemon_;
  Instant now_;
  Diagnosis& diagnosis_;
  std::map<ObjectKey, Instant> unreadySince_;
  std::vector<Finding> unattended_;
};

}  // namespace

void checkSleepers(const std::vector<Subject>& subjects, const Census& census, const Daemon& daemon, Instant now,
                   Diagnosis& diagnosis) {
  SleepChecker checker(census, daemon.state, now, diagnosis);
  for (const auto& subject : subjects) checker.check(subject);
  checker.finish(daemon);
}

}  // namespace downscaler::survey
