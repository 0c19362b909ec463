#include "order.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/replicas.hpp"
#include "index.hpp"
#include "reasons.hpp"
#include "repeats.hpp"
#include "rules.hpp"
#include "triggers.hpp"

namespace downscaler::plan {
namespace {

using policy::Key;
using workload::ObjectKey;

/// As `wake-after` names it from there.
std::string shortName(const ObjectKey& key, const Symbol& from) {
  return fmt::format("{}{}/{}", key.ns == from || key.ns.empty() ? "" : key.ns.str() + "/", text::lower(key.kind()),
                     key.name);
}

std::optional<Instant> waitingSince(const workload::Record& record, Instant now) {
  try {
    const auto written = record.saved.get(workload::state::waitingSince);
    // A mark from a clock that is ahead must not put the timeout off.
    if (written && parseTimestamp(*written) <= now + std::chrono::minutes(1)) return parseTimestamp(*written);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void waitFor(const std::string& forWhat, Seconds timeout, const workload::Unit& unit, Instant now, Decision& decision) {
  // The last patch removes the mark, so that a wait is not begun again between two patches.
  const auto last = std::ranges::find_if(decision.patches.rbegin(), decision.patches.rend(),
                                         [](const Patch& patch) { return !patch.changes.empty(); });
  const auto& record = *last->object;
  Patch mark{.object = &record, .purpose = Purpose::Wake, .saved = record.saved};
  mark.saved.set(workload::state::waitingSince, formatTimestamp(now));
  const auto since = waitingSince(record, now);
  // A mark that something keeps removing must not put the timeout off for ever.
  const auto deadline = (since ? *since : undoneSince(decision.memory, mark).value_or(now)) + timeout;
  if (deadline <= now) {
    decision.warnings.push_back(
        {{Code::WaitTimedOut, fmt::format("going ahead after waiting {} for {}", formatDuration(timeout), forWhat),
          "look at its pods, or raise downscaler/wake-after-timeout"},
         unit.subject().key});
    return;
  }
  if (decision.scales(Purpose::Sleep)) decision.afterTheWait = decision.patches;
  std::erase_if(decision.patches, [](const Patch& patch) { return patch.purpose != Purpose::Disown; });
  if (!since) decision.patches = {std::move(mark)};
  decision.wait(
      {Code::WaitTimedOut, fmt::format("waiting for {}, until {} at most", forWhat, formatTimestamp(deadline))},
      deadline);
}

const Demand& presentDemandOf(Graph::Node& node, const Assessment& assessment) {
  schedule::Moment moment(assessment.observedAt);
  return assessment.index->demandOf(node, moment, moment.now());
}

void waitForDependents(const Assessment& assessment, const Graph::Node& node, schedule::Moment& moment,
                       Decision& decision) {
  const auto& unit = *assessment.unit;
  for (const auto& edge : node.dependents) {
    if (edge.node->isInCycleWith(node)) continue;
    if (const auto& demand = assessment.index->demandOf(*edge.node, moment, moment.now()); demand.isGoingDown)
      return waitFor(shortName(*edge.node->key, unit.key.ns) + " to go down", demand.patience, unit, moment.now(),
                     decision);
  }
  const auto& record = unit.subject();
  if (node.dependents.empty() || record.stirredAt > moment.now() || record.settledAt() <= moment.now()) return;
  decision.patches.clear();
  decision.wait({Code::WaitTimedOut, "waiting a moment, since it may have been woken for a dependent"},
                record.settledAt());
}

/// What would end the wait; empty if the dependency is on its way up.
std::string fixIfAsleep(const workload::Unit& dependency, const Assessment& assessment) {
  if (!isAsleep(dependency)) return "";
  const auto its = assessment.index->assess(dependency, assessment.observedAt);
  schedule::Moment moment(assessment.observedAt);
  const auto desired = desiredAt(its, moment);
  if (desired.action() == Action::Restore || desired.action() == Action::Raise) return "";
  return "wake that too, since it stays asleep: " + reasonFor(desired, its);
}

void waitForDependencies(const Assessment& assessment, const Graph::Node& node, Decision& decision) {
  const auto& unit = *assessment.unit;
  const auto now = assessment.observedAt;
  const auto isMarked = [now](const workload::Record* record) { return waitingSince(*record, now).has_value(); };
  for (const auto& edge : node.dependencies) {
    const auto dependency = unit.inventory->unit(*edge.node->key);
    // A command that reads one namespace goes by the daemon's mark for what lies elsewhere.
    const bool isUnseen = dependency.key.ns != unit.key.ns && unit.inventory->observations().seesOnlySomeNamespaces;
    const bool waits = dependency.empty() ? isUnseen && std::ranges::any_of(unit.records(), isMarked)
                                          : !isReady(dependency) || presentDemandOf(*edge.node, assessment).isToBeWoken;
    if (!waits || edge.node->isInCycleWith(node)) continue;
    waitFor(shortName(dependency.key, unit.key.ns) + " to be ready", assessment.policy->wakeAfterTimeout, unit, now,
            decision);
    if (decision.obstacle) decision.obstacle->fix = fixIfAsleep(dependency, assessment);
    return;
  }
}

void warnOfCycle(const Assessment& assessment, const Graph::Node& node, std::vector<Warning>& warnings) {
  const auto edge =
      std::ranges::find_if(node.dependencies, [&](const Graph::Edge& one) { return one.node->isInCycleWith(node); });
  const auto* entry = assessment.policy->entry(Key::WakeAfter);
  if (edge == node.dependencies.end() || entry == nullptr) return;
  const Notice notice{Code::DependencyCycle,
                      shortName(*edge->node->key, assessment.unit->key.ns) +
                          " leads back to this workload, so it is not woken or waited for",
                      "break the cycle"};
  warnings.push_back(warningOf(policy::problemWith(*entry, notice), *assessment.unit));
}

void warnOfDependentsLeftAlone(const Assessment& assessment, schedule::Moment& moment, std::vector<Warning>& warnings) {
  const auto hold = assessment.index->holdOfDependents(assessment, moment);
  if (!hold || hold->effect != Hold::Effect::Up) return;
  // The dependent may be another team's, and its Events are not this one's to read.
  const auto who =
      hold->object.ns == assessment.unit->key.ns ? hold->object.describe() : "a workload in another namespace";
  warnings.push_back({{Code::DependencyAsleep, fmt::format("it is put down although {} wakes after it", who),
                       "end its sleep or force-downtime, or put that down too"},
                      assessment.unit->subject().key});
}

}  // namespace

void waitForNeighbours(const Assessment& assessment, const DesiredState& desired, schedule::Moment& moment,
                       Decision& decision) {
  const bool isLeftAlone = decision.state == State::Excluded || decision.state == State::Invalid;
  // A night job's list counts even if the CronJob itself is never scaled.
  if (!isLeftAlone || runsAtNight(assessment)) dependenciesOf(assessment, &decision.warnings);
  auto* node = assessment.index->nodeOf(assessment.unit->key);
  if (node == nullptr) return;
  if (!node->dependencies.empty()) decision.need = presentDemandOf(*node, assessment).need;
  if (isLeftAlone || decision.memory.altered) return;
  warnOfCycle(assessment, *node, decision.warnings);

  if (decision.state == State::Down) {
    if (desired.isForced()) warnOfDependentsLeftAlone(assessment, moment, decision.warnings);
    if (decision.scales(Purpose::Sleep)) waitForDependents(assessment, *node, moment, decision);
    return;
  }
  const bool wakes = isAsleep(*assessment.unit) && (decision.scales(Purpose::Wake) || decision.scales(Purpose::Peak));
  // While it waited at 0 of 0 pods, its pipeline would pass. Between a night job's runs, nothing wakes for it.
  if (wakes && !isBeingDeployed(assessment, moment.now()) && (!decision.runsAtNight || decision.need == Need::Up))
    waitForDependencies(assessment, *node, decision);
}

}  // namespace downscaler::plan
