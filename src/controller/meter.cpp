#include "meter.hpp"

#include <algorithm>
#include <cmath>

#include "downscaler/plan/savings.hpp"

namespace downscaler::controller {

using plan::AwakeReason;

UsageRate UsageRate::of(const workload::Unit& unit, const plan::Decision& decision) {
  // What is excluded and asleep is another instance's.
  const bool asleep = decision.relevant && decision.state != plan::State::Excluded && plan::isAsleep(unit);
  if (!asleep && decision.awakeReason == AwakeReason::None) return {};
  const auto running = std::min(plan::boundedCount(unit), plan::daytimeReplicas(unit).value_or(0));
  const auto replicas = asleep ? plan::replicasFreed(unit, {}) : running - decision.downtimeReplicas;
  if (replicas <= 0) return {};

  // Past any real cluster, and small enough for the sums.
  const auto [cores, bytes] = unit.podRequests() * static_cast<double>(replicas);
  return {static_cast<float>(std::clamp(cores, 0.0, 1e7)), static_cast<float>(std::clamp(bytes, 0.0, 1e15)),
          asleep ? AwakeReason::None : decision.awakeReason};
}

Usage Meter::Step::over(Seconds length) const {
  const auto seconds = static_cast<double>(std::max(length, Seconds(0)).count());
  const auto of = [&](AwakeReason awakeReason) {
    const auto index = static_cast<std::size_t>(awakeReason);
    return workload::Resources{static_cast<double>(microcores.at(index)) / 1e6, static_cast<double>(bytes.at(index))} *
           seconds;
  };
  const auto asleep = of(AwakeReason::None);
  return {asleep, of(AwakeReason::WakeUp), of(AwakeReason::OptOut), asleep == workload::Resources{} ? 0 : seconds};
}

void Meter::change(const workload::Record* ns, const Symbol& name, UsageRate from, UsageRate to, Instant now) {
  auto& [labels, steps, total, totalUntil] = accounts_[name];
  if (ns != nullptr && ns->labels != labels) labels = ns->labels;
  if (steps.empty()) steps.push_back({now});
  total += steps.back().over(now - totalUntil).asleep;
  totalUntil = std::max(totalUntil, now);

  // If the clock was set back, what is so now takes the place of what lies ahead.
  auto step = steps.back();
  step.at = now;
  for (const auto& [share, sign] : {std::pair(from, -1), std::pair(to, 1)}) {
    const auto index = static_cast<std::size_t>(share.awakeReason);
    step.microcores.at(index) += sign * std::llround(static_cast<double>(share.cores) * 1e6);
    step.bytes.at(index) += sign * std::llround(share.bytes);
  }
  while (!steps.empty() && (steps.back().at >= now || since_ == endOfTime)) steps.pop_back();
  steps.push_back(step);
}

bool Meter::hasAnythingBefore(Instant time) const {
  const auto counts = [&](const Step& step) { return step.at < time && !step.isZero(); };
  return std::ranges::any_of(accounts_,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second.steps, counts); });
}

bool Meter::addTo(Ledger& ledger, Instant from, Instant until, const workload::Inventory& inventory) const {
  bool added = false;
  for (const auto& [name, account] : accounts_) {
    Usage usage;
    for (auto step = account.steps.begin(); step != account.steps.end(); ++step) {
      const auto end = std::next(step) != account.steps.end() ? std::min(std::next(step)->at, until) : until;
      usage += step->over(end - std::max(step->at, from));
    }
    if (usage == Usage{}) continue;
    const auto* ns = inventory.findNamespace(name);
    auto& entry = ledger.namespaces[name.str()];
    entry.labels = ns != nullptr ? ns->labels : account.labels;
    entry.usage += usage;
    added = true;
  }
  return added;
}

void Meter::forgetBefore(Instant time, const workload::Inventory& inventory) {
  since_ = std::max(since_, time);
  std::erase_if(accounts_, [&](const auto& entry) {
    const auto& last = entry.second.steps.back();
    return last.at <= time && last.isZero() && inventory.findNamespace(entry.first) == nullptr;
  });
  for (auto& entry : accounts_) {
    auto& steps = entry.second.steps;
    const auto later = std::ranges::upper_bound(steps, time, {}, &Step::at);
    if (later != steps.begin()) steps = std::vector(std::prev(later), steps.end());
  }
}

std::map<Symbol, workload::Resources> Meter::totals(Instant now) const {
  std::map<Symbol, workload::Resources> result;
  for (const auto& [name, account] : accounts_)
    (result[name] = account.total) += account.steps.back().over(now - account.totalUntil).asleep;
  return result;
}

void Meter::restartTotals(Instant now) {
  for (auto& entry : accounts_) {
    entry.second.total = {};
    entry.second.totalUntil = now;
  }
}

}  // namespace downscaler::controller
