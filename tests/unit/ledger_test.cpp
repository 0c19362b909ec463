// The ledger on virtual time, against the judge's own sum.
#include "downscaler/controller/ledger.hpp"

#include <fmt/core.h>

#include <random>

#include "accountant.hpp"
#include "downscaler/net/url.hpp"
#include "downscaler/support/gzip.hpp"
#include "fleet.hpp"
#include "helpers.hpp"
#include "judge.hpp"

namespace downscaler::simulator {
namespace {

using controller::Ledger;
using std::chrono::minutes;

class Ledgers : public testing::Test {
 protected:
  Ledgers() {
    sim.keepStory();
    sim.flags.options.ledgerNamespace = "downscaler";
    sim.apply(shop, R"({"metadata":{"labels":{"team":"checkout"},"annotations":{"downscaler/downtime":"always"}}})");
    sim.apply(web, R"({"spec": {"replicas": 3}})");
    Accountant::meter(sim, web);
    sim.store.observe([this](const Store::Event& event) { writes += event.after->id.starts_with(ledgers) ? 1 : 0; });
  }

  void pass(Duration time) { sim.loop.runFor(time); }
  void stopAll() {
    sim.stop(0);
    sim.stop(1);
    pass(Seconds(7));
    EXPECT_TRUE(sim.daemon(0) == nullptr && sim.daemon(1) == nullptr);
  }
  /// To within a few seconds of the three cores, and those after the last daemon has stopped.
  void expectAllBookedBut(Seconds lost = {}) {
    EXPECT_NEAR(accountant.booked(), accountant.coreSeconds() - (3.0 * static_cast<double>(lost.count() + 7)), 9);
  }
  Ledger ledger(const std::string& month) { return Ledger::read(parser.parse(sim.store.find(ledgers + month)->json)); }
  [[nodiscard]] std::ptrdiff_t linesWith(std::string_view words) const {
    return std::ranges::count_if(sim.story, [&](const auto& line) { return line.find(words) != std::string::npos; });
  }

  const Id shop = "namespaces//shop";
  const Id web = "deployments/shop/web";
  const Id ledgers = "configmaps/downscaler/downscaler-ledger-";
  json::Parser parser;
  int writes = 0;
  Simulation sim{1, at("2027-01-31T23:20:00Z")};
  Accountant accountant{sim};
};

TEST_F(Ledgers, AMonthsEndSplitsTheSumAndDaysCostOneWriteAnHour) {
  sim.start();
  pass(minutes(70));
  EXPECT_EQ(writes, 5);
  EXPECT_NEAR(accountant.booked("2027-01"), 3 * 40 * 60, 3);
  EXPECT_EQ(ledger("2027-01").end(), at("2027-02-01"));
  annotate(sim, shop, "downtime", "never");
  pass(minutes(90));
  EXPECT_EQ(writes, 7);
  EXPECT_NEAR(accountant.booked(), accountant.coreSeconds(), 6);
  stopAll();
  EXPECT_EQ(ledger("2027-02").covered, minutes(120));
  EXPECT_THAT(sim.story, testing::Not(testing::Contains(HasSubstr("WARNING"))));
}

TEST_F(Ledgers, AKillLosesOnlyWhatCameAfterTheLastWrite) {
  sim.start();
  pass(minutes(29));
  sim.kill();
  sim.start();
  pass(minutes(20));
  stopAll();
  expectAllBookedBut(minutes(14));
}

TEST_F(Ledgers, AStandbyGoesOnWhereAKilledLeaderLastWrote) {
  sim.flags.options.lease = {.ns = "downscaler", .identity = "pod"};
  sim.start(0);
  pass(Seconds(5));
  sim.start(1);
  pass(minutes(29));
  EXPECT_EQ(writes, 1);
  sim.kill(0);
  pass(minutes(20));
  stopAll();
  expectAllBookedBut();
}

TEST_F(Ledgers, TwoDaemonsLostRepliesAndFalse404sCountNothingTwice) {
  sim.network.rule = [this](const net::Request& request) {
    if (request.path.find("ledger") == std::string::npos || sim.loop.oneIn(2)) return Fault{};
    return request.method == "GET" ? Fault{Fault::Kind::Refused, 404} : Fault{Fault::Kind::ReplyLost};
  };
  sim.start(0);
  sim.start(1);
  pass(minutes(100));
  sim.network.rule = [](const net::Request&) { return Fault{}; };
  stopAll();
  expectAllBookedBut();
}

TEST_F(Ledgers, ADeletedNamespaceKeepsItsFiguresAndLabels) {
  sim.start();
  pass(minutes(5));
  sim.store.erase(web);
  sim.store.erase(shop);
  pass(minutes(30));
  const auto entry = ledger("2027-01").namespaces.at("shop");
  EXPECT_NEAR(entry.usage.asleep.cores, 900, 3);
  EXPECT_NEAR(entry.usage.secondsAsleep, 300, 1);
  EXPECT_EQ(lookup(entry.labels, "team"), "checkout");
}

TEST_F(Ledgers, WhatStaysUpAgainstTheScheduleIsBookedApart) {
  annotate(sim, web, "downtime-replicas", "1");
  annotate(sim, web, "wake-until", "2027-01-31T23:25:00Z");
  annotate(sim, shop, "downtime", "until 2027-01-31T23:32:00Z");
  sim.start();
  pass(minutes(8));
  annotate(sim, web, "exclude", "true");
  pass(minutes(8));
  const auto usage = ledger("2027-01").namespaces.at("shop").usage;
  EXPECT_NEAR(usage.woken.cores, 2 * 5 * 60, 4);
  EXPECT_NEAR(usage.asleep.cores, 2 * 3 * 60, 4);
  EXPECT_NEAR(usage.optedOut.cores, 2 * 4 * 60, 4);
}

TEST_F(Ledgers, APauseOfTheClusterIsNotChargedToTheTeams) {
  annotate(sim, shop, "downtime", "always");
  sim.start();
  pass(minutes(2));
  annotate(sim, shop, "downtime", "never");
  pass(minutes(1));
  sim.apply("configmaps/downscaler/downscaler-control",
            R"({"metadata": {"annotations": {"downscaler/paused-until": "forever"}}})");
  pass(minutes(1));
  annotate(sim, shop, "downtime", "always");
  pass(minutes(14));
  ASSERT_EQ(sim.object(web).number(field::replicas), 3);
  EXPECT_EQ(ledger("2027-01").namespaces.at("shop").usage.optedOut.cores, 0);
}

TEST_F(Ledgers, WhatWeFailToPutDownIsNotBooked) {
  sim.network.rule = [](const net::Request& request) {
    return request.path.find("deployments/web") != std::string::npos ? Fault{Fault::Kind::Refused, 403} : Fault{};
  };
  sim.start();
  pass(minutes(20));
  stopAll();
  EXPECT_EQ(accountant.booked(), 0);
  EXPECT_NEAR(ledger("2027-01").namespaces.at("shop").usage.baseline.cores, 3 * 20 * 60, 9);
}

TEST_F(Ledgers, OneThatCannotBeReadIsReportedOnceAndLeftAlone) {
  for (const auto* content :
       {R"({"data":{"format":"3"}})", R"({"data":{"format":"1"},"binaryData":{"ledger.json.gz":"AAAA"}})"}) {
    sim.story.clear();
    sim.apply(ledgers + "2027-01", content);
    const auto version = sim.store.find(ledgers + "2027-01")->version;
    sim.start();
    pass(minutes(16));
    stopAll();
    EXPECT_EQ(sim.store.find(ledgers + "2027-01")->version, version);
    EXPECT_EQ(linesWith("is left as it is"), 1);
  }
}

TEST_F(Ledgers, WithoutTheRightItIsOffWithOneLine) {
  sim.network.rule = [](const net::Request& request) {
    return request.path.find("ledger") != std::string::npos ? Fault{Fault::Kind::Refused, 403} : Fault{};
  };
  sim.start();
  pass(minutes(50));
  stopAll();
  EXPECT_EQ(linesWith("ledger"), linesWith("fault:") + 1);
}

TEST_F(Ledgers, ALastWriteThatFailsPromisesNoOther) {
  sim.start();
  pass(minutes(5));
  sim.network.rule = [](const net::Request&) { return Fault{Fault::Kind::Refused, 500}; };
  stopAll();
  EXPECT_EQ(linesWith("cannot write ConfigMap"), 1);
  EXPECT_EQ(linesWith("will try again"), 0);
}

TEST_F(Ledgers, AClockThatStepsAwayAndBackAddsNothing) {
  sim.start();
  for (const auto before : {minutes(5) + Seconds(0), minutes(10) - Seconds(10)}) {
    pass(before);
    sim.loop.setSkew(std::chrono::hours(8));
    pass(Seconds(7));
    sim.loop.setSkew({});
  }
  pass(minutes(10));
  stopAll();
  expectAllBookedBut();
  EXPECT_EQ(sim.store.find(ledgers + "2027-02"), nullptr);
}

TEST_F(Ledgers, AClockThatWasAheadForHoursCostsNeitherSleepNorAddsAny) {
  sim.loop.skipTo(at("2027-01-10T00:00:00Z"));
  sim.start();
  for (const auto skew : {0, 8, 0}) {
    sim.loop.setSkew(std::chrono::hours(skew));
    pass(minutes(100));
  }
  stopAll();
  expectAllBookedBut();
  EXPECT_LT(ledger("2027-01").end(), at("2027-01-10T05:01:00Z"));
}

TEST_F(Ledgers, TimeWithoutTheApiServerIsNeitherCountedNorCovered) {
  sim.start();
  pass(minutes(5));
  sim.network.setDown(true);
  sim.apply(web, R"({"spec": {"replicas": 3}, "metadata": {"annotations": {"downscaler/downtime": "never"}}})");
  pass(minutes(5));
  sim.network.setDown(false);
  pass(minutes(2));
  stopAll();
  EXPECT_NEAR(accountant.booked(), accountant.coreSeconds(), 6);
  EXPECT_NEAR(static_cast<double>(ledger("2027-01").covered.count()), 7 * 60, 12);
}

TEST_F(Ledgers, TwoInstancesWithOtherScopesShareOne) {
  sim.apply("namespaces//lab", R"({"metadata":{"annotations":{"downscaler/downtime":"always"}}})");
  sim.apply("deployments/lab/web", R"({"spec": {"replicas": 5}})");
  Accountant::meter(sim, "deployments/lab/web");
  for (const auto& [instance, ns] : {std::pair(0U, "shop"), std::pair(1U, "lab")}) {
    sim.flags.config.filters.namespaces = {ns};
    sim.flags.options.ledgerScope = ns;
    sim.start(instance);
  }
  pass(minutes(35));
  stopAll();
  for (const auto& [ns, cores] : {std::pair("shop", 3), std::pair("lab", 5)}) {
    EXPECT_NEAR(ledger("2027-01").namespaces.at(ns).usage.asleep.cores / cores, 35 * 60, 17) << ns;
  }
  EXPECT_EQ(ledger("2027-01").covered, minutes(35));
}

TEST_F(Ledgers, TheSeriesOfADeletedNamespaceGoWithOrWithoutOne) {
  for (const auto* ns : {"", "downscaler"}) {
    sim.flags.options.ledgerNamespace = ns;
    sim.apply(shop, R"({"metadata":{"annotations":{"downscaler/downtime":"always"}}})");
    sim.apply(web, R"({"spec": {"replicas": 3}})");
    sim.apply("deployments/shop/fought", R"({"spec": {"replicas": 3}})");
    sim.neighbours.enforce("deployments/shop/fought", 3);
    Accountant::meter(sim, web);
    sim.start();
    pass(minutes(2));
    auto& controller = *sim.daemon()->controller;
    controller.noteWake(Symbol("shop"));
    for (const auto* series : {"saved_cpu_core_seconds_total", "fights_total"}) {
      EXPECT_THAT(controller.metrics(), HasSubstr(series + std::string(R"({namespace="shop"})")));
    }
    for (const auto& id : {web, Id("deployments/shop/fought"), shop}) sim.store.erase(id);
    pass(Seconds(5));
    EXPECT_THAT(controller.metrics(), testing::Not(HasSubstr("shop")));
    stopAll();
  }
}

TEST_F(Ledgers, TwentyFourMonthsAreKept) {
  for (const auto* name : {"2025-01", "2025-02", "notes"}) sim.apply(ledgers + name, "{}");
  sim.start();
  pass(minutes(16));
  EXPECT_EQ(sim.store.find(ledgers + "2025-01"), nullptr);
  EXPECT_NE(sim.store.find(ledgers + "2025-02"), nullptr);
  EXPECT_NE(sim.store.find(ledgers + "notes"), nullptr);
}

TEST_F(Ledgers, AMonthOfFormatOneGoesOnInFormatTwoWithAllThatItHad) {
  const auto fixture = readSettingsFile(TEST_DATA "/ledger-1.json");
  const auto before = Ledger::read(parser.parse(fixture));
  const auto& [name, entry] = *before.namespaces.begin();
  EXPECT_EQ(lookup(entry.labels, "team"), "checkout");
  EXPECT_GT(entry.usage.asleep.of("nvidia.com/gpu"), 0);
  EXPECT_GT(entry.usage.baseline.cores, entry.usage.asleep.cores);
  EXPECT_EQ(entry.mornings.size(), 1);
  EXPECT_EQ(before.withoutCosts, Seconds(0));
  EXPECT_EQ(before.capacity.levels.days.begin()->second.high.cores, 8);

  sim.loop.skipTo(at("2027-01-20T00:00:00Z"));
  sim.apply("nodes//a", R"({"status": {"allocatable": {"cpu": "8"}}})");
  sim.apply(ledgers + "2027-01", fixture);
  sim.start();
  pass(minutes(16));
  const auto stored = parser.parse(sim.store.find(ledgers + "2027-01")->json);
  EXPECT_EQ(stored["data"]["format"].text(), "2");
  EXPECT_FALSE(stored["binaryData"]["costs.json.gz"].exists() || stored["binaryData"]["mornings.json.gz"].exists());
  const auto after = ledger("2027-01");
  EXPECT_EQ(after.namespaces.at(name).labels, entry.labels);
  EXPECT_EQ(after.namespaces.at(name).usage, entry.usage);
  EXPECT_EQ(after.namespaces.at(name).mornings, entry.mornings);
  EXPECT_EQ(after.capacity.removed, before.capacity.removed);
  EXPECT_EQ(after.covered, before.covered + minutes(15));
  EXPECT_NEAR(after.namespaces.at("shop").usage.asleep.cores, 3 * 15 * 60, 9);
}

TEST(LedgerFormat, FormatTwoIsReadWholeAndWrittenAsItWas) {
  json::Parser parser;
  const auto fixture = parser.parse(readSettingsFile(TEST_DATA "/ledger-2.json"));
  const auto contentOf = [](json::View configMap) {
    return gunzip(net::decodeBase64(configMap["binaryData"]["ledger.json.gz"].text()), mebibyte);
  };
  auto ledger = Ledger::read(fixture);
  EXPECT_EQ(ledger.namespaces.begin()->second.mornings.size(), 1);
  EXPECT_EQ(contentOf(json::Parser().parse(ledger.toConfigMap().dump())), contentOf(fixture));
}

controller::Usage totalOf(const Ledger& ledger, std::string_view team) {
  controller::Usage sum;
  const auto add = [&](const Ledger::Entry& entry) {
    if (lookup(entry.labels, "team") == team) sum += entry.usage;
  };
  for (const auto& entry : ledger.namespaces) add(entry.second);
  std::ranges::for_each(ledger.joined, add);
  sum.secondsAsleep = 0;
  return sum;
}

TEST(LedgerFormat, TooManyPreviewsLoseTheirNamesAndNoTeamItsTotal) {
  std::mt19937_64 chance(1);
  Ledger ledger{.month = controller::parseMonth("2027-01")};
  for (int number = 0; number < 40'000; ++number) {
    auto& [labels, usage, mornings] = ledger.namespaces[fmt::format("preview-{:016x}", chance())];
    labels = {{Symbol("team"), Symbol(fmt::format("t{}", number % 40))},
              {Symbol("pr"), Symbol(std::to_string(number))}};
    for (auto* part : {&usage.asleep, &usage.baseline}) {
      part->cores = static_cast<double>(chance() >> 40U);
      part->add("nvidia.com/gpu", static_cast<double>(chance() >> 44U));
    }
  }
  ledger.namespaces["shop"] = {.usage = {.baseline = {1e9}}};
  const auto expected = totalOf(ledger, "t7");
  const auto read = Ledger::read(json::Parser().parse(ledger.toConfigMap().dump()));
  EXPECT_EQ(totalOf(read, "t7"), expected);
  EXPECT_EQ(read.joined.size(), 40);
  EXPECT_TRUE(read.namespaces.contains("shop"));
  EXPECT_THAT(read.droppedLabels, ElementsAre("pr"));
}

TEST_F(Ledgers, ATemplateWithThousandsOfResourcesCostsNobodyTheirGpus) {
  std::string limits = R"("nvidia.com/gpu":"1")";
  for (int number = 0; number < 11'000; ++number) limits += fmt::format(R"(,"example.com/part-{}":"5")", number);
  sim.apply(web, R"({"spec":{"template":{"spec":{"containers":[{"resources":{"limits":{)" + limits + "}}}]}}}}");
  sim.start();
  pass(minutes(16));
  const auto asleep = ledger("2027-01").namespaces.at("shop").usage.asleep;
  EXPECT_EQ(asleep.others.size(), workload::mostResourceNames + 1);
  EXPECT_NEAR(asleep.of("nvidia.com/gpu"), 3 * 15 * 60, 9);
  EXPECT_NEAR(asleep.of(workload::resource::rest) / asleep.of("nvidia.com/gpu"), 5 * (11'000 - 15), 1);
}

TEST(RemovedCores, AreNearTheTruthAndNeverFarAboveIt) {
  for (const auto& [options, least] :
       {std::pair(FleetOptions{.hasASpareNode = true}, 0.9), {{.seed = 2, .timeZones = 3}, 0.75}}) {
    const auto [truth, booked] = removalInAWeek(options);
    EXPECT_THAT(booked / truth, AllOf(testing::Ge(least), testing::Le(1.05)));
  }
  EXPECT_EQ(removalInAWeek({.timeZones = 3, .isFixed = true}).booked, 0);
}

TEST(LedgerFormat, OneThatUnpacksToMillionsOfValuesIsRefusedUnparsed) {
  std::string content = "[0";
  while (content.size() < 4 * mebibyte) content += ",0,0,0,0,0,0,0,0";
  auto object = Ledger{.month = controller::parseMonth("2027-01")}.toConfigMap();
  object.setAt({"binaryData", "ledger.json.gz"}, net::encodeBase64(gzip(content + "]")));
  EXPECT_THAT(errorOf([&] { Ledger::read(json::Parser().parse(object.dump())); }), HasSubstr("1000000 values"));
}

TEST(LedgerFormat, FiveThousandNamespacesFitAndLabelsGoBeforeFigures) {
  std::mt19937_64 chance(1);
  const auto noise = [&] {
    return fmt::format("{:016x}{:016x}{:016x}{:015x}", chance(), chance(), chance(), chance() >> 4U);
  };
  const auto figure = [&] {
    return workload::Resources{static_cast<double>(chance() >> 34U) / 1000, static_cast<double>(chance() >> 14U)};
  };
  Ledger ledger{.month = controller::parseMonth("2027/1")};
  for (int number = 0; number < 5000; ++number) {
    auto& [labels, usage, mornings] = ledger.namespaces[noise()];
    usage = {figure(), figure(), figure(), figure(), 1234};
    for (auto* part : {&usage.asleep, &usage.baseline}) part->add("nvidia.com/gpu", figure().cores);
    labels.push_back({Symbol("team"), Symbol(fmt::format("t{}", number % 40))});
    for (const auto* key : {"a", "b", "c", "d"}) labels.push_back({Symbol(key), Symbol(noise())});
  }

  json::Parser parser;
  const auto object = parser.parse(ledger.toConfigMap().dump());
  EXPECT_LE(object["binaryData"]["ledger.json.gz"].text().size() / 4 * 3, 1U << 20U);
  const auto read = Ledger::read(object);
  EXPECT_EQ(read.namespaces.size(), 5000);
  EXPECT_GT(read.namespaces.begin()->second.usage.baseline.of("nvidia.com/gpu"), 0);
  EXPECT_FALSE(read.droppedLabels.empty());
  EXPECT_TRUE(lookup(read.namespaces.begin()->second.labels, "team"));
  EXPECT_EQ(read.namespaces.begin()->second.usage.woken.cores, ledger.namespaces.begin()->second.usage.woken.cores);
}

}  // namespace
}  // namespace downscaler::simulator
