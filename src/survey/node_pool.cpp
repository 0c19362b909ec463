#include "downscaler/survey/node_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::survey {
namespace {

bool allowsNone(const NodePool::Budget& budget, const NodePool::Night& night, std::string_view reason) {
  if (!budget.reasons.empty() && std::ranges::count(budget.reasons, reason) == 0) return false;
  const bool isPercentage = budget.nodes.ends_with('%');
  const auto number = std::clamp<std::int64_t>(
      text::parseInteger(budget.nodes.substr(0, budget.nodes.find('%'))).value_or(0), 0, INT32_MAX);
  return (isPercentage ? ((number * night.nodes) + 99) / 100 : number) <= night.notReady;
}

/// The end of its window that is open at that time; unset if none is. Throws InputError.
std::optional<Instant> activeUntil(const NodePool::Budget& budget, Instant time) {
  if (budget.schedule.empty()) return endOfTime;
  const auto length = parseDuration(budget.duration);
  const auto hit = schedule::Cron(budget.schedule, "").next(time - length, time - length);
  return hit && *hit <= time ? std::optional(*hit + length) : std::nullopt;
}

std::string describeBudget(const NodePool::Budget& budget) {
  return fmt::format("nodes: {}{}", text::quote(budget.nodes),
                     budget.schedule.empty()
                         ? ""
                         : fmt::format(" for {} from {} (UTC)", budget.duration, text::quote(budget.schedule)));
}

/// Any gap will do, since one node after another can go in it. Throws InputError.
std::optional<Blocker> blockingBudget(const NodePool& pool, const NodePool::Night& night, std::string_view reason) {
  const NodePool::Budget* first = nullptr;
  for (auto time = night.from; time < night.until;) {
    std::optional<Instant> blockedUntil;
    for (const auto& budget : pool.budgets) {
      const auto until = activeUntil(budget, time);
      if (!until || !allowsNone(budget, night, reason)) continue;
      blockedUntil = std::max(blockedUntil, until);
      if (first == nullptr) first = &budget;
    }
    if (!blockedUntil) return std::nullopt;
    time = *blockedUntil;
  }
  return Blocker{fmt::format("the budget {} of NodePool {} lets no {} node go during that downtime{}",
                             describeBudget(*first), pool.name, text::lower(reason),
                             night.notReady > 0 ? fmt::format(", with {} not ready", night.notReady) : ""),
                 "give that budget a schedule that leaves the night free, or reasons: [Drifted]"};
}

}  // namespace

NodePool NodePool::read(json::View object) {
  const auto disruption = object["spec"]["disruption"];
  NodePool pool{.name = object["metadata"]["name"].scalar(),
                .isStatic = object["spec"]["replicas"].exists(),
                .onlyWhenEmpty = disruption["consolidationPolicy"].text() == "WhenEmpty",
                .consolidateAfter = disruption["consolidateAfter"].scalar()};
  for (const auto budget : disruption["budgets"].items()) {
    pool.budgets.push_back({budget["nodes"].exists() ? budget["nodes"].scalar() : "10%", budget["reasons"].texts(),
                            budget["schedule"].str(), budget["duration"].scalar()});
  }
  if (!disruption["budgets"].exists()) pool.budgets.push_back({"10%"});
  return pool;
}

std::optional<Blocker> NodePool::blockerIn(const Night& night, bool isEmpty) const try {
  if (isStatic)
    return Blocker{fmt::format("NodePool {} is static, and so is never consolidated", name),
                   "let its spec.replicas sleep through a kinds file"};
  auto usable = night;
  if (!consolidateAfter.empty())
    usable.from = text::equalsIgnoringCase(consolidateAfter, "never") ? night.until
                                                                      : night.from + parseDuration(consolidateAfter);
  if (usable.from >= night.until)
    return Blocker{
        fmt::format("the consolidateAfter of NodePool {}, {}, outlasts that downtime", name, consolidateAfter),
        "set it to a few minutes"};
  return blockingBudget(*this, usable, isEmpty ? "Empty" : "Underutilized");
} catch (const InputError& error) {
  return Blocker{fmt::format("a schedule or duration of NodePool {} cannot be read, which blocks the pool: {}", name,
                             error.problem()),
                 "correct its spec.disruption"};
}

}  // namespace downscaler::survey
