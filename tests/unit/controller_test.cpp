// The controller on virtual time, where a bound in seconds can be tested exactly.
#include <fmt/core.h>

#include "downscaler/controller/single_pass.hpp"
#include "helpers.hpp"
#include "judge.hpp"

namespace downscaler::simulator {
namespace {

using testing::Contains;
using testing::Not;

constexpr Fault hangs{Fault::Kind::RequestLost};
constexpr Fault refusedWith(int status) { return {Fault::Kind::Refused, status}; }

class Controlling : public testing::Test {
 protected:
  Controlling() {
    sim.keepStory();
    sim.apply("namespaces//shop", "{}");
    sim.apply(web, R"({"spec": {"replicas": 3}})");
    spoil("nothing", {});
  }

  void spoil(const std::string& words, Fault fault) {
    sim.network.rule = [=, this](const net::Request& request) {
      requests.push_back(request.method + " " + request.path);
      return requests.back().find(words) != std::string::npos ? fault : Fault{};
    };
  }
  void downtime(const char* spans) { annotate(sim, "namespaces//shop", "downtime", spans); }
  void fallAsleep() {
    downtime("always");
    sim.start();
    pass(Seconds(10));
    ASSERT_EQ(replicas(), 0);
  }
  void addScaledObject() {
    sim.apply("customresourcedefinitions//scaledobjects.keda.sh", "{}");
    sim.apply(scaledObject, R"({"spec": {"scaleTargetRef": {"name": "web"}}})");
  }
  void pass(Duration time) { sim.loop.runFor(time); }
  [[nodiscard]] std::optional<std::int64_t> replicas() const { return sim.object(web).number(field::replicas); }
  [[nodiscard]] std::ptrdiff_t requestsWith(std::string_view words) const {
    return std::ranges::count_if(requests,
                                 [&](const auto& request) { return request.find(words) != std::string::npos; });
  }

  const Id web = "deployments/shop/web";
  const Id scaledObject = "scaledobjects/shop/web";
  std::vector<std::string> requests;
  Simulation sim{1, at("2027-01-08T12:00:00Z")};
};

TEST_F(Controlling, ARefusedWriteGetsOneEventHoweverLongItLasts) {
  spoil("PATCH /apis/apps", refusedWith(403));
  downtime("always");
  sim.start();
  pass(std::chrono::minutes(50));
  EXPECT_EQ(requestsWith("POST /api/v1/namespaces/shop/events"), 1);
}

TEST_F(Controlling, NoKindHoldsAWakeUpBackForFiveSeconds) {
  for (const auto* words : {"/statefulsets", "/pods", "/configmaps", "/keda.sh", "/horizontalpodautoscalers",
                            "/namespaces?", "/apis/batch", "/customresourcedefinitions", "webhookconf"}) {
    for (const auto fault : {hangs, refusedWith(429), refusedWith(404), refusedWith(500)}) {
      spoil("nothing", {});
      fallAsleep();
      sim.kill();
      downtime("never");
      spoil(words, fault);
      sim.start();
      pass(Seconds(5));
      EXPECT_EQ(replicas(), 3) << words << ": " << fault.describe();
      sim.kill();
    }
  }
}

TEST_F(Controlling, ARefusedGetOfANamespaceWakesNothingWhileItsListMayYetCome) {
  fallAsleep();
  sim.kill();
  sim.network.rule = [](const net::Request& request) {
    if (request.path.starts_with("/api/v1/namespaces?")) return refusedWith(500);
    return request.path == "/api/v1/namespaces/shop" ? refusedWith(403) : Fault{};
  };
  sim.start();
  pass(Seconds(60));
  EXPECT_EQ(replicas(), 0);
}

TEST_F(Controlling, OneRefusalAtTheEndOfAnOutageDoesNotCostAWatchForMinutes) {
  fallAsleep();
  const auto watches = sim.network.healthyWatches();
  int tries = 0;
  sim.network.rule = [&](const net::Request& request) {
    if (request.path.find("validatingwebhookconfigurations?watch") == std::string::npos || ++tries > 6) return Fault{};
    return refusedWith(tries < 6 ? 500 : 403);
  };
  sim.network.cut();
  pass(Seconds(75));
  EXPECT_GT(tries, 6);
  EXPECT_EQ(sim.network.healthyWatches(), watches);
  sim.network.rule = [](const net::Request&) { return Fault{}; };
}

TEST_F(Controlling, ListsThatHangInManyNamespacesHoldUpNoOtherKind) {
  for (int number = 0; number < 40; ++number) sim.flags.config.filters.namespaces.insert(fmt::format("a{}", number));
  sim.flags.config.filters.namespaces.insert("shop");
  downtime("always");
  spoil("/statefulsets?", hangs);
  sim.start();
  pass(Seconds(5));
  EXPECT_EQ(replicas(), 0);
}

TEST_F(Controlling, WhatMayHideAReasonToStayUpStopsSleeping) {
  for (const auto* words :
       {"/pods", "/configmaps", "/horizontalpodautoscalers", "/namespaces?", "webhookconf", "/apiservices"}) {
    spoil("nothing", {});
    downtime("never");
    sim.start();
    pass(Seconds(10));
    annotate(sim, web, "downtime", "from " + formatTimestamp(sim.loop.instant() + Seconds(30)));
    spoil(words, refusedWith(500));
    sim.network.cut();
    pass(Seconds(60));
    EXPECT_EQ(replicas(), 3) << words;
    spoil("nothing", {});
    pass(Seconds(15));
    EXPECT_EQ(replicas(), 0) << words;
    annotate(sim, web, "downtime", std::nullopt);
  }
}

TEST_F(Controlling, ARightOnPodsThatWasNeverGrantedMeansThatThereAreNone) {
  spoil("/pods", refusedWith(403));
  fallAsleep();
  pass(std::chrono::hours(1));
  EXPECT_THAT(sim.story, Contains(HasSubstr("missing permission to list pods")).Times(1));
}

TEST_F(Controlling, AScheduleThatCannotBeReadWakesNothing) {
  fallAsleep();
  sim.kill();
  spoil("/api/v1/namespaces", refusedWith(500));
  sim.start();
  pass(Seconds(60));
  EXPECT_EQ(replicas(), 0);
}

TEST_F(Controlling, OneStaleListDoesNotHideAnHpa) {
  sim.start();
  pass(Seconds(5));
  annotate(sim, web, "downtime-replicas", "1");
  applyHpa(sim, {.ns = "shop", .name = "web", .hpa = Bounds{2, 10}});
  pass(Seconds(5));
  sim.network.rule = [stale = true](const net::Request& request) mutable {
    const bool lists = request.path.find("/horizontalpodautoscalers?limit") != std::string::npos;
    if (lists && std::exchange(stale, false)) return Fault{Fault::Kind::StaleList};
    return request.path.find("/horizontalpodautoscalers?watch") != std::string::npos ? hangs : Fault{};
  };
  sim.network.cut();
  pass(Seconds(2));
  downtime("always");
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 1);
  EXPECT_FALSE(hasSavedState(sim.object(web)));
}

TEST_F(Controlling, AChangeThatIsSeenDuringARefusedWriteIsNotBlamedOnAdmission) {
  fallAsleep();
  spoil("PATCH /apis/apps", {.kind = Fault::Kind::RequestLate, .delay = Seconds(3)});
  downtime("until 2027-02-01T00:00:00Z");
  sim.loop.runUntil([&] { return requestsWith("PATCH /apis/apps") > 1; });
  sim.store.change(web, dropSavedState);
  pass(Seconds(60));
  EXPECT_EQ(sim.object(web).number(field::original), 3);
  EXPECT_THAT(sim.story, Not(Contains(HasSubstr("admission"))));
}

TEST_F(Controlling, ARequestDecidesOnlyWhatItMayWake) {
  for (int number = 0; number < 200; ++number)
    sim.apply(fmt::format("deployments/shop/other-{}", number), R"({"spec": {"replicas": 1}})");
  annotate(sim, web, "wake-on-request", "1h");
  fallAsleep();
  pass(Seconds(30));
  const auto decisions = [&] {
    const auto page = sim.daemon()->controller->metrics();
    return std::stoi(page.substr(page.find(' ', page.find("\nkubedownscaler_decisions_total"))));
  };
  const auto before = decisions();
  sim.daemon()->controller->noteVisit({Symbol("shop"), Symbol("Deployment.apps"), "web"}, "to Service web");
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 3);
  EXPECT_LT(decisions() - before, 10);
}

TEST_F(Controlling, ADroppedStateIsNoticedEvenIfTheReplyIsLost) {
  sim.server.admit = [this](const Stored&, Object& object) {
    dropSavedState(object);
    spoil("nothing", {});
  };
  spoil("PATCH /apis", {Fault::Kind::ReplyLost});
  downtime("always");
  sim.start();
  pass(std::chrono::hours(1));
  EXPECT_EQ(replicas(), 3);
  EXPECT_EQ(requestsWith("PATCH /apis"), 2);
  EXPECT_THAT(sim.story,
              AllOf(Contains(HasSubstr("admission dropped")).Times(1), Not(Contains(HasSubstr("scale down")))));
}

TEST_F(Controlling, ATargetThatKedaHasAlreadyStoppedIsRaisedWhenAdmissionDropsOurState) {
  sim.apply("customresourcedefinitions//scaledobjects.keda.sh", "{}");
  sim.apply("scaledobjects/shop/web", R"({"spec": {"scaleTargetRef": {"name": "web"}}})");
  sim.server.admit = [this](const Stored&, Object& object) {
    dropSavedState(object);
    if (!object.get(field::pause).empty())
      sim.store.change(web, [](Object& target) { target.set(field::replicas, "0"); });
  };
  downtime("always");
  sim.start();
  pass(std::chrono::minutes(5));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, ATargetThatKedaHasStoppedUnseenIsRaisedWhenAdmissionDropsOurState) {
  sim.apply("customresourcedefinitions//scaledobjects.keda.sh", "{}");
  sim.apply("scaledobjects/shop/web", R"({"spec": {"scaleTargetRef": {"name": "web"}}})");
  sim.start();
  pass(Seconds(10));
  sim.server.admit = [this](const Stored&, Object& object) {
    dropSavedState(object);
    if (object.get(field::pause).empty()) return;
    sim.network.silence();
    sim.store.change(web, [](Object& target) { target.set(field::replicas, "0"); });
  };
  downtime("always");
  pass(std::chrono::minutes(5));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, TheSizeSurvivesAdmissionOfANoteWhoseReplyIsLost) {
  fallAsleep();
  sim.server.admit = [](const Stored&, Object& object) { dropSavedState(object); };
  spoil("PATCH /apis", {Fault::Kind::ReplyLost});
  downtime("Mon-Sun 00:00-24:00 UTC");
  pass(Seconds(5));
  ASSERT_EQ(sim.object(web).get(field::original), "");
  sim.server.admit = nullptr;
  spoil("nothing", {});
  downtime("never");
  pass(Seconds(60));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, TheSizeSurvivesARemovalOfItsStateThatOnlyARefusedWakeBringsToLight) {
  fallAsleep();
  sim.network.silence();
  sim.store.change(web, dropSavedState);
  sim.setPolicy("rules: [{set: {downtime: never}, locked: true}]");
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, AStaleViewOfKedasTargetAtItsNightCountIsNotSaved) {
  addScaledObject();
  sim.apply(web, R"({"spec": {"replicas": 1}})");
  annotate(sim, "namespaces//shop", "downtime-replicas", "1");
  spoil("deployments?watch", hangs);
  sim.start();
  pass(Seconds(2));
  sim.apply(web, R"({"spec": {"replicas": 5}})");
  downtime("always");
  pass(Seconds(30));
  EXPECT_EQ(sim.object(scaledObject).number("metadata|annotations|downscaler/original-target-replicas"), 5);
}

TEST_F(Controlling, KedasCountSurvivesADayThatEndsBeforeKedaHasTakenOver) {
  addScaledObject();
  annotate(sim, "namespaces//shop", "downtime-replicas", "1");
  downtime("always");
  sim.start();
  pass(Seconds(30));
  const auto savedAfterADayOf = [this](Duration length) {
    downtime("never");
    sim.loop.runUntil([this] { return !sim.object(scaledObject).number(field::pause); });
    pass(length);
    downtime("always");
    pass(Seconds(30));
    return sim.object(scaledObject).number("metadata|annotations|downscaler/original-target-replicas");
  };
  EXPECT_EQ(savedAfterADayOf({}), 3);
  // With no load, KEDA leaves it at 1.
  EXPECT_EQ(savedAfterADayOf(Seconds(60)), 1);
}

TEST_F(Controlling, AFrozenTargetsCountSurvivesARestartBetweenTheLiftedPauseAndTheNext) {
  addScaledObject();
  downtime("always");
  sim.start();
  pass(Seconds(30));
  ASSERT_EQ(replicas(), 0);
  sim.kill();
  sim.apply(scaledObject, R"({"metadata": {"annotations": {"autoscaling.keda.sh/paused": "true"}}})");
  sim.store.change(scaledObject, [](Object& object) {
    dropSavedState(object);
    object.eraseUnder(field::pause);
  });
  sim.start();
  pass(Seconds(30));
  downtime("never");
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, KedasCountSurvivesASecondDaemonThatPausesItAgainAtZero) {
  addScaledObject();
  sim.server.admit = [this](const Stored&, Object& object) {
    dropSavedState(object);
    sim.store.change(web, [](Object& target) { target.set(field::replicas, "0"); });
  };
  spoil("PATCH /apis/apps", refusedWith(500));
  downtime("always");
  sim.start();
  pass(Seconds(30));
  sim.server.admit = nullptr;
  sim.start(1);
  pass(Seconds(60));
  ASSERT_EQ(sim.object(scaledObject).number(field::pause), 0);

  sim.kill(0);
  spoil("nothing", {});
  downtime("never");
  pass(Seconds(60));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, AScaledObjectThatKeepsChangingIsStillClearedInTheMorning) {
  addScaledObject();
  sim.apply(scaledObject, R"({"spec": {"minReplicaCount": 3}})");
  downtime("always");
  sim.start();
  pass(Seconds(30));
  ASSERT_EQ(replicas(), 0);
  int edits = 0;
  sim.network.rule = [&](const net::Request& request) {
    if (request.method == "PATCH") annotate(sim, scaledObject, "unrelated", std::to_string(++edits));
    return Fault{};
  };
  downtime("never");
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 3);
  EXPECT_FALSE(hasSavedState(sim.object(scaledObject)));
}

TEST_F(Controlling, AMorningThatAdmissionCapsIsRetriedWithBackOff) {
  fallAsleep();
  sim.server.admit = [](const Stored&, Object& object) { object.set(field::replicas, "2", {Symbol("downscaler")}); };
  downtime("never");
  pass(std::chrono::minutes(10));
  EXPECT_EQ(sim.object(web).number(field::original), 3);
  EXPECT_THAT(requestsWith("PATCH /apis"), AllOf(testing::Gt(20), testing::Lt(50)));
  sim.server.admit = nullptr;
  pass(Seconds(31));
  EXPECT_EQ(replicas(), 3);
  EXPECT_FALSE(hasSavedState(sim.object(web)));
}

TEST_F(Controlling, AHeldMorningKeepsItsSizeWhenTheReplyComesBeforeTheCacheKnows) {
  for (int morning = 0; morning < 5; ++morning) {
    fallAsleep();
    sim.server.admit = [this](const Stored&, Object& object) {
      object.set(field::replicas, "0", {Symbol("downscaler")});
      sim.network.cut();
      spoil("/deployments?", hangs);
    };
    spoil("PATCH", {Fault::Kind::ReplyLate});
    downtime("never");
    pass(Seconds(30));
    sim.server.admit = nullptr;
    spoil("nothing", {});
    pass(Seconds(60));
    ASSERT_EQ(replicas(), 3);
  }
}

TEST_F(Controlling, AHeldMorningKeepsItsSizeIfAPauseBeginsBeforeTheNextTry) {
  fallAsleep();
  sim.server.admit = [this](const Stored&, Object& object) {
    object.set(field::replicas, "0", {Symbol("downscaler")});
    spoil("PATCH", refusedWith(500));
  };
  spoil("PATCH", {Fault::Kind::Garbled});
  downtime("never");
  pass(Seconds(5));
  ASSERT_FALSE(hasSavedState(sim.object(web)));

  sim.server.admit = nullptr;
  annotate(sim, "namespaces//shop", "paused-until", "forever");
  pass(Seconds(1));
  spoil("nothing", {});
  pass(Seconds(30));
  EXPECT_EQ(replicas(), 0);
  sim.kill();
  annotate(sim, "namespaces//shop", "paused-until", std::nullopt);
  sim.start();
  pass(Seconds(10));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Controlling, AHeldMorningKeepsItsSizeThroughStaleLists) {
  for (int morning = 0; morning < 10; ++morning) {
    fallAsleep();
    sim.store.compact();  // No list is older than the night.
    sim.server.admit = [this](const Stored&, Object& object) {
      object.set(field::replicas, "0", {Symbol("downscaler")});
      spoil("PATCH", refusedWith(500));
    };
    downtime("never");
    pass(Seconds(60));
    sim.server.admit = nullptr;
    sim.network.rule = [](const net::Request& request) {
      if (request.method == "PATCH") return refusedWith(500);
      return request.path.find("/deployments?limit") != std::string::npos ? Fault{Fault::Kind::StaleList} : Fault{};
    };
    sim.network.cut();
    pass(Seconds(3));
    spoil("nothing", {});
    pass(Seconds(60));
    ASSERT_EQ(replicas(), 3);
    sim.kill();
  }
}

TEST_F(Controlling, ANightThatAdmissionOverrulesIsNoFightAndIsNotReportedAsDone) {
  sim.server.admit = [](const Stored&, Object& object) { object.set(field::replicas, "3"); };
  downtime("always");
  sim.start();
  pass(std::chrono::hours(1));
  EXPECT_THAT(sim.story,
              AllOf(Contains(HasSubstr("admission changed the value")), Not(Contains(HasSubstr("scale down")))));
  downtime("never");
  pass(Seconds(1));
  EXPECT_FALSE(hasSavedState(sim.object(web)));
}

TEST_F(Controlling, OurEntriesAreDroppedOnlyAfterTheWave) {
  for (int number = 0; number < 200; ++number)
    sim.apply(fmt::format("deployments/shop/app-{}", number), R"({"spec": {"replicas": 1, "paused": false}})",
              {Symbol("argocd-controller")});
  fallAsleep();
  std::string order;
  sim.network.rule = [&](const net::Request& request) {
    if (request.method == "PATCH" && request.path.starts_with("/apis"))
      order += request.body.find("/managedFields") != std::string::npos ? 'd' : 'w';
    return Fault{};
  };
  downtime("never");
  pass(Seconds(10));
  EXPECT_EQ(order.substr(order.find('d')), std::string(200, 'd'));
}

TEST_F(Controlling, TwoDaemonsThatWordTheirReasonsDifferentlyStopCorrectingEachOther) {
  for (std::size_t instance = 0; instance < 2; ++instance) {
    sim.flags.config.globals[policy::Key::Downtime] = {
        .text = "always", .name = instance == 0 ? "--default-downtime" : "DEFAULT_DOWNTIME"};
    sim.start(instance);
  }
  pass(std::chrono::hours(1));
  EXPECT_EQ(replicas(), 0);
  EXPECT_LT(requestsWith("PATCH /apis"), 12);
}

TEST_F(Controlling, WarningsAboutAPodOrTheControlConfigMapBecomeEvents) {
  sim.setPolicy("rules: [{name: all, locked: true, set: {downtime: always}}]");
  annotate(sim, "pods/batch/runner", "force-uptime", "true");
  annotate(sim, "configmaps/downscaler/downscaler-control", "pased-until", "tomorrow");
  sim.start();
  pass(Seconds(10));
  EXPECT_EQ(replicas(), 0);
  EXPECT_EQ(requestsWith("POST /api/v1/namespaces/batch/events"), 1);
  EXPECT_EQ(requestsWith("POST /api/v1/namespaces/downscaler/events"), 1);
}

TEST_F(Controlling, ASharedDatabaseStaysUpWhileItsDependentsAreRefused) {
  const Id database = "statefulsets/data/db";
  sim.apply("namespaces//data", R"({"metadata": {"annotations": {"downscaler/downtime": "always"}}})");
  sim.apply(database, R"({"spec": {"replicas": 2}})");
  sim.setPolicy("rules: [{namespaces: shop, set: {wake-after: data/statefulset/db}}]");
  spoil("/deployments?limit", refusedWith(403));
  sim.start();
  pass(Seconds(20));
  EXPECT_EQ(sim.object(database).number(field::replicas), 2);

  spoil("nothing", {});
  downtime("always");
  pass(Seconds(60));
  EXPECT_EQ(sim.object(database).number(field::replicas), 0);
  EXPECT_THAT(sim.story, Contains(HasSubstr("can now list deployments.apps")).Times(1));
}

/// Someone undoes each write to the Deployment a moment after it.
class Undone : public Controlling {
 protected:
  void undoWith(std::function<void(Object&)> undo) {
    sim.server.onOurPatch = [this, undo = std::move(undo)](const Stored&, const Stored& after, bool) {
      ++landed;
      if (after.id == web) sim.loop.spawn(Millis(50), [this, undo] { sim.store.change(web, undo); });
    };
    requests.clear();
  }

  void expectAFightOfAtMost(int writes) {
    EXPECT_THAT(landed, AllOf(testing::Ge(3), testing::Le(writes)));
    EXPECT_LE(requestsWith("PATCH /apis"), landed + 2) << "Only a write that crosses an undo may conflict.";
    EXPECT_THAT(sim.story, Contains(HasSubstr("something keeps undoing the write")).Times(1));
  }

  int landed = 0;
};

TEST_F(Undone, TheTimeOfARequestIsWrittenOnlyAFewTimes) {
  annotate(sim, web, "wake-on-request", "1h");
  sim.start();
  pass(Seconds(5));
  undoWith([](Object& object) { object.eraseUnder("metadata|annotations|downscaler/last-request"); });
  sim.daemon()->controller->noteVisit({Symbol("shop"), Symbol("Deployment.apps"), "web"}, "from a tester");
  pass(std::chrono::minutes(30));
  expectAFightOfAtMost(4);
}

TEST_F(Undone, ASleepIsGivenUpEvenIfEachRevertChangesThePodTemplate) {
  int releases = 0;
  undoWith([&](Object& object) {
    object.set(field::replicas, "3", {Symbol("operator")});
    object.set("spec|template|release", std::to_string(++releases), {Symbol("operator")});
  });
  downtime("always");
  sim.start();
  pass(std::chrono::hours(1));
  expectAFightOfAtMost(7);
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Undone, ASecondDaemonThatDisagreesForAMomentDoesNotCostTheNight) {
  downtime("never");
  sim.start();
  pass(Seconds(5));
  undoWith([awake = sim.object(web)](Object& object) {
    object = awake;
    object.set(field::replicas, "0", {Symbol("tester")});
    object.set(field::replicas, "3", {Symbol(workload::ownManager)});
  });
  downtime("always");
  pass(std::chrono::minutes(1));
  ASSERT_EQ(replicas(), 3);
  sim.server.onOurPatch = nullptr;
  pass(std::chrono::minutes(5));
  EXPECT_EQ(replicas(), 0);
}

TEST_F(Undone, AWakeIsSlowedDownButNeverGivenUp) {
  fallAsleep();
  undoWith([asleep = sim.object(web)](Object& object) { object = asleep; });
  downtime("never");
  pass(std::chrono::minutes(22));
  expectAFightOfAtMost(11);
  sim.server.onOurPatch = nullptr;
  pass(std::chrono::minutes(5));
  EXPECT_EQ(replicas(), 3);
}

TEST_F(Undone, AWaitStillTimesOut) {
  sim.apply("statefulsets/shop/db", R"({"spec": {"replicas": 0}})");
  fallAsleep();
  annotate(sim, web, "wake-after", "sts/db");
  undoWith([](Object& object) { object.eraseUnder("metadata|annotations|downscaler/waiting-since"); });
  downtime("never");
  pass(std::chrono::minutes(9));
  EXPECT_EQ(replicas(), 0);
  pass(std::chrono::minutes(2));
  EXPECT_EQ(replicas(), 3);
  expectAFightOfAtMost(10);
}

TEST_F(Controlling, AnIdleHourCostsOnlyWatchRenewals) {
  fallAsleep();
  requests.clear();
  pass(std::chrono::hours(1));
  EXPECT_EQ(requestsWith("watch=true"), std::ssize(requests));
}

TEST_F(Controlling, NoTurnOfTheLoopDecidesMoreThanAFewBatches) {
  constexpr int units = 2000;
  for (int number = 0; number < units; ++number)
    sim.apply(fmt::format("deployments/shop/app-{}", number), R"({"spec": {"replicas": 1}})");
  sim.flags.options.dryRun = true;
  sim.start();
  pass(Seconds(10));
  downtime("always");
  std::size_t mostInATurn = 0;
  auto before = sim.story.size();
  const auto total = before + units;
  sim.loop.runFor(Seconds(10), [&] {
    mostInATurn = std::max(mostInATurn, sim.story.size() - std::exchange(before, sim.story.size()));
    return false;
  });
  EXPECT_GT(sim.story.size(), total);
  EXPECT_LE(mostInATurn, 256);
}

TEST_F(Controlling, ASinglePassWatchesOnlyWhileAUnitWaits) {
  sim.apply("statefulsets/shop/db", R"({"spec": {"replicas": 1}})");
  annotate(sim, web, "wake-after", "statefulset/db");
  for (const auto* spans : {"always", "never"}) {
    downtime(spans);
    Daemon pass(sim.loop, sim.network, sim.flags);
    EXPECT_FALSE(controller::runOnce(pass.client, pass.kinds, pass.planner, {}, {}).failed);
  }
  EXPECT_EQ(replicas(), 3);
  EXPECT_EQ(requestsWith("/statefulsets?limit="), 2);
  EXPECT_GT(requestsWith("/statefulsets?watch="), 0);
}

TEST_F(Controlling, NothingCallsBackOnceTheDaemonIsGone) {
  downtime("always");
  for (Millis life(0); life < Millis(200); life += Millis(3)) {
    sim.start();
    pass(life);
    sim.kill();
    const auto sent = requests.size();
    pass(std::chrono::minutes(5));
    ASSERT_EQ(requests.size(), sent);
  }
}

TEST(Simulator, TheJudgeSeesALostOriginalAndAWriteToWhatIsExcluded) {
  Unit unit{.ns = "shop", .name = "web", .size = 3};
  Stored stored{.id = unit.id()};
  stored.object.set(field::replicas, "3");
  const auto awake = stored;
  stored.object.set(field::replicas, "0");
  EXPECT_THROW(judgePatch(unit, awake, stored), Violation);
  stored.object.set(field::original, R"("3")");
  EXPECT_NO_THROW(judgePatch(unit, awake, stored));
  unit.trait = Unit::Trait::Untouchable;
  EXPECT_THROW(judgePatch(unit, awake, stored), Violation);
}

}  // namespace
}  // namespace downscaler::simulator
