#include "downscaler/operations/overview.hpp"

#include <algorithm>

namespace downscaler::operations {
namespace {

using plan::ActiveOverride;
using policy::Key;
using Scope = ActiveOverride::Scope;

std::optional<ActiveOverride> requestOn(const workload::Record* record, Key key, Scope scope, Instant at) {
  const auto until = record != nullptr ? endOf(*record, key) : std::nullopt;
  if (until <= at) return std::nullopt;
  const auto written = [&](Key which) {
    return std::string(text::prefix(lookup(record->settings, policy::annotationOf(which)).value_or(""), 300));
  };
  return ActiveOverride{key, scope, *until, written(Key::RequestedBy), written(Key::RequestReason)};
}

/// A pause at any level holds, and otherwise the narrower request wins. One that only some workloads have comes last.
std::optional<ActiveOverride> strongestRequest(const workload::Record* ns, const std::vector<Choice>& units,
                                               Instant at) {
  const auto* control = units.empty() ? nullptr : units.front().unit.control;
  if (auto pause = requestOn(control, Key::PausedUntil, Scope::Cluster, at)) return pause;
  std::vector<std::pair<const workload::Record*, Scope>> places{{ns, Scope::Namespace}};
  for (const auto& one : units) places.emplace_back(&one.unit.subject(), Scope::Workloads);
  places.emplace_back(control, Scope::Cluster);
  for (const auto& [record, scope] : places) {
    for (const auto key : overrideKeys) {
      if (auto request = requestOn(record, key, scope, at)) return request;
    }
  }
  return std::nullopt;
}

/// One that many workloads have is listed once.
std::vector<Overview::Wake> wakesIn(const workload::Record* ns, const std::vector<Choice>& units, Instant at) {
  constexpr std::size_t mostListed = 50;
  std::vector<Overview::Wake> wakes;
  const auto add = [&](const workload::Record* record, Scope scope) {
    if (record == nullptr) return;
    for (const auto& wake : wakesOn(*record, at)) {
      const auto isSame = [&](const Overview::Wake& other) {
        return other.scope == scope && other.id == wake.id && other.until == wake.until;
      };
      if (wakes.size() < mostListed && std::ranges::none_of(wakes, isSame)) wakes.push_back({wake, scope});
    }
  };
  add(ns, Scope::Namespace);
  if (!units.empty()) add(units.front().unit.control, Scope::Cluster);
  for (const auto& one : units) add(&one.unit.subject(), Scope::Workloads);
  return wakes;
}

bool concerns(const ActiveOverride& request, const UnitStatus& unit, const Lookup& lookup, Instant at) {
  if (request.scope == Scope::Workloads) return endOf(*lookup.find(unit.key), request.key) > at;
  return unit.state != plan::State::Excluded || unit.asleep;
}

std::string whyItDoesNotFollow(const UnitStatus& unit) {
  const auto tooLong = std::ranges::find(unit.warnings, Code::OptOutTooLong, &plan::Warning::code);
  return tooLong != unit.warnings.end() ? tooLong->message : unit.reason;
}

std::optional<Seconds> shortestLimit(const Lookup& lookup, const Symbol& ns, const std::vector<Choice>& units) {
  std::optional<Seconds> limit;
  const auto limitBy = [&](const policy::CentralRule* rule) {
    if (rule != nullptr) limit = std::min(*rule->maxOptOut, limit.value_or(Seconds::max()));
  };
  for (const auto& [unit, settings] : units) limitBy(settings->planner.limitOf(unit));
  if (!limit) limitBy(lookup.limitIn(ns));
  return limit;
}

}  // namespace

std::optional<Overview> overviewOf(const Lookup& lookup, const plan::Evidence& evidence, const Symbol& ns, Instant at) {
  const auto* record = lookup.findNamespace(ns);
  const auto shown = statusAt(lookup, evidence, at, ns);
  if (record == nullptr && shown.items.empty()) return std::nullopt;

  auto choices = lookup.choices(ns);
  std::set<workload::ObjectKey> keys;
  for (const auto& unit : shown.items) keys.insert(unit.key);
  std::erase_if(choices, [&](const Choice& choice) { return !keys.contains(choice.unit.subject().key); });
  Overview overview{.status = {.name = ns, .state = plan::State::Excluded, .reason = "it has nothing that could sleep"},
                    .labels = record != nullptr ? record->labels : Tags(),
                    .request = strongestRequest(record, choices, at),
                    .wakes = wakesIn(record, choices, at),
                    .limit = shortestLimit(lookup, ns, choices)};
  if (!shown.items.empty()) overview.status = byNamespace(shown).front();
  const auto& request = overview.request;
  if (request) overview.validUntil = request->until;
  for (const auto& wake : overview.wakes)
    overview.validUntil = std::min(overview.validUntil, wake.from > at ? wake.from : wake.until);
  for (const auto& unit : shown.items) {
    overview.warnings += unit.warnings.size();
    overview.needsPods = overview.needsPods || unit.needsPods();
    overview.needsEvents = overview.needsEvents || unit.needsEvents();
    overview.validUntil =
        std::min({overview.validUntil, unit.validUntil, unit.nextChange > at ? *unit.nextChange : endOfTime});
    if (request && concerns(*request, unit, lookup, at) && !follows(request->key, unit))
      overview.holdouts.push_back({unit.key, whyItDoesNotFollow(unit)});
  }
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
