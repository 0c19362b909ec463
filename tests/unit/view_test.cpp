// What readers are told of one workload.
#include <fmt/core.h>

#include "downscaler/policy/policy_file.hpp"
#include "world.hpp"

namespace downscaler {
namespace {

using plan::Phase;
using std::chrono::minutes;

class View : public testing::Test {
 protected:
  View() { world.annotate("ns/shop", {{"uptime", std::string(office)}}); }

  void pods(int running, int ready) {
    world.apply("deploy/web",
                fmt::format("status: {{observedGeneration: 1, replicas: {}, readyReplicas: {}}}", running, ready));
  }
  void scaleByAutoscaler(int replicas) {
    world.apply("deploy/web", fmt::format("spec: {{replicas: {}}}", replicas), "autoscaler", workload::Route::Scale);
    pods(replicas, replicas);
  }
  std::pair<Phase, std::int64_t> phaseAndFreed(Instant now) const {
    return {world.view(now).phase, world.view(now).freedReplicas};
  }
  std::int64_t forecastAtNight(Instant from) const {
    return *world.timeline(from, fridayNight + minutes(1)).back().replicas;
  }

  World world;
};

TEST_F(View, APhaseFollowsThePodsThroughANightAndAMorning) {
  world.deployment(3);
  pods(3, 3);
  EXPECT_EQ(phaseAndFreed(fridayNoon), std::pair(Phase::Awake, 0L));
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::FallingAsleep, 0L));
  world.settle(fridayNight);
  pods(2, 2);
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::FallingAsleep, 1L));
  pods(0, 0);
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::Asleep, 3L));
  EXPECT_EQ(phaseAndFreed(mondayNoon), std::pair(Phase::Waking, 3L));
  world.settle(mondayNoon);
  pods(3, 2);
  EXPECT_EQ(phaseAndFreed(mondayNoon), std::pair(Phase::Waking, 0L));
  EXPECT_EQ(world.view(mondayNoon).obstacle->message, "2 of 3 replicas are ready");
  pods(3, 3);
  EXPECT_EQ(world.view(mondayNoon).phase, Phase::Awake);
  EXPECT_FALSE(world.view(mondayNoon).obstacle);
}

TEST_F(View, AManifestSaysNothingOfReadiness) {
  world.deployment(3);
  EXPECT_EQ(world.view(fridayNoon).phase, Phase::Awake);
  EXPECT_FALSE(world.view(fridayNoon).readyReplicas);
}

TEST_F(View, APausedScaledObjectFreesNothingUntilKedaActs) {
  world.deployment(3);
  pods(3, 3);
  world.apply("so/web", "spec: {scaleTargetRef: {name: web}}");
  world.settle(fridayNight);
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::FallingAsleep, 0L));
  EXPECT_THAT(world.view(fridayNight).obstacle->fix, HasSubstr("KEDA is running"));
  scaleByAutoscaler(0);
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::Asleep, 3L));
}

TEST_F(View, WhatAnHpaChoosesAboveItsDaytimeMinimumIsNotOurSaving) {
  world.deployment(10, {{"downtime-replicas", "1"}, {"downtime-max-replicas", "keep"}});
  world.hpa(2, 10);
  EXPECT_EQ(forecastAtNight(fridayNoon), 10);
  world.settle(fridayNight);
  for (const auto& [chosen, freed] : {std::pair(10, 0), std::pair(3, 0), std::pair(2, 0), std::pair(1, 1)}) {
    scaleByAutoscaler(chosen);
    EXPECT_EQ(world.view(fridayNight).freedReplicas, freed) << chosen;
    EXPECT_EQ(forecastAtNight(fridayNight), 10) << chosen;
  }
}

TEST_F(View, UnderACapOnlyWhatTheCapAndTheLowerMinimumRemoveIsSaved) {
  world.deployment(10, {{"downtime-replicas", "1"}, {"downtime-max-replicas", "4"}});
  world.hpa(2, 10);
  world.settle(fridayNight);
  for (const auto& [chosen, freed] : {std::pair(4, 6), std::pair(2, 6), std::pair(1, 7)}) {
    scaleByAutoscaler(chosen);
    EXPECT_EQ(world.view(fridayNight).freedReplicas, freed) << chosen;
  }
}

TEST_F(View, WhatAnHpaHadAtZeroIsNoSavingThoughItWakesWithAPod) {
  world.deployment(0);
  world.hpa(0, 10);
  world.settle(fridayNight);
  EXPECT_EQ(phaseAndFreed(fridayNight), std::pair(Phase::Asleep, 0L));
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 1);
}

TEST_F(View, TheSameHoldsAboveKedasFloor) {
  world.deployment(8, {{"downtime-max-replicas", "keep"}});
  world.apply("so/web", "spec: {minReplicaCount: 3, scaleTargetRef: {name: web}}");
  world.settle(fridayNight);
  for (const auto& [chosen, freed] : {std::pair(5, 0), std::pair(1, 2), std::pair(0, 3)}) {
    scaleByAutoscaler(chosen);
    EXPECT_EQ(world.view(fridayNight).freedReplicas, freed) << chosen;
  }
}

TEST_F(View, ARequestOrDeployThatEndsIdlenessIsTheReason) {
  world.apply("ns/shop", "metadata: {creationTimestamp: 2027-01-01T00:00:00Z}");
  world.annotate("ns/shop", {{"uptime", "always"}, {"idle-after", "1h"}, {"wake-on-request", "1h"}});
  world.deployment(3);
  world.settle(fridayNoon);
  ASSERT_EQ(world.count(), 0);
  world.observe().visits[world.keyOf("deploy/web")] = {fridayNoon, "to Service web"};
  EXPECT_THAT(world.view(fridayNoon).reason, HasSubstr("a request for Deployment web"));

  world.restart();
  world.changedAt = fridayNight;
  world.apply("deploy/web", "spec: {template: {image: two}}");
  EXPECT_THAT(world.outcome(fridayNight), HasSubstr("0 -> 3"));
  EXPECT_THAT(world.view(fridayNight).reason, HasSubstr("a deploy of Deployment web"));
}

TEST(WakeAfter, FromARuleOrANamedScheduleWorksAsTheAnnotationDoes) {
  for (const auto* file :
       {"rules: [{name: all, set: {downtime: always, wake-after: statefulset/db}}]",
        "schedules: {x: {downtime: always, wake-after: statefulset/db}}\nrules: [{name: all, set: {schedule: x}}]"}) {
    policy::Config config;
    config.ruleSet = policy::loadPolicyFile(file, "policy.yaml", config);
    World world(config);
    world.deployment(3);
    world.deployment(1, {}, "sts/db");
    EXPECT_EQ(world.warnings(fridayNight, "sts/db") + world.warnings(fridayNight), "");
    EXPECT_THAT(world.decide(fridayNight, "sts/db").reason, HasSubstr("waiting for deployment/web to go down"));
  }
}

TEST_F(View, PodsThatCannotBeCreatedHaveTheCauseThatTheClusterStates) {
  world.deployment(3);
  world.apply(
      "deploy/web",
      "status: {replicas: 1, conditions: [{type: ReplicaFailure, status: 'True', message: 'exceeded quota: small'}]}");
  EXPECT_EQ(world.view(fridayNoon).obstacle->message, "its pods cannot be created: exceeded quota: small");
  EXPECT_THAT(world.view(fridayNoon).obstacle->fix, HasSubstr("ResourceQuota"));

  world.apply("sts/db", "{spec: {replicas: 2}, status: {replicas: 1, readyReplicas: 1}}");
  EXPECT_TRUE(world.view(fridayNoon, "sts/db").needsEvents());
  const plan::Evidence event{.creationFailures = {{world.keyOf("sts/db"), "violates PodSecurity"}}};
  EXPECT_THAT(world.view(fridayNoon, "sts/db", event).obstacle->message, HasSubstr("violates PodSecurity"));
  world.apply("sts/db", "status: {readyReplicas: 0}");
  EXPECT_EQ(world.view(fridayNoon, "sts/db", event).obstacle->message, "0 of 2 replicas are ready")
      << "it makes one at a time";
}

TEST_F(View, AnUnreadyPodKeepsAnOrderedStatefulSetFromShrinking) {
  world.deployment(3, {{"downtime-replicas", "1"}}, "sts/db");
  world.apply("sts/db", "status: {replicas: 3, readyReplicas: 2}");
  world.settle(fridayNight);
  EXPECT_TRUE(world.view(fridayNight, "sts/db").needsPods());
  const plan::Evidence pod{.podTroubles = {{world.keyOf("sts/db"), {Code::NotReady, "pod db-0: not ready"}}}};
  EXPECT_THAT(world.view(fridayNight, "sts/db", pod).obstacle->message,
              testing::ContainsRegex("OrderedReady.*pod db-0"));
  EXPECT_EQ(world.view(fridayNight, "sts/db").obstacle->message, "it is set to 1, but still has 3 pods")
      << "it may be one that ends";
  world.apply("sts/db", "spec: {podManagementPolicy: Parallel}");
  EXPECT_EQ(world.view(fridayNight, "sts/db", pod).obstacle->message, "it is set to 1, but still has 3 pods");
}

}  // namespace
}  // namespace downscaler
