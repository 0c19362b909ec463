// Where a saving is counted: the requests of the pods that are freed, times the seconds for which they are.

#include "meter.hpp"

#include <algorithm>
#include <cmath>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::controller {

using plan::AwakeReason;

namespace {

ResourceRate::Amount compactOf(workload::Resources resources) {
  // Past any real cluster, and small enough for the sums.
  for (auto& other : resources.others) other.second = std::clamp(other.second, 0.0, 1e7);
  return {static_cast<float>(std::clamp(resources.cores, 0.0, 1e7)),
          static_cast<float>(std::clamp(resources.bytes, 0.0, 1e15)),
          resources.others.empty() ? Boxed<workload::Resources::Others>() : Boxed(std::move(resources.others))};
}

workload::Resources inMillionths(const ResourceRate::Amount& amount) {
  workload::Resources whole{std::round(static_cast<double>(amount.cores) * 1e6),
                            std::round(static_cast<double>(amount.bytes))};
  if (!amount.others) return whole;
  for (const auto& [name, number] : *amount.others) whole.add(name.view(), std::round(number * 1e6));
  return whole;
}

workload::Resources fromMillionths(workload::Resources whole) {
  whole.cores /= 1e6;
  for (auto& other : whole.others) other.second /= 1e6;
  return whole;
}

}  // namespace

ResourceRate ResourceRate::of(const workload::Unit& unit, const plan::Intent& intent, const plan::Observation& seen) {
  // What is excluded and asleep is another instance's.
  if (!intent.relevant ||
      (intent.state == plan::State::Excluded && seen.asleep && intent.awakeReason == AwakeReason::None))
    return {};
  const auto footprint = plan::footprintOf(unit, intent, seen);
  ResourceRate rate{.baseline = compactOf(footprint.byDay)};
  if (seen.asleep && intent.state != plan::State::Excluded) {
    rate.part = compactOf(footprint.freed);
  } else if (intent.awakeReason != AwakeReason::None) {
    rate.part = compactOf(footprint.couldBeFreed);
    rate.awakeReason = intent.awakeReason;
  }
  return rate;
}

Usage Meter::Step::over(Seconds length) const {
  const auto seconds = static_cast<double>(std::max(length, Seconds(0)).count());
  const auto of = [&](AwakeReason awakeReason) {
    return fromMillionths(parts.at(static_cast<std::size_t>(awakeReason))) * seconds;
  };
  const auto asleep = of(AwakeReason::None);
  return {asleep, of(AwakeReason::WakeUp), of(AwakeReason::OptOut), fromMillionths(baseline) * seconds,
          asleep == workload::Resources{} ? 0 : seconds};
}

void Meter::Account::addUpTo(Instant time) {
  metricsTotal += steps.back().over(time - metricsTotalUntil).asleep;
  metricsTotalUntil = time;
}

Instant Meter::now() const { return Instant(std::chrono::floor<Seconds>(loop_.now().time_since_epoch() + offset_)); }

void Meter::followWallClock() {
  constexpr Seconds tolerance{2};
  const auto offset = wallClockOffset();
  const bool lasts = std::chrono::abs(offset - lastSeenOffset_) < tolerance;
  lastSeenOffset_ = offset;
  if (!lasts || std::chrono::abs(offset - offset_) < tolerance) return;

  forgetBefore(now());
  for (auto& entry : accounts_) entry.second.addUpTo(now());
  offset_ = offset;
  begin();
  for (auto& entry : accounts_) entry.second.steps.back().at = entry.second.metricsTotalUntil = since_;
  for (auto& outage : outages_) outage.start = since_;
  if (!nodes_.empty()) nodes_ = {{since_, nodes_.rbegin()->second}};
}

void Meter::setNodes(std::optional<Nodes> nodes) {
  if (since_ == endOfTime) nodes_.clear();
  nodes_[now()] = std::move(nodes);
}

void Meter::change(const Symbol& ns, const ResourceRate& from, const ResourceRate& to) {
  auto& account = accounts_[ns];
  auto& steps = account.steps;
  const auto time = now();
  if (const auto* record = inventory_.findNamespace(ns); record != nullptr && record->labels != account.labels)
    account.labels = record->labels;
  if (steps.empty()) steps.push_back({time});
  account.addUpTo(time);
  account.gone = false;

  auto step = steps.back();
  step.at = time;
  for (const auto& [rate, sign] : {std::pair(&from, -1), std::pair(&to, 1)}) {
    step.parts.at(static_cast<std::size_t>(rate->awakeReason)) += inMillionths(rate->part) * sign;
    step.baseline += inMillionths(rate->baseline) * sign;
  }
  if (steps.back().at == time || since_ == endOfTime) steps.pop_back();
  steps.push_back(step);
}

void Meter::setConnected(bool connected) {
  const bool wasConnected = outages_.empty() || outages_.back().end != endOfTime;
  if (since_ == endOfTime || connected == wasConnected) return;
  if (connected) {
    outages_.back().end = now();
  } else {
    outages_.push_back({now()});
  }
}

Seconds Meter::connectedBetween(Instant from, Instant until) const {
  auto length = std::max(until - from, Seconds(0));
  for (const auto& [start, end] : outages_)
    length -= std::max(std::min(end, until) - std::max(start, from), Seconds(0));
  return length;
}

bool Meter::hasAnythingBefore(Instant time) const {
  const auto counts = [&](const Step& step) { return step.at < time && !step.isZero(); };
  return std::ranges::any_of(accounts_,
                             [&](const auto& entry) { return std::ranges::any_of(entry.second.steps, counts); });
}

bool Meter::addTo(Ledger& ledger, Instant from, Instant until) const {
  bool added = false;
  for (const auto& [name, account] : accounts_) {
    Usage usage;
    for (auto step = account.steps.begin(); step != account.steps.end(); ++step) {
      const auto end = std::next(step) != account.steps.end() ? std::min(std::next(step)->at, until) : until;
      usage += step->over(end - std::max(step->at, from));
    }
    if (usage == Usage{}) continue;
    const auto* ns = inventory_.findNamespace(name);
    auto& entry = ledger.namespaces[workload::ObjectKey{name}.namespaceOrCluster().str()];
    entry.labels = ns != nullptr ? ns->labels : account.labels;
    entry.usage += usage;
    added = true;
  }
  return added;
}

bool Meter::addTo(Capacity& capacity, Instant from, Instant until) const {
  if (nodes_.empty() || from >= until) return false;
  struct Level {
    workload::Resources freed;
    workload::Resources baseline;
  };
  std::map<Instant, Level> changes{{from, {}}, {until, {}}};
  for (const auto& entry : accounts_) {
    Level before;
    for (const auto& step : entry.second.steps) {
      auto& change = changes[std::clamp(step.at, from, until)];
      change.freed += step.parts.front() + (std::exchange(before.freed, step.parts.front()) * -1);
      change.baseline += step.baseline + (std::exchange(before.baseline, step.baseline) * -1);
    }
  }
  for (const auto& entry : nodes_) changes.try_emplace(std::clamp(entry.first, from, until));
  for (auto day = std::chrono::ceil<std::chrono::days>(from); day < until; day += std::chrono::days(1))
    changes.try_emplace(day);

  const auto earlier = capacity.covered;
  Level level;
  for (auto change = changes.begin(); change->first < until; ++change) {
    level.freed += change->second.freed;
    level.baseline += change->second.baseline;
    const auto later = nodes_.upper_bound(change->first);
    if (later == nodes_.begin() || !std::prev(later)->second) continue;
    capacity.add(change->first, std::next(change)->first - change->first, *std::prev(later)->second,
                 fromMillionths(level.freed), fromMillionths(level.baseline));
  }
  return capacity.covered > earlier;
}

void Meter::forgetBefore(Instant time) {
  if (const auto later = nodes_.upper_bound(time); later != nodes_.begin())
    nodes_.erase(nodes_.begin(), std::prev(later));
  std::erase_if(outages_, [&](const Outage& outage) { return outage.end <= time; });
  since_ = std::max(since_, time);
  std::erase_if(accounts_,
                [&](const auto& entry) { return entry.second.gone && entry.second.steps.back().at <= time; });
  for (auto& entry : accounts_) {
    auto& steps = entry.second.steps;
    const auto later = std::ranges::upper_bound(steps, time, {}, &Step::at);
    if (later != steps.begin()) steps = std::vector(std::prev(later), steps.end());
  }
}

std::map<Symbol, workload::Resources> Meter::totals() const {
  std::map<Symbol, workload::Resources> result;
  for (const auto& [name, account] : accounts_) {
    if (account.gone) continue;
    result[name] = account.metricsTotal;
    result[name] += account.steps.back().over(now() - account.metricsTotalUntil).asleep;
  }
  return result;
}

void Meter::restartTotals() {
  for (auto& entry : accounts_) {
    entry.second.metricsTotal = {};
    entry.second.metricsTotalUntil = now();
  }
}

void Meter::forgetTotal(const Symbol& ns) {
  if (since_ == endOfTime) accounts_.erase(ns);
  const auto account = accounts_.find(ns);
  if (account == accounts_.end()) return;
  account->second.gone = true;
  account->second.metricsTotal = {};
}

}  // namespace downscaler::controller
