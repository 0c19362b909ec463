#include "downscaler/operations/overview.hpp"

#include <algorithm>

#include "downscaler/operations/answer.hpp"

namespace downscaler::operations {
namespace {

using policy::Action;
using policy::Level;
using policy::Override;

/// A pause of the cluster holds, and otherwise the first that is in force. Named wakes are only listed.
std::optional<plan::PlacedOverride> strongestOf(const std::vector<plan::PlacedOverride>& all, Instant at) {
  auto found = std::ranges::find_if(
      all, [](const Override& one) { return one.level == Level::Cluster && one.action == Action::Pause; });
  if (found == all.end())
    found = std::ranges::find_if(
        all, [at](const Override& one) { return one.isInForce(at) && (one.id.empty() || one.isPersonal()); });
  return found != all.end() ? std::optional(*found) : std::nullopt;
}

bool concerns(const plan::PlacedOverride& request, const UnitStatus& unit) {
  if (request.level != Level::Workload) return unit.state != plan::State::Excluded || unit.asleep;
  return std::ranges::binary_search(request.objects, unit.key);
}

/// Until the daemon has seen a request, its decisions say nothing about it.
bool isUnanswered(const Override& request, const Lookup& lookup, const Symbol& ns) {
  const auto isIt = [&](const Override& seen) {
    return seen.annotation() == request.annotation() && seen.until == request.until;
  };
  const auto statuses = lookup.statusesIn(ns);
  return !statuses.empty() && std::ranges::none_of(statuses.front()->overrides, isIt);
}

}  // namespace

std::optional<Overview> overviewOf(const Lookup& lookup, const plan::Evidence& evidence, const Symbol& ns, Instant at) {
  const auto* record = lookup.findNamespace(ns);
  const auto shown = statusAt(lookup, evidence, at, ns);
  if (record == nullptr && shown.items.empty()) return std::nullopt;

  constexpr std::size_t mostListed = 50;
  const auto overrides = lookup.overridesIn(ns, at);
  Overview overview{.status = {.name = ns, .state = plan::State::Excluded, .reason = "it has nothing that could sleep"},
                    .labels = record != nullptr ? record->labels : Tags(),
                    .request = strongestOf(overrides, at)};
  if (const auto limit = lookup.limitIn(ns)) overview.limit = limit->longest;
  if (!shown.items.empty()) overview.status = byNamespace(shown).front();
  const auto& request = overview.request;
  std::ranges::copy_if(overrides, std::back_inserter(overview.wakes), &Override::isWake);
  std::ranges::stable_sort(overview.wakes, {},
                           [](const Override& wake) { return std::pair(wake.level != Level::Namespace, wake.from); });
  if (overview.wakes.size() > mostListed) overview.wakes.resize(mostListed);
  const bool isAnswered = request && !isUnanswered(*request, lookup, ns);
  for (const auto& asked : overrides)
    overview.validUntil = std::min(overview.validUntil, asked.from > at ? *asked.from : asked.until);
  for (const auto& unit : shown.items) {
    overview.warnings += unit.warnings.size();
    overview.needsPods = overview.needsPods || unit.needsPods();
    overview.needsEvents = overview.needsEvents || unit.needsEvents();
    overview.validUntil =
        std::min({overview.validUntil, unit.validUntil, unit.nextChange > at ? *unit.nextChange : endOfTime});
    if (isAnswered && concerns(*request, unit) && unit.state != plan::State::Unknown && !follows(request->action, unit))
      overview.holdouts.push_back({{.message = whyItDoesNotFollow(unit)}, unit.key});
  }
  return overview;
}

std::optional<Instant> clusterPausedUntil(const Lookup& lookup, Instant at) {
  std::optional<Instant> soonest;
  for (const auto& daemon : lookup.settings().daemons) {
    const auto* control = lookup.find(
        {Symbol(daemon.options.mirror.controlNamespace), Symbol("ConfigMap"), std::string(workload::controlName)});
    const auto all = control != nullptr ? policy::readOverrides(control->settings) : std::vector<Override>();
    if (all.empty() || all.front().action != Action::Pause || all.front().until <= at) return std::nullopt;
    soonest = std::min(all.front().until, soonest.value_or(endOfTime));
  }
  return soonest;
}

}  // namespace downscaler::operations
