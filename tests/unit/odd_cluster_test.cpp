// The daemon and every operation that only reads, on clusters that nobody would mean. The sanitizers judge too.
#include "odd_cluster.hpp"

#include <fmt/core.h>

#include <fstream>

#include "downscaler/operations/json.hpp"
#include "downscaler/operations/ledgers.hpp"
#include "downscaler/operations/load.hpp"
#include "downscaler/operations/overview.hpp"
#include "downscaler/operations/unused.hpp"
#include "helpers.hpp"

namespace downscaler::simulator {
namespace {

using operations::Lookup;

void expectAWholeWeek(const operations::Explanation& unit, Instant now) {
  EXPECT_FALSE(unit.reason.empty()) << unit.key.describe();
  ASSERT_FALSE(unit.week.empty()) << unit.key.describe();
  EXPECT_EQ(unit.week.front().start, now);
  EXPECT_EQ(unit.week.back().end, now + schedule::oneWeek);
}

/// Units share a search if their prints are equal, so a print that lacks something gives one of them another's week.
void expectSharingToChangeNothing(const Lookup& lookup, const Lookup& same, Instant now) {
  const auto weeksOf = [now](const std::vector<operations::Choice>& choices) {
    std::map<workload::ObjectKey, std::string> weeks;
    for (const auto& [unit, settings] : choices) {
      for (const auto& entry : settings->planner.timeline(unit, now, now + schedule::oneWeek))
        weeks[unit.key] += fmt::format("{} {}; ", formatTimestamp(entry.start), nameOf(entry.state));
    }
    return weeks;
  };
  auto backwards = same.choices();
  std::ranges::reverse(backwards);
  EXPECT_EQ(weeksOf(lookup.choices()), weeksOf(backwards));
}

void askAsThePortal(const Lookup& lookup, const plan::Evidence& evidence, Instant now) {
  for (const auto& ns : lookup.namespaces()) {
    if (const auto overview = operations::overviewOf(lookup, evidence, ns, now)) {
      EXPECT_LE(overview->status.asleep, overview->status.workloads);
      EXPECT_LE(overview->status.notReady.size(), overview->status.meantToBeUp);
    }
    if (const auto forecast = operations::forecastOf(lookup, ns, now)) {
      EXPECT_LE(forecast->freed.hoursAsleep, 168);
    }
  }
  EXPECT_GT(operations::clusterPausedUntil(lookup, now).value_or(endOfTime), now);
}

void askEverything(const operations::Source& source, const Flags& flags, bool incomplete, Instant now) {
  const auto isJson = [](const json::Node& answer) { return json::Parser().tryParse(answer.dump()).exists(); };
  Lookup lookup(source, {}, flags.inForce(incomplete));
  plan::Evidence evidence;
  kube::runToEnd(source.client, [&](kube::Pipeline& steps) {
    operations::loadTargets(steps, lookup, now);
    steps.then([&] { operations::loadEvidence(steps, source, operations::statusAt(lookup, {}, now).items, evidence); });
  });
  const auto status = operations::statusAt(lookup, evidence, now);
  EXPECT_TRUE(isJson(toJson(status)) && isJson(toJson(operations::byNamespace(status))));

  const auto explained = operations::explanationAt(lookup, evidence, now, lookup.choices());
  EXPECT_EQ(explained.items.size(), status.items.size());
  EXPECT_TRUE(isJson(toJson(explained)));
  for (const auto& unit : explained.items) expectAWholeWeek(unit, now);
  askAsThePortal(lookup, evidence, now);
  EXPECT_TRUE(isJson(toJson(operations::planOf(lookup, now))));

  Lookup same(source, {}, flags.inForce(incomplete));
  operations::SurveyInput input;
  operations::LedgerSet ledgers;
  kube::runToEnd(source.client, [&](kube::Pipeline& steps) {
    operations::loadWeek(steps, lookup);
    operations::loadWeek(steps, same);
  });
  if (source.manifests != nullptr && !incomplete) {
    expectSharingToChangeNothing(lookup, same, now);
    EXPECT_THAT(operations::diff(lookup, same, now).groups, IsEmpty());
  }
  kube::runToEnd(source.client, [&](kube::Pipeline& steps) {
    operations::loadSurvey(steps, lookup, input);
    operations::loadLedgers(steps, lookup, std::nullopt, ledgers);
    operations::loadActivity(steps, same);
  });
  EXPECT_TRUE(isJson(findingsAsJson(
      operations::examine(lookup, input, {.at = now, .firstHour = std::chrono::floor<std::chrono::hours>(now)}))));
  EXPECT_THAT(ledgers.failures, IsEmpty());
  EXPECT_TRUE(isJson(toJson(operations::findUnused(same, now, schedule::oneDay, {}))));
}

void askOfFiles(const Simulation& sim, Instant now) {
  const auto path = fmt::format("{}odd-cluster-{}.json", testing::TempDir(), ::getpid());
  std::ofstream(path) << dumpOf(sim);
  const operations::Manifests manifests({path});
  std::filesystem::remove(path);
  askEverything({.manifests = &manifests}, sim.flags, false, now);
  for (const auto& finding : operations::lint(manifests, sim.flags.inForce().daemons.front(), now).findings)
    EXPECT_FALSE(finding.notice.message.empty());
}

void liveIn(std::uint64_t seed) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  Simulation sim(seed, at("2027-01-08T12:00:00Z"));
  unsigned patches = 0;
  sim.server.onOurPatch = [&](const Stored&, const Stored&, bool) { ++patches; };
  createOddCluster(sim);
  askOfFiles(sim, sim.loop.instant());

  sim.start();
  sim.loop.runFor(Seconds(20));
  disturb(sim);
  sim.loop.runFor(Seconds(20));
  kube::Client client(sim.loop, sim.network, sim.flags.client);
  askEverything({.client = &client}, sim.flags, seed % 5 == 0, sim.loop.instant());

  EXPECT_TRUE(sim.daemon()->controller->synced());
  EXPECT_THAT(sim.daemon()->controller->metrics(), HasSubstr("kubedownscaler_synced 1"));
  sim.loop.runFor(Seconds(90));
  patches = 0;
  sim.loop.runFor(Seconds(60));
  EXPECT_EQ(patches, 0) << "the writes do not cease";
}

/// For other seeds: ODD_CLUSTERS=FIRST,COUNT scripts/test -R OddClusters
TEST(OddClusters, CrashNothingAndGetAnAnswer) {
  const auto* chosen = std::getenv("ODD_CLUSTERS");
  const auto range = text::split(chosen != nullptr ? chosen : "1,10", ',');
  const auto first = static_cast<std::uint64_t>(text::parseInteger(range.at(0)).value());
  const auto count = static_cast<std::uint64_t>(text::parseInteger(range.at(1)).value());
  for (auto seed = first; seed < first + count && !HasFailure(); ++seed) {
    fmt::print("seed {}\n", seed);
    static_cast<void>(std::fflush(stdout));  // A sanitizer's exit would lose it.
    liveIn(seed);
  }
}

}  // namespace
}  // namespace downscaler::simulator
