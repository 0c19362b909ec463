#include "fleet.hpp"

#include <fmt/core.h>

#include <cmath>

#include "downscaler/controller/ledger.hpp"
#include "judge.hpp"
#include "node_autoscaler.hpp"

namespace downscaler::simulator {
namespace {

using std::chrono::minutes;

constexpr int minutesInAWeek = 7 * 24 * 60;

class Fleet {
 public:
  explicit Fleet(const FleetOptions& options)
      : options_(options), simulation_(options.seed, parseTimestamp("2027-01-04T00:00:00Z")) {
    simulation_.flags.options.ledgerNamespace = "downscaler";
    simulation_.flags.client.watchTimeout = std::chrono::hours(6);
    for (auto team = chance_.between(6, 30); team > 0; --team) addTeam(static_cast<std::size_t>(team));
    // The cluster's own pods, which the daemon knows nothing of.
    for (auto pod = chance_.between(4, 16); pod > 0; --pod)
      unmanaged_[fmt::format("system-{}", pod)] = oneOf({0.1, 0.25, 0.5});
    settings_ = {
        .nodeCores = oneOf({4, 8, 16}), .daemonSetCores = oneOf({0.1, 0.25, 0.5}), .threshold = oneOf({0.5, 1})};
  }

  Removal live() {
    const auto awake = pods();
    NodeAutoscaler withoutSleep(settings_);
    for (int minute = 0; minute < 120; ++minute) withoutSleep.passAMinute(awake);
    auto withSleep = withoutSleep;

    chance_.runFor(minutes(chance_.between(0, minutesInAWeek)));
    const auto spareGoesAt = options_.hasASpareNode ? chance_.between(0, minutesInAWeek) : -1;
    showNodes(withSleep, spareGoesAt >= 0);
    simulation_.start();
    Removal removal;
    for (int minute = 0; minute < minutesInAWeek; ++minute) {
      const auto running = pods();
      if (!options_.isFixed) {
        withoutSleep.passAMinute(awake);
        withSleep.passAMinute(running);
      }
      showNodes(withSleep, minute < spareGoesAt);
      const auto fewer = std::ssize(withoutSleep.nodes()) - std::ssize(withSleep.nodes());
      removal.truth +=
          std::clamp(static_cast<double>(fewer) * settings_.nodeCores, 0.0, coresOf(awake) - coresOf(running)) / 60;
      chance_.runFor(minutes(1));
    }
    simulation_.stop();
    chance_.runUntil([this] { return simulation_.daemon() == nullptr; });
    const auto stored = simulation_.store.find("configmaps/downscaler/downscaler-ledger-2027-01");
    removal.booked = controller::Ledger::read(json::Parser().parse(stored->json)).capacity.removed.cores / 3600;
    return removal;
  }

 private:
  double oneOf(const std::vector<double>& choices) { return choices.at(chance_.randomBelow(choices.size())); }

  static double coresOf(const NodeAutoscaler::Pods& pods) {
    double cores = 0;
    for (const auto& pod : pods) cores += pod.second;
    return cores;
  }

  void addTeam(std::size_t team) {
    constexpr std::array zones{"Europe/Berlin", "America/Los_Angeles", "Asia/Singapore"};
    const auto ns = fmt::format("team-{}", team);
    simulation_.apply(idOf("namespaces", "", ns), "{}");
    const auto begin = chance_.between(7, 9);
    const auto hours = fmt::format("Mon-Fri {:02}:00-{}:00 {}", begin, begin + chance_.between(10, 12),
                                   zones.at(team % options_.timeZones));
    if (!chance_.oneIn(10)) annotate(simulation_, idOf("namespaces", "", ns), "uptime", hours);
    for (auto number = chance_.between(2, 6); number > 0; --number) {
      const auto id = idOf("deployments", ns, fmt::format("app-{}", number));
      const auto cores = coresById_[id] = oneOf({0.1, 0.25, 0.5, 1, 2});
      simulation_.apply(
          id,
          fmt::format(
              R"({{"spec":{{"replicas":{},"template":{{"spec":{{"containers":[{{"resources":{{"requests":{{"cpu":"{}"}}}}}}]}}}}}}}})",
              chance_.between(1, 3), cores));
    }
  }

  [[nodiscard]] NodeAutoscaler::Pods pods() const {
    auto all = unmanaged_;
    for (const auto& [id, cores] : coresById_) {
      for (auto pod = simulation_.object(id).number(field::replicas).value_or(0); pod > 0; --pod)
        all[id + std::to_string(pod)] = cores;
    }
    return all;
  }

  void showNodes(const NodeAutoscaler& autoscaler, bool withSpare) {
    auto numbers = autoscaler.nodes();
    if (withSpare) numbers.push_back(0);
    const auto idOfNode = [](int number) { return idOf("nodes", "", fmt::format("node-{}", number)); };
    for (const auto number : shown_) {
      if (std::ranges::count(numbers, number) == 0) simulation_.store.erase(idOfNode(number));
    }
    for (const auto number : numbers) {
      if (std::ranges::count(shown_, number) == 0)
        simulation_.apply(idOfNode(number),
                          fmt::format(R"({{"status":{{"allocatable":{{"cpu":"{}"}}}}}})", settings_.nodeCores));
    }
    shown_ = std::move(numbers);
  }

  FleetOptions options_;
  Simulation simulation_;
  VirtualLoop& chance_ = simulation_.loop;
  NodeAutoscaler::Settings settings_;
  std::map<Id, double> coresById_;
  NodeAutoscaler::Pods unmanaged_;
  std::vector<int> shown_;
};

}  // namespace

Removal removalInAWeek(const FleetOptions& options) { return Fleet(options).live(); }

std::string compareRemovals(std::uint64_t firstSeed, std::uint64_t seeds) {
  std::string table =
      "| World | Core-hours that really left | In the ledger | Lowest week | Highest week |\n|---|---|---|---|---|\n";
  for (auto [name, options] : std::initializer_list<std::pair<const char*, FleetOptions>>{
           {"One time zone", {}},
           {"One time zone, and a spare node that goes", {.hasASpareNode = true}},
           {"Three time zones", {.timeZones = 3}},
           {"Three time zones, and a spare node that goes", {.timeZones = 3, .hasASpareNode = true}},
           {"A fixed size", {.timeZones = 3, .isFixed = true}}}) {
    Removal sum;
    std::vector<double> shares;
    for (options.seed = firstSeed; options.seed < firstSeed + seeds; ++options.seed) {
      const auto [truth, booked] = removalInAWeek(options);
      sum = {sum.truth + truth, sum.booked + booked};
      if (truth > 0) shares.push_back(100 * booked / truth);
    }
    table += shares.empty()
                 ? fmt::format("| {} | 0 | {:.0f} | | |\n", name, sum.booked)
                 : fmt::format("| {} | {:.0f} | {:.0f}% | {:.0f}% | {:.0f}% |\n", name, sum.truth,
                               100 * sum.booked / sum.truth, std::ranges::min(shares), std::ranges::max(shares));
  }
  return table;
}

}  // namespace downscaler::simulator
