#include "dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/replicas.hpp"
#include "night_jobs.hpp"
#include "rules.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

using policy::Level;
using workload::ObjectKey;

struct Named {
  const policy::Reference* reference;
  std::optional<ObjectKey> key;  ///< Unset if there is no such kind.
  bool exists = false;
  bool isElsewhere = false;  ///< Only a rule may name it.
};

Named lookUp(const policy::Reference& reference, const workload::Unit& unit) {
  const auto& inventory = *unit.inventory;
  const auto* kind = inventory.kinds().named(reference.kind);
  Named named{.reference = &reference,
              .isElsewhere = !reference.ns.empty() || (kind != nullptr && kind->clusterScoped)};
  if (kind == nullptr || kind->strategy == workload::Strategy::ReadOnly) return named;
  named.key = {named.isElsewhere ? Symbol(reference.ns) : unit.key.ns, kind->type(), reference.name};
  if (const auto* record = inventory.find(*named.key)) {
    named.key = record->unitKey();
    named.exists = true;
  }
  if (inventory.isCanary(*named.key)) named.key->name += "-primary";
  return named;
}

/// A list that many units share is for all but those that it names.
std::vector<Named> lookUpAll(const std::vector<policy::Reference>& list, bool isShared, const workload::Unit& unit) {
  std::vector<Named> all;
  all.reserve(list.size());
  for (const auto& reference : list) all.push_back(lookUp(reference, unit));
  const auto itself = std::ranges::find(all, unit.key, &Named::key);
  if (!isShared || itself == all.end()) return all;
  std::erase_if(
      all, [sharesItsPlace = itself->isElsewhere](const Named& named) { return sharesItsPlace || !named.isElsewhere; });
  return all;
}

void warnOfMissing(const Named& named, const Assessment& assessment, std::vector<Warning>& warnings) {
  const auto& unit = *assessment.unit;
  const auto ns = named.isElsewhere ? Symbol(named.reference->ns) : unit.key.ns;
  if (ns != unit.key.ns && unit.inventory->observations().seesOnlySomeNamespaces) return;
  // It may be of a kind that cannot be read just now, which has a warning of its own.
  if (ns == unit.key.ns ? unit.unread.neighbours : unit.unread.otherNamespaces) return;
  const auto name = nameOf(*named.reference);
  Notice notice{Code::MissingDependency, name + " was not found, so it is not waited for",
                "correct or remove the name"};
  if (ns != unit.key.ns && assessment.config->filters.scopeOf(ns.view()) == policy::Scope::Outside) {
    notice.message = name + " is outside what this daemon manages, so it is not woken or waited for";
    notice.fix = "correct the name, or let one daemon manage both";
  }
  warnings.push_back(warningOf(policy::problemWith(*assessment.policy->entry(policy::Key::WakeAfter), notice), unit));
}

/// Whether it has pods by day, or someone has said of this very object that it needs others.
bool mayNeedOthers(const Assessment& assessment) {
  const auto& unit = *assessment.unit;
  if (!assessment.relevant || unit.workload == nullptr || unit.workload->finished || unit.workload->cron ||
      unit.workload->ownerType == "CronJob.batch")
    return false;
  const auto* entry = assessment.policy->entry(policy::Key::WakeAfter);
  if (unit.workload->kind->isEntryPoint || unit.workload->kind->strategy == workload::Strategy::Budget)
    return entry != nullptr && entry->source.level < Level::Namespace;
  return daytimeReplicas(unit) != 0 || !unit.autoscalers.empty();
}

bool hasPodsLeft(const workload::Unit& unit, schedule::Moment& moment) {
  // A Deployment stops counting a pod when that begins to terminate, and we may hear of the pod only afterwards.
  if (unit.workload == nullptr) return false;
  const auto& record = *unit.workload;
  return std::max(record.status.replicas, record.status.readyReplicas) > boundedCount(unit) ||
         unit.inventory->hasTerminatingPods(unit.key) ||
         (record.stirredAt <= moment.now() && moment.before(record.settledAt()));
}

Need needWhileAsleep(const Assessment& assessment, const Decision& trial) {
  const auto& unit = *assessment.unit;
  if (trial.refused) return unit.workload->count() != 0 ? Need::Up : Need::Nothing;
  // A kind that can only be stopped as a whole is left as it is.
  const bool keepsPods =
      daytimeReplicas(unit) ? expectedCount(unit, trial.patches) > 0 : assessment.policy->replicas.number > 0;
  return keepsPods ? Need::SomePods : Need::Nothing;
}

Need needWhileNotAsleep(const Assessment& assessment, const DesiredState& desired, Instant now) {
  const auto& unit = *assessment.unit;
  if (const auto* hold = desired.because<Hold>(); hold != nullptr && hold->forSomePods && desired.is<outcome::Up>())
    return Need::SomePods;
  const bool catchesUp =
      desired.isBetweenPeriods() && assessment.policy->latestPeriod(now).direction == policy::Direction::Up;
  if (desired.is<outcome::Up>() || desired.is<outcome::Invalid>() || catchesUp || !isAsleep(unit)) return Need::Up;
  return boundedCount(unit) > 0 ? Need::SomePods : Need::Nothing;
}

}  // namespace

std::string nameOf(const policy::Reference& reference) {
  return fmt::format("{}{}/{}", reference.ns.empty() ? "" : reference.ns + "/", reference.kind, reference.name);
}

std::vector<Dependency> dependenciesOf(const Assessment& assessment, std::vector<Warning>* warnings) {
  const auto& policy = *assessment.policy;
  const auto* entry = policy.entry(policy::Key::WakeAfter);
  std::vector<Dependency> dependencies;
  if (entry == nullptr) return dependencies;
  const auto add = [&](const Named& named, bool isInherited) {
    if (!named.exists && warnings != nullptr) warnOfMissing(named, assessment, *warnings);
    if (named.key && std::ranges::count(dependencies, *named.key, &Dependency::key) == 0)
      dependencies.push_back({*named.key, isInherited});
  };

  const auto& source = entry->source;
  const auto own =
      lookUpAll(policy.wakeAfter, source.level >= Level::Namespace || !source.schedule.empty(), *assessment.unit);
  if (!source.isAnnotation() || std::ranges::none_of(own, &Named::isElsewhere)) {
    for (const auto& named : own) add(named, source.level == Level::Namespace);
  }
  // An annotation may not name these, so it must not take them away either.
  for (const auto& named : lookUpAll(policy.wakeAfterOfRule, true, *assessment.unit)) {
    if (named.isElsewhere) add(named, false);
  }
  return dependencies;
}

Demand demandAt(const Assessment& assessment, schedule::Moment& moment) {
  const auto& unit = *assessment.unit;
  auto desired = desiredAt(assessment, moment);
  const bool sleeps = sleepsIn(desired, assessment, moment.now());
  if (sleeps && !desired.is<outcome::Down>()) desired.outcome = outcome::Down{cause::LatestPeriod{}};
  Decision trial{{.state = desired.state()}};
  if (sleeps || isAsleep(unit)) Steps(assessment, desired, trial).take();

  Demand demand{.isExcluded = desired.is<outcome::Excluded>(),
                .isToBeWoken = trial.scales(Purpose::Wake),
                .patience = assessment.policy->wakeAfterTimeout};
  if (unit.inventory->observations().standingDown.contains(unit.key)) trial.refused = true;
  const bool isLowered = trial.refused ? unit.workload != nullptr && unit.workload->count() == 0 : isAsleep(unit);
  demand.isGoingDown =
      sleeps && ((!trial.refused && trial.scales(Purpose::Sleep)) || (isLowered && hasPodsLeft(unit, moment)));
  if (const auto job = nightJobOf(assessment); job && !desired.is<outcome::Down>()) {
    if (const auto run = job->holdAt(unit.key, moment)) {
      demand = {.need = run->effect == Hold::Effect::Up ? Need::Up : Need::NotDownYet, .origin = Symbol(run->why)};
    }
  } else if (mayNeedOthers(assessment)) {
    demand.need = sleeps ? needWhileAsleep(assessment, trial) : needWhileNotAsleep(assessment, desired, moment.now());
    if (const auto* hold = desired.because<Hold>(); hold != nullptr && desired.is<outcome::Up>())
      demand.origin = hold->origin.empty() ? Symbol(hold->why) : hold->origin;
  }
  return demand;
}

}  // namespace downscaler::plan
