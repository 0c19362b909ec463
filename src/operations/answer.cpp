#include "downscaler/operations/answer.hpp"

#include "downscaler/operations/load.hpp"
#include "downscaler/operations/statuses.hpp"

namespace downscaler::operations {
namespace {

using controller::PublishedStatus;
using plan::State;
using plan::WorkloadView;
using policy::Action;
using workload::ObjectKey;
using Confirmation = Annotated::Confirmation;

/// For a first status to appear, and for the daemon to try the scaling that it has answered with.
constexpr Seconds shortWait{2};

bool isControl(const ObjectKey& object) { return object.type == "ConfigMap"; }

/// Whether the status has each of those overrides as it was written, and none that was ended.
bool hasSeen(const PublishedStatus& status, const ObjectKey& object, const Tags& changes, Instant now) {
  const auto written = policy::readOverrides(changes);
  const auto isOnObject = [&](const ObjectKey& key) { return key.type == object.type && key.name == object.name; };
  return std::ranges::all_of(changes, [&](const Tag& change) {
    const auto isIt = [&](const policy::Override& one) {
      return one.until > now && one.annotation() == change.key.view();
    };
    const auto expected = std::ranges::find_if(written, isIt);
    const auto seen = std::ranges::find_if(status.overrides, [&](const plan::PlacedOverride& placed) {
      return isIt(placed) && std::ranges::any_of(placed.objects, isOnObject);
    });
    if (expected == written.end() || seen == status.overrides.end())
      return expected == written.end() && seen == status.overrides.end();
    return expected->from == seen->from && expected->until == seen->until;
  });
}

WorkloadView asTold(const controller::SharedDecision& decision, const ObjectKey& unit) {
  return {controller::SharedDecision::named(decision.verdict, unit), {.asleep = decision.asleep}, unit};
}

bool isDue(const WorkloadView& unit) {
  return unit.due != plan::Intent::Due::Nothing && !unit.obstacle &&
         std::ranges::count(unit.warnings, Code::WriteFailed, &plan::Warning::code) == 0;
}

class Awaiting {
 public:
  Awaiting(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request, std::vector<Annotated>& objects,
           DaemonAnswer& answer)
      : steps_(steps), lookup_(lookup), request_(request), objects_(objects), answer_(answer) {}

  void addSteps(Seconds timeout) {
    const auto& settings = lookup_.settings();
    const bool isUnattended = settings.state == survey::DaemonState::Stopped || settings.dryRun;
    began_ = loop_.now();
    statuses_.follow();
    const auto lacksStatus = [this](const Annotated& object) {
      return !isControl(object.key) && statusesOf(object).empty();
    };
    if (!isUnattended)
      waitUntil(std::min(timeout, shortWait), [this](const Annotated& object) { return !mayGetAStatus(object); });
    steps_.then([=, this] {
      const bool anyLacksStatus = std::ranges::any_of(objects_, lacksStatus);
      if (anyLacksStatus || (isNamed() && !lookup_.isLoaded())) loadForOverride(steps_, lookup_, request_);
      steps_.then([this] {
        for (const auto& choice : lookup_.choices()) {
          for (const auto* record : choice.unit.records()) unitsByObject_.emplace(record->key, choice.unit.key);
        }
      });
    });
    if (!isUnattended) {
      waitUntil(timeout, std::bind_front(&Awaiting::isAnswered, this));
      steps_.then([this] { began_ = loop_.now(); });
      waitUntil(std::min(timeout, shortWait), [this](const Annotated& object) {
        return answering(object).empty() || std::ranges::none_of(unitsOf(object), isDue);
      });
    }
    steps_.then([this, isUnattended] {
      for (auto& object : objects_) {
        if (!object.error.empty()) continue;
        conclude(object);
        if (isUnattended && request_.until && request_.action != Action::Pause) object.inVain = true;
      }
    });
  }

 private:
  void waitUntil(Seconds timeout, std::function<bool(const Annotated&)> holds) {
    steps_.waitUntil([this, timeout, holds = std::move(holds), seen = std::optional<std::uint64_t>()]() mutable {
      if (loop_.now() >= began_ + timeout) return true;
      const auto changes = lookup_.changes();
      if (std::exchange(seen, changes) == changes) return false;
      return std::ranges::all_of(objects_,
                                 [&](const Annotated& object) { return !object.error.empty() || holds(object); });
    });
  }

  [[nodiscard]] bool isNamed() const { return lookup_.selection().selector || lookup_.selection().namesWorkloads(); }

  [[nodiscard]] static Symbol placeOf(const Annotated& object) {
    return isControl(object.key) ? Symbol() : object.key.ns;
  }

  [[nodiscard]] std::vector<const PublishedStatus*> statusesOf(const Annotated& object) const {
    auto all = statuses_.in(placeOf(object));
    if (isControl(object.key))
      std::erase_if(all, [&](const PublishedStatus* status) { return object.key.ns != status->daemonsNamespace(); });
    return all;
  }

  /// An override calls for one, where there is none yet.
  [[nodiscard]] bool mayGetAStatus(const Annotated& object) const {
    return request_.until && statuses_.mayRead(placeOf(object)) && statusesOf(object).empty();
  }

  [[nodiscard]] std::vector<const PublishedStatus*> answering(const Annotated& object) const {
    auto all = statusesOf(object);
    std::erase_if(all, [&](const PublishedStatus* status) {
      const auto isSeen = [&](const auto& written) {
        return hasSeen(*status, written.first, written.second, loop_.instant());
      };
      return !hasSeen(*status, object.key, object.changes, loop_.instant()) ||
             !std::ranges::all_of(object.withdrawnCopies, isSeen);
    });
    return all;
  }

  [[nodiscard]] std::vector<Choice> choicesOf(const Annotated& object) const {
    if (object.key.type == "Namespace") return lookup_.choices(object.key.ns);
    const auto unit = unitsByObject_.find(object.key);
    return unit != unitsByObject_.end() ? lookup_.choicesOf({&unit->second, 1}) : std::vector<Choice>();
  }

  /// The daemon does not read such an object, so it has nothing to say of it.
  [[nodiscard]] bool isOfAKindLeftOut(const Annotated& object) const {
    const auto choices = isNamed() ? choicesOf(object) : std::vector<Choice>();
    return !choices.empty() && choices.front().settings->known != Settings::Known::Nothing &&
           !choices.front().computed(loop_.instant()).verdict.relevant;
  }

  /// Those that the object's overrides reach: as the daemon tells of them, or else as far as we can tell.
  [[nodiscard]] std::vector<WorkloadView> unitsOf(const Annotated& object) const {
    std::map<ObjectKey, WorkloadView> units;
    const auto statuses = answering(object);
    const auto paired = unitsByObject_.find(object.key);
    const auto& key = paired != unitsByObject_.end() ? paired->second : object.key;
    for (const auto* status : statuses) {
      const auto [first, last] = object.key.type == "Namespace" ? std::pair(status->units.begin(), status->units.end())
                                                                : status->units.equal_range(key);
      for (auto unit = first; unit != last; ++unit) {
        const auto view = asTold(status->decisions.at(unit->second), unit->first);
        if (auto& known = units.try_emplace(unit->first, view).first->second; known.state == State::Excluded)
          known = view;
      }
    }
    for (const auto& choice : statuses.empty() ? choicesOf(object) : std::vector<Choice>()) {
      auto view = plan::viewOf(choice.unit, choice.computed(loop_.instant()).verdict);
      if (isNamed() || isWorthShowing(choice, view)) units.emplace(choice.unit.key, std::move(view));
    }
    std::vector<WorkloadView> all;
    all.reserve(units.size());
    for (auto& entry : units) all.push_back(std::move(entry.second));
    return all;
  }

  [[nodiscard]] bool hasSlept(const Annotated& object) const {
    return std::ranges::any_of(unitsOf(object), &WorkloadView::asleep);
  }

  /// It is asked for each object, and so worked out once for each change.
  bool anyHasSlept() {
    const auto changes = lookup_.changes();
    if (std::exchange(sleepersSoughtAt_, changes) != changes)
      anyHasSlept_ = std::ranges::any_of(objects_, std::bind_front(&Awaiting::hasSlept, this));
    return anyHasSlept_;
  }

  /// With no status, only the workloads show that a daemon has acted.
  [[nodiscard]] std::vector<WorkloadView> unchangedOf(const Annotated& object) {
    if (!request_.until || request_.from || request_.action == Action::Pause) return {};
    auto units = unitsOf(object);
    const bool isKnown = std::ranges::all_of(choicesOf(object), [](const Choice& one) { return one.hidden().empty(); });
    if (isKnown) {
      std::erase_if(units, std::not_fn(isDue));
    } else if (request_.isWake()) {
      // The mark of a wait for a dependency is the daemon's doing too.
      std::erase_if(units, [this](const WorkloadView& unit) {
        const auto* record = lookup_.find(unit.key);
        return !unit.asleep || (record != nullptr && record->saved.get(workload::state::waitingSince));
      });
    } else {
      // We cannot tell which are excluded, so one that goes down has to do.
      if (isNamed() ? hasSlept(object) : anyHasSlept()) return {};
      std::erase_if(units, [](const WorkloadView& unit) { return unit.runningReplicas.value_or(0) == 0; });
    }
    return units;
  }

  bool isAnswered(const Annotated& object) {
    if (!statusesOf(object).empty()) return !answering(object).empty() || isOfAKindLeftOut(object);
    if (unchangedOf(object).empty()) return true;
    lookup_.follow();
    return false;
  }

  void addHoldout(const WorkloadView& unit, std::string why, bool failsRequest) {
    answer_.holdouts.push_back(
        {{.message = std::move(why), .severity = failsRequest ? Severity::Error : Severity::Warning}, unit.key});
  }

  /// Returns whether it follows.
  bool weigh(const WorkloadView& unit, const Annotated& object) {
    const auto failed = std::ranges::find(unit.warnings, Code::WriteFailed, &plan::Warning::code);
    if (!follows(request_.action, unit)) {
      const bool isLeftAlone = unit.state == State::Excluded && !unit.asleep;
      const bool givesWay = request_.isSleep() && unit.overriddenBy == Action::Wake;
      if (!isLeftAlone || isNamed()) addHoldout(unit, whyItDoesNotFollow(unit), unit.refused || givesWay);
      return false;
    }
    if (failed != unit.warnings.end()) {
      addHoldout(unit, failed->text(), true);
      return false;
    }
    for (const auto& choice : isNamed() && request_.isWake() ? choicesOf(object) : std::vector<Choice>()) {
      if (const auto seen = plan::viewOf(choice.unit, static_cast<const plan::Verdict&>(unit));
          seen.isStopped() && seen.obstacle) {
        addHoldout(unit, seen.obstacle->message, false);
        return false;
      }
    }
    if (unit.obstacle && !unit.obstacle->fix.empty() && !unit.obstacle->isError() && unit.state == State::Hold)
      answer_.remarks.push_back({*unit.obstacle, unit.key});
    else if (request_.isWake() && unit.asleep && unit.state == State::Hold)
      answer_.remarks.push_back({{.message = "it has not started yet: " + unit.reason}, unit.key});
    std::ranges::copy_if(unit.warnings, std::back_inserter(answer_.remarks),
                         [](const plan::Warning& warning) { return warning.code == Code::DependencyAsleep; });
    return true;
  }

  /// After a cancel or a `resume`: what holds it all the same, and for longest.
  void noteWhatStillHolds(Annotated& object, const std::vector<WorkloadView>& units) const {
    for (const auto& unit : units) {
      const bool isKeptUp = unit.awakeReason == plan::AwakeReason::WakeUp || unit.overriddenBy == Action::Wake;
      const bool isHeld = request_.action == Action::Pause   ? unit.paused
                          : request_.action == Action::Sleep ? unit.overriddenBy.has_value()
                                                             : isKeptUp;
      const auto until = unit.nextChange.value_or(endOfTime);
      if (isHeld && (!object.stillHeld || until > object.stillHeld->until))
        object.stillHeld = {until, unit.reason, unit.overriddenBy.value_or(Action::Wake)};
    }
  }

  void conclude(Annotated& object) {
    const auto statuses = answering(object);
    if (!statuses.empty() || isOfAKindLeftOut(object)) {
      object.confirmation = Confirmation::Given;
    } else if (!statusesOf(object).empty()) {
      object.confirmation = Confirmation::Missing;
      return;
    } else if (const auto unchanged = unchangedOf(object); !unchanged.empty()) {
      object.confirmation = Confirmation::Unchanged;
      for (const auto& unit : unchanged)
        answer_.remarks.push_back({{.message = unit.asleep ? "it is still asleep" : "it still runs"}, unit.key});
      return;
    }
    for (const auto* status : statuses) {
      for (const auto& placed : status->overrides) {
        const bool isOwn = placed.annotation() == object.changes.front().key.view() && placed.until == request_.until;
        if (isOwn && placed.limitedTo) object.limitedTo = placed.limitedTo;
      }
    }
    if (statuses.empty() &&
        std::ranges::any_of(choicesOf(object), [](const Choice& one) { return !one.hidden().empty(); }))
      return;
    const auto units = unitsOf(object);
    if (!request_.until) return noteWhatStillHolds(object, units);
    if (request_.from || units.empty()) return;
    const auto earlier = answer_.holdouts.size();
    object.inVain = std::ranges::count_if(units, [&](const auto& unit) { return weigh(unit, object); }) == 0;
    // An exclusion is worth a word only where it is why nothing happens.
    if (object.inVain && answer_.holdouts.size() == earlier) addHoldout(units.front(), units.front().reason, false);
  }

  kube::Pipeline& steps_;
  Lookup& lookup_;
  OverrideRequest request_;
  std::vector<Annotated>& objects_;
  DaemonAnswer& answer_;
  Statuses& statuses_ = *lookup_.source().statuses;
  net::Loop& loop_ = steps_.client().loop();
  net::TimePoint began_;
  std::map<ObjectKey, ObjectKey> unitsByObject_;
  std::optional<std::uint64_t> sleepersSoughtAt_;
  bool anyHasSlept_ = false;
};

}  // namespace

std::string whyItDoesNotFollow(const WorkloadView& unit) {
  const auto tooLong = std::ranges::find(unit.warnings, Code::OptOutTooLong, &plan::Warning::code);
  return tooLong != unit.warnings.end() && !unit.overriddenBy ? tooLong->message : unit.reason;
}

bool follows(Action action, const WorkloadView& unit) {
  if (action == Action::Pause) return unit.paused;
  if (action == Action::Sleep)
    return (unit.state == State::Down && !unit.paused) || (unit.overriddenBy == action && !unit.refused);
  if (unit.overriddenBy == action) return true;
  if (unit.overriddenBy == Action::Sleep || unit.state == State::Down) return false;
  return !unit.asleep || (!unit.paused && unit.state != State::Excluded);
}

void awaitAnswer(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request, Seconds timeout,
                 std::vector<Annotated>& objects, DaemonAnswer& answer) {
  auto& awaiting = steps.keep<Awaiting>(steps, lookup, request, objects, answer);
  steps.then([&awaiting, timeout] { awaiting.addSteps(timeout); });
}

Readiness readinessOf(const Lookup& lookup, const std::vector<Annotated>& woken, const plan::Evidence& evidence,
                      Instant now) {
  std::set<ObjectKey> wereAsleep;
  for (const auto& object : woken) {
    if (object.wasAsleep) wereAsleep.insert(object.key);
  }
  Readiness readiness;
  for (const auto& choice : lookup.choices()) {
    auto view = choice.view(evidence, now);
    const auto& kind = *choice.unit.subject().kind;
    // A rule that we cannot see may overrule the annotation that seems to exclude it, but then it has slept.
    const auto state = view.state == State::Unknown && !wereAsleep.contains(view.key)
                           ? choice.settings->planner.decide(choice.unit, now).state
                           : view.state;
    if (view.relevant && state == State::Excluded && !view.asleep && !lookup.selection().namesWorkloads()) continue;
    if (kind.optional && !kind.reportsReady && !view.asleep) continue;
    ++readiness.units;
    if (view.phase == plan::Phase::Waking || view.asleep) readiness.notReady.push_back({std::move(view)});
  }
  return readiness;
}

}  // namespace downscaler::operations
