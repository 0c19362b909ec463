#include "downscaler/operations/overview.hpp"

#include <algorithm>

#include "downscaler/plan/savings.hpp"

namespace downscaler::operations {
namespace {

using policy::Key;
using Scope = ActiveOverride::Scope;

struct Decided {
  const Choice* choice = nullptr;
  plan::Decision decision;
};

std::optional<ActiveOverride> requestOn(const workload::Record* record, Key key, Scope scope, Instant at) {
  const auto until = record != nullptr ? endOf(*record, key) : std::nullopt;
  if (until <= at) return std::nullopt;
  const auto written = [&](Key which) {
    return std::string(text::prefix(lookup(record->settings, policy::annotationOf(which)).value_or(""), 300));
  };
  return ActiveOverride{key, scope, *until, written(Key::RequestedBy), written(Key::RequestReason)};
}

/// A pause at any level holds, and otherwise the narrower request wins. One that only some workloads have comes last.
std::optional<ActiveOverride> strongestRequest(const workload::Record* ns, const std::vector<Decided>& units,
                                               Instant at) {
  const auto* control = units.empty() ? nullptr : units.front().choice->unit.control;
  if (auto pause = requestOn(control, Key::PausedUntil, Scope::Cluster, at)) return pause;
  std::vector<std::pair<const workload::Record*, Scope>> places{{ns, Scope::Namespace}};
  for (const auto& one : units) places.emplace_back(&one.choice->unit.subject(), Scope::Workloads);
  places.emplace_back(control, Scope::Cluster);
  for (const auto& [record, scope] : places) {
    for (const auto key : overrideKeys) {
      if (auto request = requestOn(record, key, scope, at)) return request;
    }
  }
  return std::nullopt;
}

bool concerns(const ActiveOverride& request, const Decided& one, Instant at) {
  if (request.scope == Scope::Workloads) return endOf(one.choice->unit.subject(), request.key) > at;
  return one.decision.state != plan::State::Excluded || plan::isAsleep(one.choice->unit);
}

struct Tally {
  std::size_t scheduled = 0;
  std::size_t paused = 0;
  bool overslept = false;
  bool falling = false;
};

Tally count(const std::vector<Decided>& units, Overview& overview) {
  Tally tally;
  for (const auto& [choice, decision] : units) {
    const auto& [unit, settings] = *choice;
    const bool asleep = plan::isAsleep(unit);
    if (decision.state == plan::State::Excluded && !asleep) continue;
    ++tally.scheduled;
    tally.paused += decision.paused ? 1 : 0;
    // Without the daemon's settings, only what people have asked for is certain.
    const bool certain = !settings->config().incomplete || decision.requested;
    tally.falling |=
        certain && !asleep && std::ranges::count(decision.patches, plan::Purpose::Sleep, &plan::Patch::purpose) > 0;
    if (!decision.wantsUp || (asleep && !certain)) continue;
    ++overview.meantToBeUp;
    tally.overslept |= asleep;
    if (auto why = whyNotReady(unit, decision)) overview.notReady.push_back(std::move(*why));
  }
  return tally;
}

Phase phaseOf(const Overview& overview, const Tally& tally, Phase before) {
  const bool roused = before == Phase::Asleep || before == Phase::Waking ||
                      (overview.request && overview.request->key == Key::WakeUntil);
  if (tally.paused > 0 && tally.paused == tally.scheduled) return Phase::Paused;
  if (tally.overslept || (roused && !overview.notReady.empty())) return Phase::Waking;
  if (tally.falling) return Phase::FallingAsleep;
  if (overview.status.asleep == 0) return Phase::Awake;
  return overview.meantToBeUp > 0 ? Phase::PartlyAsleep : Phase::Asleep;
}

}  // namespace

std::optional<Overview> overviewOf(const Lookup& lookup, const Symbol& ns, Instant at, Phase before) {
  const auto* record = lookup.findNamespace(ns);
  const auto shown = presentStatus(lookup, at, ns).items;
  if (record == nullptr && shown.empty()) return std::nullopt;

  Overview overview{.status = {.name = ns, .state = plan::State::Excluded, .reason = "it has nothing that could sleep"},
                    .labels = record != nullptr ? record->labels : Tags()};
  if (!shown.empty()) overview.status = byNamespace(shown).front();
  overview.validUntil = overview.status.nextChange > at ? *overview.status.nextChange : endOfTime;
  std::set<workload::ObjectKey> keys;
  for (const auto& unit : shown) {
    keys.insert(unit.key);
    overview.warnings += unit.warnings.size();
  }

  const auto limitBy = [&](const policy::CentralRule* rule) {
    if (rule != nullptr) overview.limit = std::min(*rule->maxOptOut, overview.limit.value_or(Seconds::max()));
  };
  const auto choices = lookup.choices(ns);
  std::vector<Decided> units;
  for (const auto& choice : choices) {
    if (!keys.contains(choice.unit.subject().key)) continue;
    units.push_back({&choice, choice.settings->planner.decide(choice.unit, at)});
    overview.validUntil = std::min(overview.validUntil, units.back().decision.validUntil);
    limitBy(choice.settings->planner.limitOf(choice.unit));
  }
  if (!overview.limit) limitBy(lookup.limitIn(ns));

  const auto& request = overview.request = strongestRequest(record, units, at);
  if (request) overview.validUntil = std::min(overview.validUntil, request->until);
  for (const auto& one : units) {
    if (request && concerns(*request, one, at) && !follows(request->key, one.choice->unit, one.decision))
      overview.holdouts.push_back({one.choice->unit.subject().key, one.decision.reason});
  }
  const auto tally = count(units, overview);
  overview.phase = phaseOf(overview, tally, before);
  return overview;
}

std::optional<Instant> clusterPausedUntil(const Lookup& lookup, Instant at) {
  std::optional<Instant> soonest;
  for (const auto& daemon : lookup.settings().daemons) {
    const auto* control = lookup.find(
        {Symbol(daemon.options.mirror.controlNamespace), Symbol("ConfigMap"), std::string(workload::controlName)});
    const auto pause = requestOn(control, Key::PausedUntil, Scope::Cluster, at);
    if (!pause) return std::nullopt;
    soonest = std::min(pause->until, soonest.value_or(endOfTime));
  }
  return soonest;
}

}  // namespace downscaler::operations
