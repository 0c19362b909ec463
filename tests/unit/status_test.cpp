// The ConfigMap downscaler-status: its format, its history, and how the daemon keeps it.
#include <fmt/core.h>

#include "downscaler/controller/history.hpp"
#include "downscaler/controller/published_status.hpp"
#include "helpers.hpp"
#include "judge.hpp"
#include "status_judge.hpp"

namespace downscaler::simulator {
namespace {

using controller::History;
using controller::HistoryEntry;
using controller::PublishedStatus;
using Told = HistoryEntry::Event;
using testing::Contains;
using testing::IsEmpty;

const Instant evening = at("2027-01-08T19:00:00Z");

HistoryEntry entryOf(Told event, const std::string& name, Instant time, const std::string& reason = "its hours") {
  return {.at = time, .event = event, .reason = Symbol(reason), .workloads = {Symbol("deployment/" + name)}};
}

History stored(const History& history, Instant now, std::size_t room = controller::mostStatusBytes) {
  const auto encoded = controller::encodeHistory(history, now, room);
  EXPECT_LE(encoded.size(), room);
  auto configMap = json::Node::object();
  configMap.setAt({"data", "history.downscaler.json"}, encoded);
  return controller::historyIn(json::Parser().parse(configMap.dump()));
}

TEST(StatusFormat, FormatOneIsReadWhole) {
  json::Parser parser;
  const auto configMap = parser.parse(readSettingsFile(TEST_DATA "/status-1.json"));
  const auto all = PublishedStatus::readAll(configMap, Symbol("shop"));
  ASSERT_EQ(all.size(), 1);
  const auto& status = all.front();
  EXPECT_EQ(status.daemonsNamespace(), "downscaler");
  const auto* web = status.find({Symbol("shop"), Symbol("Deployment.apps"), "web"});
  ASSERT_NE(web, nullptr);
  EXPECT_TRUE(web->asleep);
  EXPECT_EQ(web->verdict.state, plan::State::Down);
  EXPECT_EQ(web->verdict.nextChange, at("2027-01-11T08:00:00Z"));
  EXPECT_EQ(web->details.value().week.at(1).end, at("2027-01-11T19:00:00Z"));
  EXPECT_THAT(web->details->settings, Contains(testing::Field(&plan::Details::Setting::key, "uptime")));
  ASSERT_EQ(status.overrides.size(), 1);
  EXPECT_EQ(status.overrides.front().by, "on-call@example.com");
  EXPECT_EQ(controller::sizesIn(configMap).at(0).saved.count(workload::state::original), 3);
  const auto history = controller::historyIn(configMap);
  ASSERT_FALSE(history.empty());
  EXPECT_EQ(history.back().event, Told::Slept);
  EXPECT_EQ(history.back().at, evening);
  EXPECT_EQ(controller::encodeHistory(history, evening, controller::mostStatusBytes),
            configMap["data"]["history.downscaler.json"].text());

  // What is read is written again as it was.
  const auto key = controller::keyOf(controller::StatusPart::Decisions, status.daemon);
  EXPECT_EQ(status.encode(controller::mostStatusBytes), configMap["data"][key].text());
}

TEST(StatusFormat, ALongHistoryIsPacked) {
  History history;
  for (int hours = 300; hours > 0; --hours)
    history.push_back(
        {.at = evening - std::chrono::hours(hours), .event = Told::Late, .workloads = {Symbol("deployment/web")}});
  EXPECT_LT(controller::encodeHistory(history, evening, controller::mostStatusBytes).size(), 3000);
  EXPECT_EQ(stored(history, evening).size(), 300);

  json::Parser parser;
  const auto fixture = controller::historyIn(parser.parse(readSettingsFile(TEST_DATA "/status-1-packed.json")));
  ASSERT_EQ(fixture.size(), 100);
  EXPECT_EQ(
      fixture.back().toJson().dump(),
      R"({"at":"2027-01-08T19:00:00Z","event":"slept","reason":"a sleep","by":"","workloads":["deployment/web"]})");
}

TEST(StatusFormat, WhatIsGarbledOrOfAnotherFormatIsNoStatus) {
  for (const auto* text :
       {"", "{", "[]", R"({"statusFormat": 2, "updated": "2027-01-08T19:00:00Z"})",
        R"({"statusFormat": 1, "updated": "soon", "decisions": 7})", R"({"statusFormat": 1, "gzip": "AAAA"})"}) {
    auto configMap = json::Node::object();
    for (const auto part : controller::statusParts) configMap.setAt({"data", controller::keyOf(part, "a")}, text);
    json::Parser parser;
    const auto view = parser.parse(configMap.dump());
    EXPECT_THAT(PublishedStatus::readAll(view, Symbol("shop")), IsEmpty()) << text;
    EXPECT_THAT(controller::historyIn(view), IsEmpty()) << text;
    EXPECT_THAT(controller::sizesIn(view), IsEmpty()) << text;
  }
}

TEST(HistoryEntries, OneNamesTwentyWorkloadsAndCountsTheRest) {
  History history;
  for (int number = 0; number < 33; ++number)
    addEntry(history, entryOf(Told::Slept, fmt::format("app-{}", number), evening + Seconds(number)));
  addEntry(history, entryOf(Told::Slept, "other", evening + Seconds(40), "a sleep"));
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history.front().workloads.size(), 20);
  EXPECT_EQ(history.front().more, 13);
  EXPECT_EQ(stored(history, evening), history);
}

TEST(HistoryEntries, TheSameTurnIsToldOnceAndAnotherTurnAgain) {
  History history;
  for (const auto& [event, seconds] :
       {std::pair(Told::Slept, 0), {Told::Woke, 30}, {Told::Slept, 0}, {Told::Woke, 200}, {Told::Slept, 60}})
    addEntry(history, entryOf(event, "web", evening + Seconds(seconds)));
  const auto eventIs = [](Told event) { return testing::Field(&HistoryEntry::event, event); };
  EXPECT_THAT(history, ElementsAre(eventIs(Told::Slept), eventIs(Told::Woke), eventIs(Told::Slept)));
}

TEST(HistoryEntries, TheTurnsOfWorkloadsThatAreOnlyCountedStayApart) {
  History history;
  const auto turn = [&](Told event, int first, int end, int seconds) {
    for (int number = first; number < end; ++number) {
      auto entry = entryOf(event, fmt::format("app-{}", number % 100), evening + Seconds(seconds));
      entry.previousTurn = entry.at - Seconds(10);
      addEntry(history, entry);
    }
  };
  // Each wave has an order of its own, and so names others.
  turn(Told::Slept, 0, 100, 0);
  turn(Told::Woke, 30, 130, 10);
  turn(Told::Slept, 60, 160, 20);
  turn(Told::Woke, 90, 91, 30);
  std::vector<std::size_t> sizes;
  for (const auto& entry : history) sizes.push_back(entry.size());
  EXPECT_THAT(sizes, ElementsAre(100, 100, 100, 1));
}

TEST(HistoryEntries, TwoGroupsThatTurnAtOneEdgeHaveAnEntryEach) {
  History history;
  for (int number = 0; number < 200; ++number)
    addEntry(history, entryOf(number % 2 == 0 ? Told::Slept : Told::Woke, fmt::format("app-{}", number),
                              evening + Seconds(number / 50)));
  EXPECT_EQ(history.size(), 2);
}

TEST(HistoryEntries, ASecondDaemonsWakeIsToldOnceAlthoughOthersHaveSleptSince) {
  History history{entryOf(Told::Woke, "night-shift", evening)};
  for (int number = 0; number < 30; ++number)
    addEntry(history, entryOf(Told::Slept, fmt::format("app-{}", number), evening + Seconds(1)));
  addEntry(history, entryOf(Told::Woke, "night-shift", evening + Seconds(2)));
  EXPECT_EQ(history.size(), 2);
}

TEST(HistoryEntries, ATurnWithNoReplyIsToldUnlessAnotherDaemonHasToldItSinceOurLastOne) {
  auto doubtful = entryOf(Told::Slept, "web", evening + Seconds(20));
  doubtful.isDoubtful = true;
  doubtful.previousTurn = evening + Seconds(10);
  const auto sizeWith = [&](int sleptAt) {
    History history{entryOf(Told::Slept, "web", evening + Seconds(sleptAt)),
                    entryOf(Told::Woke, "web", doubtful.previousTurn)};
    addEntry(history, doubtful);
    return history.size();
  };
  EXPECT_EQ(sizeWith(10), 2);
  EXPECT_EQ(sizeWith(9), 3);

  auto other = entryOf(Told::Slept, "api", doubtful.at);
  other.isDoubtful = true;
  History news{other};
  addNews(news, doubtful);
  EXPECT_EQ(news.size(), 2);

  History wave{entryOf(Told::Slept, "api", doubtful.at)};
  addEntry(wave, doubtful);
  EXPECT_THAT(wave, ElementsAre(testing::Property(&HistoryEntry::size, 2)));
}

TEST(HistoryEntries, TheOldestGoFirst) {
  History history;
  for (int number = 0; number < 700; ++number)
    history.push_back(entryOf(Told::Late, "web", evening + std::chrono::minutes(10 * number)));
  const auto last = history.back().at;
  EXPECT_EQ(stored(history, last), History(history.end() - 500, history.end()));
  EXPECT_EQ(stored(history, last + (14 * schedule::oneDay)), History{history.back()});
  const auto few = stored(history, last, 1000);
  ASSERT_FALSE(few.empty());
  EXPECT_EQ(few, History(history.end() - std::ssize(few), history.end()));
}

class KeepingAStatus : public testing::Test {
 protected:
  KeepingAStatus() {
    sim.keepStory();
    sim.apply("namespaces//shop", "{}");
    annotate(sim, "namespaces//shop", "uptime", "Mon-Fri 08:00-19:00 UTC");
    sim.apply(web, R"({"spec": {"replicas": 3}})");
    sim.network.rule = [this](const net::Request& request) {
      const bool isOfStatus = request.path.find("/downscaler-status") != std::string::npos;
      if (request.method == "PATCH") writes += isOfStatus ? 's' : 'w';
      return isOfStatus && request.method == "PATCH" ? faultOfStatus : Fault{};
    };
  }

  void passUntil(const char* time) { sim.loop.runFor(at(time) - sim.loop.instant()); }
  void fallAsleep() {
    sim.start();
    passUntil("2027-01-08T19:01:00Z");
    ASSERT_EQ(replicas(), 0);
  }
  [[nodiscard]] std::optional<std::int64_t> replicas() const { return sim.object(web).number(field::replicas); }
  [[nodiscard]] json::View configMap() { return parser.parse(sim.store.find(statusIdOf("shop"))->json); }
  [[nodiscard]] std::vector<std::string> events() {
    std::vector<std::string> lines;
    for (const auto& entry : controller::historyIn(configMap()))
      lines.push_back(
          fmt::format("{} {} {}", formatTimestamp(entry.at).substr(8, 8), nameOf(entry.event), entry.size()));
    return lines;
  }

  const Id web = "deployments/shop/web";
  Simulation sim{1, at("2027-01-08T18:50:00Z")};
  json::Parser parser;
  std::string writes;
  Fault faultOfStatus;
};

TEST_F(KeepingAStatus, AWaveCostsAtMostThreeWritesAndANightNone) {
  for (int number = 0; number < 99; ++number)
    sim.apply(fmt::format("deployments/shop/app-{}", number), R"({"spec": {"replicas": 2}})");
  sim.start();
  passUntil("2027-01-08T18:59:00Z");
  EXPECT_EQ(std::exchange(writes, ""), "s");
  passUntil("2027-01-08T19:10:00Z");
  EXPECT_EQ(std::exchange(writes, ""), "s" + std::string(100, 'w') + "s");
  passUntil("2027-01-09T07:00:00Z");
  EXPECT_EQ(writes, "");
  passUntil("2027-01-11T09:00:00Z");
  EXPECT_LE(std::ranges::count(writes, 's'), 3);
  EXPECT_THAT(events(), ElementsAre("08T19:00 slept 100", "11T08:00 woke 100", "11T08:00 ready 100"));
  EXPECT_THAT(controller::sizesIn(configMap()), IsEmpty());
}

TEST_F(KeepingAStatus, QuickTurnsOfALargeNamespaceAreEachCountedWhole) {
  for (int number = 0; number < 49; ++number)
    sim.apply(fmt::format("deployments/shop/app-{}", number), R"({"spec": {"replicas": 2}})");
  // It wakes last and sleeps first.
  annotate(sim, "deployments/shop/app-0", "wake-after", "deployment/web");
  fallAsleep();
  for (const auto* uptime : {"always", "never"}) {
    annotate(sim, "namespaces//shop", "uptime", uptime);
    sim.loop.runFor(Seconds(25));
  }
  std::size_t slept = 0;
  for (const auto& entry : controller::historyIn(configMap())) slept += entry.event == Told::Slept ? entry.size() : 0;
  EXPECT_EQ(slept, 100);
}

TEST_F(KeepingAStatus, AChainHasItsSizesCopiedAtOnce) {
  constexpr int steps = 40;
  for (int number = 0; number < steps; ++number) {
    const auto id = fmt::format("deployments/shop/app-{}", number);
    sim.apply(id, R"({"spec": {"replicas": 2}})");
    annotate(sim, id, "wake-after", number == 0 ? "deployment/web" : fmt::format("deployment/app-{}", number - 1));
  }
  sim.start();
  passUntil("2027-01-08T19:09:00Z");
  EXPECT_EQ(replicas(), 0);
  EXPECT_LT(std::ranges::count(writes, 's'), steps);
}

TEST_F(KeepingAStatus, ALargeNamespaceIsDecidedAgainLessOften) {
  const auto idOf = [](int number) { return fmt::format("deployments/shop/app-{}", number); };
  for (int number = 0; number < 999; ++number) sim.apply(idOf(number), R"({"spec": {"replicas": 2}})");
  sim.start();
  passUntil("2027-01-08T19:05:00Z");
  writes.clear();
  for (int number = 0; number < 50; ++number) {
    annotate(sim, idOf(number), "uptime", "always");
    sim.loop.runFor(net::Millis(100));
  }
  sim.loop.runFor(Seconds(3));
  EXPECT_EQ(std::ranges::count(writes, 'w'), 50);
  EXPECT_LE(std::ranges::count(writes, 's'), 4);
  EXPECT_EQ(controller::sizesIn(configMap()).size(), 950U);
}

TEST_F(KeepingAStatus, SignsOfActivityCostOneWriteInFiveMinutes) {
  annotate(sim, web, "wake-on-request", "1h");
  fallAsleep();
  for (int minute = 0; minute < 21; ++minute) {
    annotate(sim, web, "last-request", formatTimestamp(sim.loop.instant()));
    sim.loop.runFor(std::chrono::minutes(1));
    if (minute == 0) writes.clear();
  }
  EXPECT_EQ(replicas(), 3);
  EXPECT_THAT(std::ranges::count(writes, 's'), testing::AllOf(testing::Ge(3), testing::Le(5)));

  writes.clear();
  annotate(sim, web, "last-request", formatTimestamp(sim.loop.instant() - std::chrono::minutes(50)));
  sim.loop.runFor(Seconds(1));
  EXPECT_EQ(writes, "s");
}

TEST_F(KeepingAStatus, AQuotaCostsOneWarningAndNoScaling) {
  faultOfStatus = {Fault::Kind::Refused, 403};
  fallAsleep();
  passUntil("2027-01-09T19:00:00Z");
  EXPECT_THAT(sim.story, Contains(HasSubstr("cannot write the status")).Times(1));
}

TEST_F(KeepingAStatus, ASleepWaitsTwoSecondsAtMostForItsCopy) {
  sim.start();
  passUntil("2027-01-08T18:59:00Z");
  faultOfStatus = {Fault::Kind::RequestLost};
  passUntil("2027-01-08T19:00:01Z");
  EXPECT_EQ(replicas(), 3);
  passUntil("2027-01-08T19:00:03Z");
  EXPECT_EQ(replicas(), 0);
}

TEST_F(KeepingAStatus, OneThatATeamDeletesOrGarblesIsWrittenAgain) {
  fallAsleep();
  sim.store.erase(statusIdOf("shop"));
  sim.loop.runFor(Seconds(10));
  EXPECT_EQ(controller::sizesIn(configMap()).size(), 1);
  sim.apply(statusIdOf("shop"), R"({"data": {"status.downscaler.json": "{"}})");
  sim.loop.runFor(Seconds(10));
  EXPECT_EQ(PublishedStatus::readAll(configMap(), Symbol("shop")).size(), 1);
}

TEST_F(KeepingAStatus, OneThatIsDeletedWhileTheWatchIsSilentStillGetsTheSizes) {
  sim.start();
  passUntil("2027-01-08T18:59:55Z");
  sim.network.silence();
  sim.store.erase(statusIdOf("shop"));
  passUntil("2027-01-08T19:00:05Z");
  ASSERT_NE(sim.store.find(statusIdOf("shop")), nullptr);
  EXPECT_EQ(controller::sizesIn(configMap()).size(), 1);
}

TEST_F(KeepingAStatus, EntriesWhoseReplyIsLostAreNotAddedAgainAfterAnotherWrite) {
  fallAsleep();
  annotate(sim, web, "uptime", "always");
  sim.loop.runFor(net::Millis(100));
  sim.network.rule = [this](const net::Request& request) {
    const bool hasHistory = request.body.find(R"(\"woke\")") != std::string::npos;
    return hasHistory && std::exchange(writes, "lost") != "lost" ? Fault{Fault::Kind::ReplyLost} : Fault{};
  };
  annotate(sim, web, "uptime", "never");
  sim.loop.runFor(Seconds(3));
  ASSERT_THAT(events(), ElementsAre("08T19:00 slept 1", "08T19:01 woke 1", "08T19:01 slept 1"));

  auto edit = json::Node::object();
  edit.setAt({"data", "history.downscaler.json"}, configMap()["data"]["history.downscaler.json"].str() + " ");
  sim.apply(statusIdOf("shop"), edit.dump());
  sim.loop.runFor(Seconds(60));
  EXPECT_EQ(events().size(), 3);
}

TEST_F(KeepingAStatus, ASizeThatVanishesWithNoDaemonComesBack) {
  fallAsleep();
  sim.kill();
  sim.store.change(web, dropSavedState);
  passUntil("2027-01-11T08:30:00Z");
  sim.start();
  sim.loop.runFor(Seconds(10));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(KeepingAStatus, TheCopyOfAnHpasBoundsOutlastsAStartThatCannotListHpas) {
  const Id hpa = "horizontalpodautoscalers/shop/web";
  annotate(sim, web, "downtime-replicas", "1");
  sim.apply("cronjobs/shop/backup", R"({"spec": {"schedule": "0 12 * * *", "suspend": false}})");
  sim.apply(hpa, R"({"spec": {"minReplicas": 2, "maxReplicas": 9,
                              "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}})");
  sim.start();
  passUntil("2027-01-08T19:01:00Z");
  ASSERT_EQ(sim.object(hpa).number(field::min), 1);
  sim.kill();
  sim.store.change(hpa, dropSavedState);

  sim.network.rule = [](const net::Request& request) {
    const auto isOf = [&](const char* resource) { return request.path.find(resource) != std::string::npos; };
    return isOf("/horizontalpodautoscalers") || isOf("/deployments") ? Fault{Fault::Kind::Refused, 500} : Fault{};
  };
  sim.start();
  passUntil("2027-01-08T19:05:00Z");
  sim.network.rule = [](const net::Request&) { return Fault{}; };
  passUntil("2027-01-11T08:05:00Z");
  EXPECT_EQ(sim.object(hpa).number(field::min), 2);
  EXPECT_EQ(sim.object(hpa).number(field::max), 9);
}

TEST_F(KeepingAStatus, TheCopyOfAnHpasBoundsOutlastsAViewFromBeforeTheyWereLowered) {
  const Id hpa = "horizontalpodautoscalers/shop/web";
  annotate(sim, web, "downtime-replicas", "1");
  sim.apply(hpa, R"({"spec": {"minReplicas": 2, "maxReplicas": 9,
                              "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}})");
  const auto byDay = sim.object(hpa);
  sim.start();
  passUntil("2027-01-08T19:01:00Z");
  sim.kill();
  auto lowered = sim.object(hpa);
  dropSavedState(lowered);

  sim.store.put(hpa, byDay);
  int reads = 0;
  sim.network.rule = [&reads](const net::Request& request) {
    const auto isOf = [&](const char* resource) { return request.path.find(resource) != std::string::npos; };
    return isOf("webhookconf") || (isOf("/horizontalpodautoscalers") && ++reads > 1) ? Fault{Fault::Kind::Refused, 500}
                                                                                     : Fault{};
  };
  sim.start();
  passUntil("2027-01-08T19:05:00Z");
  sim.store.put(hpa, lowered);
  sim.network.rule = [](const net::Request&) { return Fault{}; };
  passUntil("2027-01-11T08:05:00Z");
  EXPECT_EQ(sim.object(hpa).number(field::min), 2);
  EXPECT_EQ(sim.object(hpa).number(field::max), 9);
}

TEST_F(KeepingAStatus, ACopyOutlastsTheFirstSecondsOfAViewThatSeemsWhole) {
  const auto byDay = sim.object(web);
  fallAsleep();
  sim.kill();
  auto lowered = sim.object(web);
  dropSavedState(lowered);

  passUntil("2027-01-11T08:05:00Z");
  sim.store.put(web, byDay);
  sim.start();
  sim.loop.runFor(Seconds(10));
  sim.store.put(web, lowered);
  sim.loop.runFor(Seconds(10));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(KeepingAStatus, ACopyOutlastsASleepThatIsPlannedOnAViewFromBeforeIt) {
  const auto byDay = sim.object(web);
  fallAsleep();
  sim.kill();
  auto lowered = sim.object(web);
  dropSavedState(lowered);

  sim.store.put(web, byDay);
  sim.network.rule = [&](const net::Request& request) {
    if (request.method != "PATCH" || request.path.find("/downscaler-status") == std::string::npos) return Fault{};
    return Fault{.kind = Fault::Kind::ReplyLate, .delay = Seconds(1)};
  };
  annotate(sim, web, "downtime", "always");
  sim.start();
  sim.loop.runFor(net::Millis(500));
  ASSERT_EQ(replicas(), 3);
  sim.store.put(web, lowered);
  passUntil("2027-01-11T08:05:00Z");
  EXPECT_EQ(replicas(), 3);
}

TEST_F(KeepingAStatus, ACopyThatNothingNeedsGoesSoonAfterAStartAndWakesNothingThatIsParked) {
  const auto byDay = sim.object(web);
  fallAsleep();
  sim.kill();
  passUntil("2027-01-11T08:05:00Z");
  sim.store.put(web, byDay);
  sim.start();
  sim.loop.runFor(Seconds(5));
  sim.apply(web, R"({"spec": {"replicas": 0}})");
  sim.loop.runFor(Seconds(40));
  EXPECT_EQ(replicas(), 0);
  EXPECT_THAT(controller::sizesIn(configMap()), IsEmpty());
}

TEST_F(KeepingAStatus, WhatChangesWhileAFailedWriteIsTriedAgainIsWrittenNext) {
  annotate(sim, web, "wake-on-request", "1h");
  sim.start();
  passUntil("2027-01-08T18:51:00Z");
  faultOfStatus = {Fault::Kind::Refused, 500};
  annotate(sim, web, "downtime-replicas", "1");
  sim.loop.runUntil([this] { return writes == "ss"; });
  faultOfStatus = {.kind = Fault::Kind::RequestLate, .delay = Seconds(5)};
  sim.loop.runUntil([this] { return writes == "sss"; });
  faultOfStatus = {};

  annotate(sim, web, "last-request", formatTimestamp(sim.loop.instant()));
  sim.loop.runFor(Seconds(1));
  annotate(sim, web, "exclude", "true");
  sim.loop.runFor(Seconds(10));
  EXPECT_THAT(configMap().dump(), HasSubstr("excluded"));
}

TEST_F(KeepingAStatus, AnEarlierSizeThatAnUndoBringsBackGivesWayToTheCopy) {
  fallAsleep();
  sim.kill();
  sim.apply(
      web,
      R"({"metadata": {"annotations": {"downscaler/original-replicas": "2", "downscaler/applied": "{\"value\":0,\"template\":\"1\"}"}}})",
      {Symbol("kubectl-rollout")});
  passUntil("2027-01-11T08:30:00Z");
  sim.start();
  sim.loop.runFor(Seconds(10));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(KeepingAStatus, AWorkloadThatItsOwnerHasParkedStaysParked) {
  fallAsleep();
  sim.kill();
  sim.store.change(web, dropSavedState);
  passUntil("2027-01-11T08:30:00Z");
  for (const auto* size : {"2", "0"}) sim.apply(web, fmt::format(R"({{"spec": {{"replicas": {}}}}})", size));
  sim.start();
  sim.loop.runFor(Seconds(60));
  EXPECT_EQ(replicas(), 0);
  EXPECT_THAT(events(), ElementsAre("08T19:00 slept 1"));
}

TEST_F(KeepingAStatus, TheNextDaemonTellsOfWhatAKilledOneDidLast) {
  sim.start();
  sim.loop.runUntil([&] { return replicas() == 0; });
  sim.kill();
  passUntil("2027-01-08T21:00:00Z");
  sim.start();
  sim.loop.runFor(Seconds(10));
  EXPECT_THAT(events(), ElementsAre("08T19:00 slept 1"));
}

TEST_F(KeepingAStatus, TheNextDaemonPutsAWakeAfterTheSleepAlthoughItsClockIsBehind) {
  fallAsleep();
  annotate(sim, web, "uptime", "always");
  sim.loop.runUntil([&] { return replicas() == 3; });
  sim.kill();
  sim.loop.setSkew(-std::chrono::minutes(4));
  sim.start();
  sim.loop.runFor(Seconds(10));
  EXPECT_THAT(events(), ElementsAre("08T19:00 slept 1", "08T19:00 woke 1"));
}

TEST_F(KeepingAStatus, ASleepWhoseReplyIsLostIsToldOnce) {
  sim.network.rule = [](const net::Request& request) {
    return request.path.find("/deployments/web") != std::string::npos ? Fault{Fault::Kind::ReplyLost} : Fault{};
  };
  fallAsleep();
  EXPECT_THAT(events(), ElementsAre("08T19:00 slept 1"));
}

TEST_F(KeepingAStatus, ADependencyThatCannotBeListedIsNotCalledMissing) {
  annotate(sim, web, "wake-after", "statefulset/db");
  sim.network.rule = [](const net::Request& request) {
    return request.path.find("/statefulsets") != std::string::npos ? Fault{Fault::Kind::Refused, 500} : Fault{};
  };
  sim.start();
  passUntil("2027-01-08T18:55:00Z");
  EXPECT_THAT(configMap().dump(), testing::Not(HasSubstr("was not found")));
  sim.network.rule = [](const net::Request&) { return Fault{}; };
  passUntil("2027-01-08T18:58:00Z");
  EXPECT_THAT(configMap().dump(), HasSubstr("statefulset/db was not found"));
}

TEST_F(KeepingAStatus, ANamespaceWithNoScheduleGetsNone) {
  annotate(sim, "namespaces//shop", "uptime", std::nullopt);
  sim.start();
  sim.loop.runFor(std::chrono::hours(1));
  EXPECT_EQ(writes, "");
}

}  // namespace
}  // namespace downscaler::simulator
