#include "status_draft.hpp"

#include <fmt/core.h>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::controller {
namespace {

/// Gives each part of it that the status shows.
template <typename Told>
void forEachWordOf(const Told& told, bool asleep, const std::function<void(std::string_view)>& visit) {
  const std::array marks{
      static_cast<int>(told.state),   static_cast<int>(told.due),      static_cast<int>(told.awakeReason),
      static_cast<int>(told.peak),    static_cast<int>(told.paused),   static_cast<int>(told.refused),
      static_cast<int>(told.wantsUp), static_cast<int>(told.relevant), static_cast<int>(asleep)};
  std::string letters;
  for (const auto mark : marks) letters += static_cast<char>('a' + mark);
  visit(letters);
  visit(told.reason);
  if (told.obstacle) visit(told.obstacle->text());
  for (const auto& warning : told.warnings) visit(warning.describe());
}

}  // namespace

std::uint32_t gistOf(const plan::Decision& decision, bool asleep) {
  std::uint32_t gist = 0;
  forEachWordOf(decision, asleep, [&gist](std::string_view words) {
    for (const auto letter : words) {
      if (letter < '0' || letter > '9') gist = (gist * 31U) + static_cast<unsigned char>(letter);
    }
  });
  return gist;
}

StatusDraft::StatusDraft(const Mirror& mirror, const plan::Planner& planner, SharedDetails& weeks,
                         const StatusOptions& options, const Symbol& ns, Instant now)
    : status{.daemon = options.daemon,
             .kinds = {options.includeResources, options.kindsFile},
             .limit = planner.limitOf({.key = {.ns = ns}, .ns = mirror.inventory().findNamespace(ns)}),
             .overrides = plan::overridesIn(mirror.inventory(), ns, now)},
      isWanted(std::ranges::any_of(
          status.overrides,
          [&](const plan::PlacedOverride& placed) { return ns.empty() || placed.level != policy::Level::Cluster; })),
      mirror_(mirror),
      planner_(planner),
      weeks_(weeks) {}

std::span<const plan::SizeCopy> StatusDraft::add(const workload::Unit& unit, const plan::Decision& decision,
                                                 Instant now) {
  const bool asleep = plan::isAsleep(unit);
  if (!decision.relevant && !asleep) return {};
  isWanted = isWanted || decision.isScheduled || asleep;
  auto& resources = status.kinds.resources;
  for (const auto* record : unit.records()) {
    if (const auto& resource = mirror_.resourceOf(*record->kind); std::ranges::count(resources, resource) == 0)
      resources.push_back(resource);
  }
  if (std::ranges::count(decision.warnings, Code::OptOutTooLong, &plan::Warning::code) > 0)
    plan::noteLimits(status.overrides, unit, planner_, now);

  const plan::Verdict told{
      static_cast<const plan::Intent&>(decision), decision.reason, {}, {}, decision.obstacle, decision.warnings};
  text::Fingerprint print;
  forEachWordOf(SharedDecision::unnamed(told, unit.key), asleep, [&](std::string_view words) { print.add(words); });
  const auto future = planner_.printOfFuture(unit, now);
  const auto [place, isNew] =
      placesByPrint_.try_emplace(print.value() ^ future.own ^ future.ofSurroundings, status.decisions.size());
  if (isNew) status.decisions.push_back(shared(unit, decision, future, now));
  status.units.emplace_hint(status.units.end(), unit.key, place->second);

  const auto earlier = sizes.size();
  std::ranges::move(plan::sizeCopiesOf(unit, decision), std::back_inserter(sizes));
  return std::span(sizes).subspan(earlier);
}

SharedDecision StatusDraft::shared(const workload::Unit& unit, const plan::Decision& decision,
                                   plan::PrintOfFuture future, Instant now) {
  // More would not fit, and neither would more stretches.
  constexpr std::size_t mostWithDetails = 300;
  constexpr std::size_t mostStretches = 400;
  constexpr std::size_t mostKept = 256;
  constexpr std::size_t usualStretches = 48;
  SharedDecision one{SharedDecision::unnamed(plan::verdictOf(unit, decision, planner_, now), unit.key),
                     plan::isAsleep(unit)};
  if (status.decisions.size() >= mostWithDetails) return one;
  // It is written again at its next change, and until then a reader must find a whole week.
  const auto until = one.verdict.nextChange.value_or(now) + schedule::oneWeek + (2 * longestLagOfAWeek);
  const auto present = std::hash<std::string>{}(
      fmt::format("{} {} {} {}", future.ofSurroundings, formatTimestamp(one.verdict.nextChange.value_or(Instant())),
                  decision.state == plan::State::Hold && one.asleep, one.verdict.reason));
  const auto key = future.own ^ (future.ofSurroundings != 0 ? std::hash<std::string>{}(unit.key.describe()) : present);
  if (const auto found = weeks_.find(key); found != weeks_.end()) {
    auto& known = found->second;
    known.isInUse = true;
    if (known.present == present || (known.since <= now && now < known.since + longestLagOfAWeek)) {
      lags = lags || known.present != present;
      one.details = known.details;
      return one;
    }
  }
  one.details = SharedDecision::unnamed(plan::detailsOf(unit, planner_, now, until, mostStretches), unit.key);
  if (auto& last = one.details->week.back(); !one.verdict.nextChange && last.end == until) last.end = endOfTime;
  while (weeks_.size() >= mostKept) {
    std::erase_if(weeks_, [](const auto& entry) { return !entry.second.isInUse; });
    for (auto& entry : weeks_) entry.second.isInUse = false;
  }
  if (one.details->week.size() <= usualStretches) weeks_[key] = {*one.details, present, now};
  return one;
}

}  // namespace downscaler::controller
