#include "downscaler/survey/nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "downscaler/plan/replicas.hpp"
#include "eviction.hpp"
#include "label_index.hpp"

namespace downscaler::survey {
namespace {

using Pods = std::vector<const Pod*>;

constexpr std::string_view gpu = "nvidia.com/gpu";

bool fitsInto(const Resources& room, const Resources& requests) {
  const auto hasRoomFor = [&](const auto& other) { return other.second <= room.of(other.first.view()); };
  return requests.cores <= room.cores + 1e-9 && requests.bytes <= room.bytes &&
         (requests.others.empty() || std::ranges::all_of(onNodes(requests).others, hasRoomFor));
}

/// The pods that still run at the quietest time. Of a workload that only shrinks, the oldest stay.
std::set<const Pod*> remainingPods(const Census& census, const Forecast& week) {
  std::map<ObjectKey, Pods> byWorkload;
  for (const auto& entry : census.pods) {
    auto key = census.workloadOf(entry.second);
    // An operator's Deployment or StatefulSet goes with the object that it runs.
    const auto controller = census.controllers.find(key);
    if (!week.workloads.contains(key) && controller != census.controllers.end())
      key = controller->second.owner.value_or(key);
    byWorkload[key].push_back(&entry.second);
  }
  std::set<const Pod*> remaining;
  for (auto& [key, pods] : byWorkload) {
    if (const auto forecast = week.workloads.find(key); forecast != week.workloads.end()) {
      const auto& stretches = forecast->second.stretches;
      const auto then = std::ranges::upper_bound(stretches, week.quietest, {}, &WorkloadForecast::Stretch::end);
      std::ranges::stable_sort(pods, {}, &Pod::created);
      if (then != stretches.end() && then->asleep)
        pods.resize(std::min(pods.size(), static_cast<std::size_t>(then->replicas)));
    }
    remaining.insert(pods.begin(), pods.end());
  }
  return remaining;
}

/// Stand-ins for the pods that sleep now, each on the node with the most free CPU that has room for it.
std::vector<Pod> sleepingPods(const Census& census, const Forecast& week) {
  std::map<std::string_view, Resources> room;
  for (const auto& [name, node] : census.nodes) {
    if (node.takesPods && node.isShared()) room[name] = node.allocatable;
  }
  std::map<ObjectKey, std::int64_t> running;
  for (const auto& entry : census.pods) {
    const auto& pod = entry.second;
    ++running[census.workloadOf(pod)];
    if (const auto free = room.find(pod.node.view()); free != room.end()) free->second += pod.requests * -1;
  }
  std::vector<Pod> pods;
  for (const auto& [key, forecast] : week.workloads) {
    if (!plan::isAsleep(forecast.subject->unit)) continue;
    const auto& requests = forecast.perPod;
    const auto freeCores = [&](const auto& node) { return fitsInto(node.second, requests) ? node.second.cores : -1; };
    for (auto missing = forecast.daytimeReplicas - running[key]; missing > 0; --missing) {
      const auto home = std::ranges::max_element(room, {}, freeCores);
      if (home == room.end() || freeCores(*home) < requests.cores) break;
      home->second += requests * -1;
      pods.push_back({.key = key, .node = Symbol(home->first), .requests = requests, .safeToEvict = true});
    }
  }
  return pods;
}

std::int64_t podsIn(const workload::Value& amount, std::int64_t total) {
  const auto written = workload::textOf(amount);
  if (!written.ends_with('%')) return text::parseInteger(written).value_or(0);
  return ((std::clamp<std::int64_t>(text::parseInteger(written.substr(0, written.size() - 1)).value_or(0), 0, 100) *
           total) +
          99) /
         100;
}

/// As the daemon will have set it by then.
workload::Value minAvailableAtNight(const Budget& budget, const Forecast& week) {
  const auto forecast = week.workloads.find(budget.key);
  if (forecast == week.workloads.end()) return budget.minAvailable;
  const auto& subject = *forecast->second.subject;
  const auto patches = subject.planner->decide(subject.unit, week.quietest).patches;
  return patches.empty() || patches.front().changes.empty() ? budget.minAvailable : patches.front().changes.front().to;
}

std::map<const Pod*, Cover> coverOf(const Census& census, const Forecast& week, const std::set<const Pod*>& remaining) {
  std::map<const Pod*, Cover> covers;
  if (census.budgets.empty()) return covers;
  const LabelIndex index(census.pods);
  for (const auto& [key, budget] : census.budgets) {
    auto pods = budget.selector ? index.select(key.ns, *budget.selector) : Pods{};
    std::erase_if(pods, [&](const Pod* pod) { return !remaining.contains(pod); });
    const auto total = std::ssize(pods);
    const auto allowed = workload::isAbsent(budget.maxUnavailable)
                             ? total - podsIn(minAvailableAtNight(budget, week), total)
                             : podsIn(budget.maxUnavailable, total);
    for (const auto* pod : pods) {
      auto& cover = covers[pod];
      if (cover.budget != nullptr) cover.second = &budget;
      if (cover.budget == nullptr) cover = {.budget = &budget, .exhausted = allowed <= 0};
    }
  }
  return covers;
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

void measure(NodeForecast& forecast, const Node& node, const Pods& pods, const Census& census, const Forecast& week) {
  Resources total;
  for (const auto* pod : pods) total += pod->requests;
  const bool byCpu = ratio(total.cores, node.allocatable.cores) >= ratio(total.bytes, node.allocatable.bytes);
  forecast.resource = byCpu ? "CPU" : "memory";
  const auto gpus = node.allocatable.of(gpu);
  if (gpus > 0) forecast.resource = "GPUs";
  const auto shareOf = [&](const Pod& pod) {
    if (gpus > 0) return pod.requests.of(gpu) / gpus;
    return byCpu ? ratio(pod.requests.cores, node.allocatable.cores)
                 : ratio(pod.requests.bytes, node.allocatable.bytes);
  };
  std::map<ObjectKey, double> shares;
  for (const auto* pod : pods) {
    shares[census.workloadOf(*pod)] += shareOf(*pod);
    forecast.share += shareOf(*pod);
    if (pod->belongsToNode()) forecast.daemonSetShare += shareOf(*pod);
  }
  for (const auto& [key, share] : shares) {
    const auto found = week.workloads.find(key);
    const bool sleeps = found != week.workloads.end() && found->second.whyAwake.empty();
    const bool couldSleep = !sleeps && key.kind() != "DaemonSet" && !week.platform.contains(key);
    forecast.tenants.push_back({.workload = key, .share = share, .couldSleep = couldSleep});
  }
  std::ranges::stable_sort(forecast.tenants, std::greater(), &NodeForecast::Tenant::share);
}

struct Bin {
  NodeForecast* forecast = nullptr;
  Resources room;
  bool takesPods = true;
  Pods movable;

  [[nodiscard]] bool fits(const Pod& pod) const { return takesPods && fitsInto(room, pod.requests); }
  void take(const Pod& pod, double sign) { room += pod.requests * -sign; }
};

/// Empties the cordoned and then the emptiest nodes first, onto the fullest.
void drain(std::vector<Bin> bins) {
  std::ranges::stable_sort(bins, std::greater(), [](const Bin& bin) {
    return std::tuple(bin.forecast->pinned(), bin.takesPods, bin.forecast->share);
  });
  for (auto bin = bins.rbegin(); bin != bins.rend() && !bin->forecast->pinned(); ++bin) {
    std::ranges::stable_sort(bin->movable, std::greater(), [](const Pod* pod) { return pod->requests.cores; });
    std::vector<std::pair<Bin*, const Pod*>> moves;
    for (const auto* pod : bin->movable) {
      const auto home = std::ranges::find_if(
          bins, [&](const Bin& other) { return &other != &*bin && !other.forecast->couldEmpty && other.fits(*pod); });
      if (home == bins.end()) break;
      home->take(*pod, 1);
      moves.emplace_back(&*home, pod);
    }
    bin->forecast->couldEmpty = moves.size() == bin->movable.size();
    for (const auto& [home, pod] : moves)
      bin->forecast->couldEmpty ? home->movable.push_back(pod) : home->take(*pod, -1);
  }
}

/// For each NodePool: what keeps its nodes that still have pods, and what keeps its empty ones.
std::map<std::string_view, std::array<std::optional<Blocker>, 2>> blockersOfPools(const Census& census,
                                                                                  const Forecast& week) {
  std::map<std::string_view, std::array<std::optional<Blocker>, 2>> blockers;
  for (const auto& [name, pool] : census.pools) {
    NodePool::Night night{week.quietest, week.quietUntil};
    for (const auto& entry : census.nodes) {
      if (entry.second.karpenterPool != name) continue;
      ++night.nodes;
      if (!entry.second.ready) ++night.notReady;
    }
    blockers[name] = {pool.blockerIn(night, false), pool.blockerIn(night, true)};
  }
  return blockers;
}

std::vector<NodeForecast> estimate(const Census& census, const Forecast& week, double threshold,
                                   const std::vector<Pod>& morePods = {}) {
  const auto remaining = remainingPods(census, week);
  auto covers = coverOf(census, week, remaining);
  auto byPool = blockersOfPools(census, week);
  std::map<std::string_view, Pods> byNode;
  for (const auto& [key, pod] : census.pods) {
    if (remaining.contains(&pod)) byNode[pod.node.view()].push_back(&pod);
  }
  for (const auto& pod : morePods) byNode[pod.node.view()].push_back(&pod);
  std::vector<NodeForecast> forecasts;
  forecasts.reserve(census.nodes.size());
  std::vector<Bin> bins;
  for (const auto& [name, node] : census.nodes) {
    if (node.billing == workload::Billing::NodeIsAPod)
      forecasts.push_back({.name = name, .couldEmpty = byNode[name].empty()});
    if (!node.isShared()) continue;
    const Eviction rules(census, node, week);
    auto& pods = byNode[name];
    std::erase_if(pods, [&](const Pod* pod) { return rules.ignores(*pod); });
    auto& forecast = forecasts.emplace_back(NodeForecast{.name = name, .karpenter = rules.isKarpenters()});
    auto& bin = bins.emplace_back(Bin{.forecast = &forecast, .room = node.allocatable, .takesPods = node.takesPods});
    measure(forecast, node, pods, census, week);
    forecast.overThreshold = !forecast.karpenter && forecast.share > threshold + 1e-9;
    if (auto blocker = rules.blockerOfNode()) forecast.blockers.push_back(std::move(*blocker));
    for (const auto* pod : pods) {
      bin.take(*pod, 1);
      if (!pod->belongsToNode()) bin.movable.push_back(pod);
      auto blocker = rules.blockerOf(*pod, covers[pod]);
      if (blocker || (forecast.overThreshold && !pod->belongsToNode())) forecast.pinnedBy.insert(pod->key.ns);
      if (blocker) forecast.blockers.push_back(std::move(*blocker));
    }
    if (const auto& blocker = byPool[node.karpenterPool].at(bin.movable.empty() ? 1 : 0))
      forecast.blockers.insert(forecast.blockers.begin(), *blocker);
  }
  drain(std::move(bins));
  return forecasts;
}

}  // namespace

std::vector<NodeForecast> nodesAtNight(const Census& census, const Forecast& week, double threshold) {
  auto forecasts = estimate(census, week, threshold);
  const auto awake = estimate(census, {.quietest = week.quietest, .quietUntil = week.quietUntil}, threshold,
                              sleepingPods(census, week));
  for (std::size_t index = 0; index < forecasts.size(); ++index)
    forecasts[index].couldEmptyAwake = forecasts[index].couldEmpty && awake[index].couldEmpty;
  return forecasts;
}

}  // namespace downscaler::survey
