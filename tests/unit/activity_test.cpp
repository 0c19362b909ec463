#include "downscaler/policy/policy_file.hpp"
#include "downscaler/workload/decode.hpp"
#include "world.hpp"

namespace downscaler {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using testing::Not;

class Activity : public testing::Test {
 public:
  void fill(const Settings& settings) {
    world->apply("ns/shop", "metadata: {creationTimestamp: 2027-01-01T00:00:00Z}");
    world->annotate("ns/shop", {{"uptime", std::string(office)}});
    world->annotate("ns/shop", settings);
    for (const auto* name : {"deploy/web", "deploy/api", "sts/db"}) world->deployment(3, {}, name);
  }

  void visit(Instant when) { world->observe().visits[world->keyOf("deploy/web")] = {when, "to Service web from ::2"}; }

  /// Of web, api and db.
  std::string countsAt(Instant now) {
    world->settle(now);
    return std::to_string(world->count()) + std::to_string(world->count("deploy/api")) +
           std::to_string(world->count("sts/db"));
  }

  std::optional<World> world{std::in_place};
};

TEST_F(Activity, ARequestIsSavedInTheWakingPatchAndOutlastsARestart) {
  fill({});
  world->annotate("deploy/web", {{"wake-on-request", "1h"}});
  ASSERT_EQ(countsAt(fridayNight), "000");
  visit(fridayNight);
  EXPECT_THAT(world->decide(fridayNight).reason, HasSubstr("to Service web from ::2; up until 2027-01-08T20:00:00Z"));
  EXPECT_EQ(world->settle(fridayNight), 1);

  visit(fridayNight + minutes(14));
  EXPECT_EQ(world->settle(fridayNight + minutes(14)), 0);
  visit(fridayNight + minutes(15));
  EXPECT_EQ(world->settle(fridayNight + minutes(15)), 1);
  world->restart();
  EXPECT_EQ(countsAt(fridayNight + hours(1)), "300");
  EXPECT_EQ(world->nextChange(fridayNight + hours(1)), "2027-01-08T20:15:00Z");
  EXPECT_EQ(countsAt(fridayNight + minutes(75)), "000");
}

TEST_F(Activity, ARequestIsNotWrittenAgainAfterTheClockIsSetBack) {
  fill({{"wake-on-request", "1h"}});
  visit(fridayNight + hours(1));
  world->settle(fridayNight + hours(1));
  EXPECT_EQ(world->settle(fridayNight + minutes(55)), 3);
}

TEST_F(Activity, OnAWorkloadItWakesItsListAndHigherUpTheNamespace) {
  for (const auto& [holder, web, api, expected] :
       std::to_array<std::tuple<const char*, Settings, Settings, const char*>>({
           {"deploy/web", {{"wake-after", "sts/db"}}, {}, "303"},
           {"deploy/web", {{"wake-after", "deploy/api"}}, {{"wake-after", "sts/db"}}, "333"},
           {"ns/shop", {}, {}, "333"},
           {"ns/shop", {}, {{"wake-on-request", "Off"}}, "303"},
           {"ns/shop", {}, {{"wake-on-request", "5m"}}, "333"},
           {"ns/shop", {{"wake-on-request", "2h"}}, {}, "300"},
           {"deploy/api", {}, {}, "000"},
       })) {
    world.emplace();
    fill({{"wake-after-timeout", "0"}});
    world->annotate(holder, {{"wake-on-request", "1h"}});
    world->annotate("deploy/web", web);
    world->annotate("deploy/api", api);
    world->settle(fridayNight);
    visit(fridayNight);
    EXPECT_EQ(countsAt(fridayNight + minutes(9)), expected) << holder;
    EXPECT_EQ(countsAt(fridayNight + hours(2)), "000");
  }
}

TEST_F(Activity, ARuleForOneWorkloadWakesTheNamespaceEvenUnderALock) {
  policy::Config config;
  config.ruleSet = policy::loadPolicyFile(
      "rules: [{selector: front, set: {wake-on-click: 1h}}, {set: {downtime: always}, locked: true}]", "p.yaml",
      config);
  world.emplace(config);
  fill({});
  world->apply("deploy/web", "metadata: {labels: {front: x}}");
  ASSERT_EQ(countsAt(fridayNight), "000");
  EXPECT_EQ(world->decide(fridayNight).trigger, plan::WakeTrigger::Click);
  world->annotate("deploy/web", {{"last-request", "2027-01-08T18:30:00Z"}});
  EXPECT_EQ(countsAt(fridayNight), "333");
}

TEST_F(Activity, TheShortestStayOutlastsItsFirstRenewal) {
  fill({{"wake-on-request", "1s"}, {"downtime", "always"}});
  world->annotate("deploy/web", {{"last-request", formatTimestamp(fridayNight)}});
  EXPECT_EQ(countsAt(fridayNight + Seconds(2)), "333");
  EXPECT_EQ(countsAt(fridayNight + Seconds(3)), "000");
}

TEST_F(Activity, WhatNoRequestCanWakeSaysWhy) {
  world.emplace(policy::Config(), "deployments,statefulsets,cronjobs,services");
  fill({{"wake-on-request", "1h"}});
  world->apply("deploy/web", "spec: {template: {metadata: {labels: {app: web}}}}");
  world->apply("svc/web", "spec: {type: ClusterIP}");
  world->apply("cj/backup", "spec: {suspend: false}");
  EXPECT_EQ(world->warnings(fridayNoon) + world->warnings(fridayNoon, "cj/backup"), "");

  world->annotate("cj/backup", {{"wake-on-request", "1h"}});
  EXPECT_THAT(world->warnings(fridayNoon, "cj/backup"), HasSubstr("no pod labels"));
  world->apply("svc/outside", "spec: {type: LoadBalancer}");
  EXPECT_THAT(world->warnings(fridayNoon), HasSubstr("Service shop/outside: it is put down too"));
  world->annotate("svc/outside", {{"exclude", "true"}});
  EXPECT_EQ(world->warnings(fridayNoon), "");
  world->apply("deploy/web", "spec: {replicas: 0}");
  EXPECT_THAT(world->warnings(fridayNoon), HasSubstr("0 replicas by day too"));
}

TEST(Selectors, MayUseTheLabelsThatAControllerOrAnOperatorAdds) {
  const workload::Kinds kinds;
  const auto selects = [&](const char* kind, const char* selector) {
    json::Parser parser;
    const auto object =
        parser.parse(R"({"metadata": {"name": "db"}, "spec": {"template": {"metadata": {"labels": {"app": "db"}}}}})");
    const auto record = workload::decode(object, *kinds.named(kind), {.keepPodLabels = true});
    return record.pods.areSelectedBy(tagsOf(parser.parse(selector)), "db");
  };
  EXPECT_TRUE(selects("rollout", R"({"app": "db", "rollouts-pod-template-hash": "abc"})"));
  EXPECT_FALSE(selects("rollout", R"({"rollouts-pod-template-hash": "abc"})"));
  EXPECT_FALSE(selects("deploy", R"({"app": "db", "rollouts-pod-template-hash": "abc"})"));
  EXPECT_TRUE(selects("cluster", R"({"cnpg.io/cluster": "db", "cnpg.io/instanceRole": "primary"})"));
  EXPECT_FALSE(selects("cluster", R"({"cnpg.io/cluster": "other", "cnpg.io/instanceRole": "primary"})"));
  EXPECT_TRUE(
      selects("kafkabridge",
              R"({"strimzi.io/cluster": "db", "strimzi.io/kind": "KafkaBridge", "strimzi.io/name": "db-bridge"})"));
  EXPECT_FALSE(selects("kafkabridge", R"({"strimzi.io/cluster": "db", "strimzi.io/kind": "Kafka"})"));
}

TEST_F(Activity, ARequestRanksBelowForcesAndAboveHolidays) {
  for (const auto& [setting, outcome] : std::to_array<std::pair<Settings::value_type, const char*>>({
           {{"holidays", "01-08"}, "up"},
           {{"idle-after", "1m"}, "up"},
           {{"sleep-until", "2027-02-01"}, "down"},
           {{"force-downtime", "true"}, "down"},
           {{"paused-until", "forever"}, "hold"},
           {{"exclude", "true"}, "excluded"},
       })) {
    world.emplace();
    fill({setting, {"wake-on-request", "1h"}});
    world->annotate("deploy/web", {{"last-request", "2027-01-08T18:30:00Z"}});
    EXPECT_EQ(plan::nameOf(world->decide(fridayNight).state), outcome) << setting.first;
  }
}

TEST_F(Activity, OnlyAChangeOfTheTemplateIsADeploy) {
  fill({{"wake-on-deploy", "30m"}});
  world->hpa(2, 10, {{"downtime-replicas", "1"}});
  world->settle(fridayNight);
  world->changedAt = fridayNight;
  world->apply("deploy/api", "{metadata: {labels: {a: b}}, spec: {minReadySeconds: 1}}");
  EXPECT_EQ(world->settle(fridayNight), 0);

  world->apply("deploy/web", "spec: {template: {image: two}}");
  EXPECT_EQ(countsAt(fridayNight), "333");
  EXPECT_EQ(world->bounds(), std::pair(2L, 10L));
  EXPECT_THAT(world->decide(fridayNight, "sts/db").reason, HasSubstr("a deploy of Deployment web at 2027-01-08T19:00"));
  EXPECT_EQ(countsAt(fridayNight + minutes(30)), "300");
  EXPECT_EQ(world->bounds(), std::pair(1L, 1L));
}

TEST_F(Activity, AStaleListDoesNotMakeAnOldDeployNew) {
  fill({{"wake-on-deploy", "30m"}});
  const auto show = [&](const std::string& image, Instant written, Instant seen) {
    world->changedAt = seen;
    world->writtenAt = written;
    world->apply("deploy/web", "spec: {template: {image: " + image + "}}");
    return countsAt(seen);
  };
  EXPECT_EQ(show("two", fridayNight, fridayNight), "333");
  EXPECT_EQ(show("one", fridayNight - hours(9), fridayNight + hours(1)), "000");
  EXPECT_EQ(show("two", fridayNight, fridayNight + hours(1)), "000");
  // Taking another manager's field away moves no date.
  EXPECT_EQ(show("three", fridayNight, fridayNight + hours(2)), "333");
}

TEST_F(Activity, ADeployThatWasNotSeenCountsUnlessItSleepsWithThatTemplate) {
  fill({{"wake-on-deploy", "30m"}});
  world->apply("so/web", "spec: {scaleTargetRef: {name: web}}");
  world->settle(fridayNight);
  const auto appear = [&](const char* image) {
    world->remove("deploy/web");
    world->apply(
        "deploy/web",
        std::string("{metadata: {creationTimestamp: 2027-01-08T19:00:00Z}, spec: {replicas: 0, template: {image: ") +
            image + "}}}");
  };
  appear("one");
  EXPECT_EQ(world->settle(fridayNight), 0);
  appear("two");
  EXPECT_EQ(countsAt(fridayNight), "333");
}

TEST_F(Activity, BetweenPeriodsOnlyWhatItWokeGoesBackToSleep) {
  fill({{"uptime", ""}, {"downscale-period", "Mon-Fri 18:00-18:01 UTC"}, {"wake-on-request", "1h"}});
  ASSERT_EQ(countsAt(fridayNight - hours(1)), "000");
  world->apply("deploy/api", "{metadata: {annotations: null}, spec: {replicas: 2, template: {image: two}}}");
  world->restart();
  visit(fridayNight);
  EXPECT_EQ(countsAt(fridayNight), "323");
  EXPECT_EQ(countsAt(fridayNight + hours(1)), "020");
}

TEST_F(Activity, AnIdleNamespaceSleepsInUptimeUntilAnySignOfLife) {
  const auto noon = formatTimestamp(fridayNoon);
  for (const auto& stir : std::to_array<std::function<void()>>({
           [&] { world->annotate("ns/shop", {{"last-active", noon}}); },
           [&] { world->annotate("sts/db", {{"last-active", "2027-01-08 13:00:00+01:00"}}); },
           [&] { world->annotate("deploy/api", {{"wake-until", noon}}); },
           [&] { world->apply("deploy/api", "spec: {template: {image: two}}"); },
           [&] { world->apply("deploy/new", "metadata: {creationTimestamp: " + noon + "}"); },
           [&] { visit(fridayNoon); },
       })) {
    world.emplace();
    fill({{"idle-after", "2h"}});
    ASSERT_EQ(countsAt(fridayNoon), "000");
    EXPECT_TRUE(world->find("deploy/web")->note.until.empty());
    EXPECT_EQ(world->settle(fridayNight), 0);
    world->changedAt = fridayNoon;
    stir();
    EXPECT_EQ(countsAt(fridayNoon), "333");
    EXPECT_EQ(world->nextChange(fridayNoon), "2027-01-08T14:00:00Z");
  }
}

TEST_F(Activity, WhatIsNoSignOfLifeIsWarnedAbout) {
  fill({{"idle-after", "2h"}, {"last-active", "2030-01-01"}});
  world->annotate("deploy/web", {{"idle-after", "never"}, {"last-active", "yesterday"}});
  EXPECT_EQ(countsAt(fridayNoon), "000");
  EXPECT_THAT(world->warnings(fridayNoon), AllOf(HasSubstr("in the future"), HasSubstr("ignored on a workload"),
                                                 HasSubstr("yesterday"), HasSubstr("requests by day are not seen")));
  world->annotate("deploy/api", {{"last-request", "2030-01-01"}});
  EXPECT_THAT(world->warnings(fridayNoon), HasSubstr("last-request is ignored while it lies in the future"));
  world->annotate("ns/shop", {{"force-uptime", "true"}});
  EXPECT_EQ(countsAt(fridayNoon), "333");
  world->annotate("deploy/web", {{"wake-on-request", "true"}});
  EXPECT_THAT(world->warnings(fridayNoon), HasSubstr("a duration, not a switch"));
}

TEST_F(Activity, AFailingQueryPutsNothingDownAndCostsNoMorning) {
  world.emplace(policy::Config{.hasActivityQuery = true});
  fill({{"idle-after", "24h"}});
  EXPECT_EQ(world->outcome(fridayNoon), "hold");
  EXPECT_THAT(world->warnings(fridayNoon), Not(HasSubstr("not seen")));

  world->observe() = {.traffic = {{Symbol("shop"), fridayNoon}}, .queryWorks = true};
  EXPECT_EQ(world->settle(fridayNoon), 1);
  world->observe().traffic.begin()->second += minutes(59);
  EXPECT_EQ(world->settle(fridayNoon + minutes(59)), 0);

  world->observe().queryWorks = false;
  world->observe().queryWorkedUntil = fridayNoon + hours(1);
  EXPECT_EQ(countsAt(fridayNight), "000");
  EXPECT_EQ(countsAt(mondayNoon), "333");
  world->observe() = {.queryWorks = true};
  EXPECT_EQ(countsAt(mondayNoon), "000");
  world->restart();
  EXPECT_EQ(world->settle(mondayNoon), 0);
}

}  // namespace
}  // namespace downscaler
