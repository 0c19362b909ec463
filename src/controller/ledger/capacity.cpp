// How much of what slept really left the cluster.

#include <algorithm>
#include <ranges>

#include "downscaler/controller/ledger.hpp"

namespace downscaler::controller {
namespace {

using workload::Resources;

constexpr std::size_t daysRemembered = 7;
/// By then the nodes for a morning have come.
constexpr Seconds timeToWake = std::chrono::minutes(30);

/// The median, so that one day's surge does not make the others look like a saving.
Resources medianHighOf(const Capacity::Levels& levels) {
  const auto medianOf = [&](const auto& amountIn) {
    std::vector<double> amounts;
    amounts.reserve(levels.days.size());
    for (const auto& entry : levels.days) amounts.push_back(amountIn(entry.second.high));
    std::ranges::sort(amounts);
    return (amounts[(amounts.size() - 1) / 2] + amounts[amounts.size() / 2]) / 2;
  };
  Resources any;
  for (const auto& entry : levels.days) any = larger(any, entry.second.high);
  Resources median{medianOf(std::mem_fn(&Resources::cores)), medianOf(std::mem_fn(&Resources::bytes))};
  for (const auto& other : any.others)
    median.add(other.first.view(), medianOf([&](const Resources& high) { return high.of(other.first.view()); }));
  return median;
}

/// A node that was gone while the cluster was last awake has not gone for its sleep.
Resources usualLevelOf(const Capacity::Levels& levels) {
  auto median = medianHighOf(levels);
  for (const auto& entry : levels.days | std::views::reverse) {
    if (entry.second.awake) return smaller(median, *entry.second.awake);
  }
  return median;
}

}  // namespace

void Capacity::add(Instant start, Seconds length, const Nodes& nodes, const Resources& freed,
                   const Resources& baseline) {
  auto& [days, awakeSince] = levels;
  const auto date = std::chrono::floor<std::chrono::days>(start);
  days.erase(days.upper_bound(date), days.end());
  auto& today = days[date];
  today.high = larger(today.high, nodes.allocatable);
  while (days.size() > daysRemembered) days.erase(days.begin());

  const auto asleep = onNodes(freed);
  const bool isMostlyAwake = asleep.cores <= baseline.cores / 3;
  awakeSince = isMostlyAwake ? std::optional(std::min(awakeSince.value_or(start), start)) : std::nullopt;
  if (awakeSince && start + length > *awakeSince + timeToWake) {
    const auto level = nodes.allocatable + asleep;
    today.awake = smaller(today.awake.value_or(level), level);
  }

  const auto withoutSleep = larger(usualLevelOf(levels), baseline);
  const auto drop = larger(withoutSleep + (nodes.allocatable * -1), {});
  const auto seconds = static_cast<double>(length.count());
  removed += (nodes.areBilledByPod ? asleep : smaller(asleep, drop)) * seconds;
  removed = withFewNames(std::move(removed));
  nodeSeconds += nodes.count * seconds;
  covered += length;
}

}  // namespace downscaler::controller
