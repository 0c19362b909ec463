// What other controllers make of our writes, going by their makers' sources.
#include "world.hpp"

namespace downscaler {
namespace {

using testing::Not;
using workload::Route;

class Neighbours : public testing::Test {
 protected:
  World& including(std::string_view kinds, const std::string& kindsFile = "") {
    world_.emplace(policy::Config{}, kinds, kindsFile).annotate("ns/shop", {{"uptime", std::string(office)}});
    return *world_;
  }

 private:
  std::optional<World> world_;
};

constexpr const char* deletesVolumes =
    "spec: {replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}";

TEST_F(Neighbours, AZalandoDatabaseIsJudgedByItsStatefulSet) {
  for (const auto* kindsFile : {"", "- {resource: postgresqls.acid.zalan.do, field: spec.numberOfInstances}"}) {
    auto& world = including("postgresqls", kindsFile);
    world.apply("postgresql/db", "spec: {numberOfInstances: 2}");
    world.apply("sts/db", deletesVolumes);
    EXPECT_EQ(world.outcome(fridayNight, "postgresql/db"), "hold");
    EXPECT_THAT(world.warnings(fridayNight, "postgresql/db"),
                AllOf(HasSubstr("StatefulSet db"), HasSubstr("delete its volumes")));
    world.annotate("postgresql/db", {{"allow-volume-deletion", "true"}});
    EXPECT_EQ(world.outcome(fridayNight, "postgresql/db"), "down: numberOfInstances 2 -> 0");
  }
}

TEST_F(Neighbours, EveryKindThatDeletesVolumesIsHeld) {
  auto& world = including("statefulsets,prometheuses,clonesets.apps.kruise.io");
  world.apply("sts/it", deletesVolumes);
  world.apply("prometheus/it", deletesVolumes);
  world.apply("cloneset/it", "spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}]}");
  for (const auto* name : {"sts/it", "prometheus/it", "cloneset/it"}) {
    EXPECT_EQ(world.outcome(fridayNight, name), "hold") << name;
    EXPECT_THAT(world.warnings(fridayNight, name), HasSubstr("allow-volume-deletion"));
  }
  world.apply("cloneset/it", "spec: {volumeClaimTemplates: []}");
  EXPECT_EQ(world.outcome(fridayNight, "cloneset/it"), "down: replicas 3 -> 0");
}

TEST_F(Neighbours, APausedHpaWhoseTargetIsGoneStillHasAWeek) {
  auto& world = including("deployments");
  world.deployment(3, {{"downtime-replicas", "1"}});
  world.hpa(2, 10);
  world.settle(fridayNight);
  world.remove("deploy/web");
  world.annotate("ns/shop", {{"paused-until", "forever"}});
  const auto week = world.timeline(fridayNight, mondayNoon);
  ASSERT_EQ(week.size(), 1);
  EXPECT_EQ(week.front().state, plan::State::Hold);
  EXPECT_TRUE(week.front().asleep);
}

TEST_F(Neighbours, AnHpaThatChoseZeroIsLeftUntilItWakesItsTarget) {
  auto& world = including("deployments");
  world.deployment(0);
  world.hpa(0, 5);
  world.apply("hpa/web", "status: {conditions: [{type: ScaledToZero, status: 'True'}]}");
  EXPECT_EQ(world.outcome(fridayNight), "down");
  world.apply("deploy/web", "spec: {replicas: 2}", "kube-controller-manager", Route::Scale);
  EXPECT_EQ(world.outcome(fridayNight), "down: replicas 2 -> 0");
  world.apply("hpa/web", "status: {conditions: [{type: ScaledToZero, status: 'False'}]}");
  EXPECT_EQ(world.outcome(fridayNight), "down: minReplicas 0 -> 1: replicas 2 -> 0");
  world.settle(fridayNight);
  world.settle(mondayNoon);
  EXPECT_EQ(std::pair(world.count(), world.bounds().first), std::pair(2L, 0L));
}

TEST_F(Neighbours, UnderSomeonesFreezeKedasTargetGetsItsCountBack) {
  for (const auto& [paused, morning] : {std::pair("true", 4), std::pair("until monday", 4), std::pair("false", 1)}) {
    auto& world = including("deployments");
    world.deployment(4, {{"downtime-replicas", "1"}});
    world.apply(
        "so/web",
        std::string("{spec: {scaleTargetRef: {name: web}}, metadata: {annotations: {autoscaling.keda.sh/paused: '") +
            paused + "'}}}");
    world.settle(fridayNight);
    world.apply("deploy/web", "spec: {replicas: 1}", "keda", Route::Scale);
    world.settle(mondayNoon);
    EXPECT_EQ(world.count(), morning) << paused;
    EXPECT_FALSE(world.hasSavedState());
  }
}

TEST_F(Neighbours, KedasFloorStaysWhereItsWebhookAllows) {
  auto& world = including("deployments");
  world.deployment(3, {{"downtime-max-replicas", "keep"}});
  world.apply("so/web",
              "spec: {scaleTargetRef: {name: web}, minReplicaCount: 2, triggers: [{type: cpu}, {type: memory}]}");
  EXPECT_EQ(world.outcome(fridayNight), "down: minReplicaCount 2 -> 1");
  world.apply("so/web", "spec: {triggers: [{type: cpu}, {type: cron}]}");
  EXPECT_EQ(world.outcome(fridayNight), "down: minReplicaCount 2 -> 0");
  world.apply("so/web", "spec: {idleReplicaCount: 0}");
  EXPECT_EQ(world.outcome(fridayNight), "down: minReplicaCount 2 -> 1");
}

TEST_F(Neighbours, AnHpaOnAPrometheusCountsShardsAndIsOnlyEverRestored) {
  auto& world = including("prometheuses");
  world.apply("prometheus/main", "spec: {replicas: 2, shards: 3, storage: {volumeClaimTemplate: {}}}");
  world.hpa(3, 6);
  world.apply("hpa/web",
              "spec: {scaleTargetRef: {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, name: main}}");
  world.annotate("prometheus/main", {{"downtime-replicas", "1"}});
  EXPECT_EQ(world.outcome(fridayNight, "prometheus/main"), "down: replicas 2 -> 1");
  world.settle(fridayNight);
  EXPECT_EQ(world.outcome(mondayNoon, "prometheus/main"), "up: replicas 1 -> 2");

  world.hpa(1, 1,
            {{"original-replicas", "3"}, {"original-max-replicas", "6"}, {"applied", R"({"value":1,"second":1})"}});
  world.apply("hpa/web", "spec: {scaleTargetRef: {name: main}}");
  world.settle(mondayNoon);
  EXPECT_EQ(world.bounds(), std::pair(3L, 6L));
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Neighbours, StateThatAnOperatorCopiedIsNotOurs) {
  constexpr const char* owned =
      "{spec: {replicas: 2}, metadata: {ownerReferences: [{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, "
      "name: main}]}}";
  auto* world = &including("prometheuses,statefulsets");
  world->apply("sts/main", owned);
  EXPECT_EQ(world->outcome(fridayNight, "sts/main"), "excluded");
  world->apply("sts/main", "{spec: {replicas: 0}, metadata: {annotations: {downscaler/original-replicas: '2'}}}",
               "PrometheusOperator");
  EXPECT_EQ(world->settle(mondayNoon), 0);

  world = &including("statefulsets");
  world->apply("sts/main", owned);
  world->settle(fridayNight);
  EXPECT_EQ(world->outcome(mondayNoon, "sts/main"), "up: replicas 0 -> 2");
}

TEST_F(Neighbours, AnAutoscaledStackSleepsOnlyAtZero) {
  auto& world = including("stacks");
  world.apply("stack/v1", "spec: {replicas: 4, autoscaler: {minReplicas: 4, maxReplicas: 10}}");
  EXPECT_EQ(world.outcome(fridayNight, "stack/v1"), "down: replicas 4 -> 0");
  world.annotate("stack/v1", {{"downtime-replicas", "1"}});
  EXPECT_EQ(world.outcome(fridayNight, "stack/v1"), "hold");
  EXPECT_THAT(world.warnings(fridayNight, "stack/v1"), HasSubstr("spec.autoscaler"));
}

TEST_F(Neighbours, AnIngressWhoseAnnotationBeatsItsClassIsHeld) {
  auto& world = including("ingresses");
  world.apply("ing/web",
              "{spec: {ingressClassName: alb}, metadata: {annotations: {kubernetes.io/ingress.class: alb}}}");
  EXPECT_EQ(world.outcome(fridayNight, "ing/web"), "hold");
}

TEST_F(Neighbours, EachSortOfNetworkBalancerSleepsAndWakesUnderItsOwnName) {
  const std::map<std::string, std::string> services{
      {"svc/classic", "{}"},
      {"svc/ip", "metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-type: nlb-ip}}"},
      {"svc/external", "metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-type: external}}"},
      {"svc/class", "spec: {loadBalancerClass: service.k8s.aws/nlb}"},
      {"svc/auto", "spec: {loadBalancerClass: eks.amazonaws.com/nlb}"}};
  for (const bool network : {true, false}) {
    auto& world = including(network ? "awsnlbservices" : "awselbservices");
    for (const auto& [name, mark] : services) {
      world.apply(name, "spec: {type: LoadBalancer}");
      world.apply(name, mark);
    }
    EXPECT_EQ(world.settle(fridayNight), network ? 4 : 1);
    EXPECT_EQ(world.at("svc/classic", "spec.type"), network ? R"("LoadBalancer")" : R"("ClusterIP")");
    EXPECT_EQ(world.settle(mondayNoon), network ? 4 : 1);
    EXPECT_FALSE(world.hasSavedState());
  }
}

TEST_F(Neighbours, ABalancerThatFellAsleepAsAClassicOneWakesAsOne) {
  auto& world = including("awselbservices");
  world.apply("svc/web", "spec: {type: ClusterIP}");
  world.annotate("svc/web", {{"original-replicas", "LoadBalancer"},
                             {"original-fields", R"({"loadBalancerClass":"service.k8s.aws/nlb"})"}});
  world.settle(mondayNoon);
  EXPECT_EQ(world.at("svc/web", "spec"), R"({"type":"LoadBalancer","loadBalancerClass":"service.k8s.aws/nlb"})");
  EXPECT_EQ(world.outcome(fridayNight, "svc/web"), "excluded");
}

TEST_F(Neighbours, ArgoCdHasOurEntryToIgnoreOnlyAtNight) {
  auto& world = including("deployments");
  world.apply("deploy/web", "spec: {replicas: 3, template: {image: one}}", "argocd-controller");
  EXPECT_EQ(world.settle(fridayNight), 1);
  world.settle(mondayNoon, 1);
  EXPECT_EQ(world.outcome(mondayNoon), "up: release field ownership");
}

TEST_F(Neighbours, TheAdviceForFluxNamesItsPrice) {
  auto& world = including("deployments");
  world.deployment(3);
  for (const auto* manager : {"kustomize-controller", "helm-controller"})
    EXPECT_THAT(plan::fixForFight(*world.find("deploy/web"), manager), HasSubstr("only at creation"));
  EXPECT_THAT(plan::fixForFight(*world.find("deploy/web"), "argocd-controller"), Not(HasSubstr("creation")));
}

constexpr const char* hibernation = R"(metadata.annotations["cnpg.io/hibernation"])";

TEST_F(Neighbours, ACloudNativeClusterHibernatesAtZeroAndShrinksOnlyIfItsVolumesMayGo) {
  auto& world = including("clusters.postgresql.cnpg.io");
  const auto look = [&] {
    return world.at("cluster/pg", hibernation) + " " + world.at("cluster/pg", "spec.instances");
  };
  world.apply("cluster/pg", "spec: {instances: 3}");
  EXPECT_EQ(world.settle(fridayNight), 1);
  EXPECT_EQ(look(), R"("on" 3)");
  world.annotate("cluster/pg", {{"downtime-replicas", "1"}});
  world.settle(fridayNight);
  EXPECT_EQ(look(), R"("on" 3)");
  world.settle(mondayNoon);
  EXPECT_EQ(world.outcome(fridayNight, "cluster/pg"), "hold");
  EXPECT_THAT(world.warnings(fridayNight, "cluster/pg"), HasSubstr("CloudNativePG deletes the volumes"));
  world.annotate("cluster/pg", {{"allow-volume-deletion", "true"}});
  world.settle(fridayNight);
  EXPECT_EQ(look(), "null 1");
  world.settle(mondayNoon);
  EXPECT_EQ(look(), "null 3");
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Neighbours, ACloudNativeClusterWakesFromEitherFormOfSingleField) {
  auto& world = including("clusters.postgresql.cnpg.io");
  world.apply("cluster/counted", R"(
spec: {instances: 1}
metadata: {annotations: {downscaler/original-replicas: "3", downscaler/applied: '{"value":1}'}})");
  world.apply("cluster/swapped", "{spec: {instances: 3}, metadata: {annotations: {cnpg.io/hibernation: 'on'}}}");
  world.annotate("cluster/swapped", {{"original-replicas", "null"}, {"applied", R"({"value":"on"})"}});
  world.settle(mondayNoon);
  EXPECT_EQ(world.at("cluster/counted", "spec.instances"), "3");
  EXPECT_EQ(world.at("cluster/swapped", hibernation), "null");
}

TEST_F(Neighbours, AUsersOwnEntryBeatsTheBuiltInOne) {
  auto& world =
      including("deploymentconfigs", "- {resource: clusters.postgresql.cnpg.io, field: spec.mode, down: 'off'}");
  world.apply("cluster/pg", "spec: {instances: 3, mode: 'on'}");
  world.apply("dc/web", "spec: {replicas: 2}");
  EXPECT_EQ(world.outcome(fridayNight, "cluster/pg"), "down: mode on -> off");
  EXPECT_EQ(world.outcome(fridayNight, "dc/web"), "down: replicas 2 -> 0");
}

constexpr const char* threeFields = R"(
- {resource: widgets.example.com, field: spec.read.count}
- {resource: widgets.example.com, field: spec.write.count}
- {resource: widgets.example.com, field: spec.mode, down: idle}
)";

TEST_F(Neighbours, SeveralFieldsGoDownAndComeBackInOnePatch) {
  auto& world = including("deployments", threeFields);
  world.apply("widget/it", "spec: {read: {count: 2}, write: {count: 5}, mode: busy}");
  world.apply("widget/half", "spec: {write: {count: 4}}");
  EXPECT_EQ(world.outcome(fridayNight, "widget/it"), "down: read.count 2 -> 0, write.count 5 -> 0, mode busy -> idle");
  EXPECT_EQ(world.settle(fridayNight), 2);
  world.apply("widget/it", "spec: {write: {count: 7}}");
  EXPECT_EQ(world.outcome(fridayNight, "widget/it"), "down: write.count 7 -> 0");
  world.settle(fridayNight);
  EXPECT_EQ(world.settle(mondayNoon), 2);
  EXPECT_EQ(world.at("widget/it", "spec"), R"({"mode":"busy","read":{"count":2},"write":{"count":7}})");
  EXPECT_EQ(world.at("widget/half", "spec"), R"({"write":{"count":4}})");
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Neighbours, SavedFieldsGoByTheirPathAndNoneIsForgotten) {
  const Settings asleep{{"original-replicas", "5"},
                        {"original-fields", R"({"spec.write.count":"5","spec.read.count":"2"})"}};
  const auto morning = [&](const char* kindsFile) {
    auto& world = including("deployments", kindsFile);
    world.apply("widget/it", "spec: {read: {count: 0}, write: {count: 0}}");
    world.annotate("widget/it", asleep);
    return world.outcome(mondayNoon, "widget/it");
  };
  EXPECT_EQ(morning(threeFields), "up: read.count 0 -> 2, write.count 0 -> 5");
  EXPECT_EQ(morning("- {resource: widgets.example.com, field: spec.read.count}"), "invalid");
}

TEST_F(Neighbours, ACountThatItsMakerLeavesOutIsAbsentAgainInTheMorning) {
  auto& world = including("deployments", "- {resource: widgets.example.com, field: spec.count, default: 1}");
  world.apply("widget/it", "spec: {size: small}");
  EXPECT_EQ(world.outcome(fridayNight, "widget/it"), "down: count 1 -> 0");
  world.settle(fridayNight);
  EXPECT_EQ(world.find("widget/it")->savedCount(), 1);
  world.settle(mondayNoon);
  EXPECT_EQ(world.at("widget/it", "spec"), R"({"size":"small"})");
}

TEST_F(Neighbours, ACloudNativeDatabaseIsAwaitedAndSleepsOnlyOnceItHasHibernated) {
  auto& world = including("deployments,clusters");
  world.apply("cluster/db", "{spec: {instances: 3}, status: {readyInstances: 2}}");
  world.deployment(2, {{"wake-after", "cluster/db"}});
  world.settle(fridayNight);
  world.apply("cluster/db", "status: {conditions: [{type: cnpg.io/hibernation, status: 'False'}]}");
  EXPECT_EQ(world.view(fridayNight, "cluster/db").phase, plan::Phase::FallingAsleep);
  world.apply("cluster/db", "status: {readyInstances: 0, conditions: [{type: cnpg.io/hibernation, status: 'True'}]}");
  EXPECT_EQ(world.view(fridayNight, "cluster/db").phase, plan::Phase::Asleep);

  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 0);
  world.apply("cluster/db", "status: {readyInstances: 1, conditions: []}");
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 2);
}

TEST_F(Neighbours, AMachineThatItsUserStoppedIsNeverWritten) {
  auto& world = including("virtualmachines");
  world.apply("vm/box", "{spec: {runStrategy: RerunOnFailure}, status: {printableStatus: Stopped}}");
  EXPECT_EQ(world.outcome(fridayNight, "vm/box"), "down");
  EXPECT_TRUE(world.view(fridayNight, "vm/box").isStopped());
  EXPECT_EQ(world.settle(fridayNight) + world.settle(mondayNoon), 0);
}

TEST_F(Neighbours, AnHpaMayNameItsTargetsKindInLowerCase) {
  for (const auto& [name, reference] : {std::pair("sts/db", "apiVersion: apps/v1, kind: statefulset"),
                                        std::pair("ro/db", "apiVersion: argoproj.io/v1alpha1, kind: rollout")}) {
    auto& world = including("statefulsets,rollouts");
    world.deployment(3, {{"downtime-replicas", "1"}}, name);
    world.apply("hpa/db",
                std::string("spec: {minReplicas: 2, maxReplicas: 5, scaleTargetRef: {name: db, ") + reference + "}}");
    EXPECT_EQ(world.outcome(fridayNight, name), "down: minReplicas 2 -> 1, maxReplicas 5 -> 1");
  }
}

TEST_F(Neighbours, ASizeOutlastsAnUnansweredSleepThatLostItsSavedStateAndThenItsManager) {
  auto& world = including("deployments");
  world.deployment(6);
  plan::Memory memory{.attempt = plan::Attempt(world.decide(fridayNight).patches.front())};
  const auto before = *world.find("deploy/web");
  world.apply("deploy/web", "spec: {replicas: 0}", "downscaler");
  auto released = *world.find("deploy/web");
  released.field.writer = {};
  plan::remember(memory, before, &released);
  ASSERT_TRUE(memory.altered);
  EXPECT_EQ(memory.altered->saved.count(workload::state::original), 6);
}

TEST_F(Neighbours, AnUnansweredSleepIsNotBlamedForALaterWrite) {
  auto& world = including("deployments");
  world.deployment(6);
  plan::Memory memory{.attempt = plan::Attempt(world.decide(fridayNight).patches.front())};
  world.apply("deploy/web", "spec: {replicas: 0}", "downscaler");
  const auto before = *world.find("deploy/web");
  auto marked = before;
  marked.saved.set(workload::state::waitingSince, "2027-01-11T08:00:00Z");
  plan::remember(memory, before, &marked);
  EXPECT_TRUE(memory.empty());
}

TEST_F(Neighbours, TheTargetsSizeOutlastsAnUnansweredWakeThatLostItsSavedState) {
  auto& world = including("deployments");
  world.deployment(4);
  world.apply("so/web", "spec: {scaleTargetRef: {name: web}}");
  world.settle(fridayNight, 1);
  world.apply("deploy/web", "spec: {replicas: 0}", "keda", Route::Scale);

  plan::Memory memory{.attempt = plan::Attempt(world.decide(mondayNoon).patches.front())};
  const auto before = *world.find("so/web");
  world.apply("so/web", "metadata: {annotations: null}", "downscaler");
  plan::remember(memory, before, world.find("so/web"));
  ASSERT_TRUE(memory.altered);
  EXPECT_EQ(memory.altered->saved.count(workload::state::originalTarget), 4);
}

TEST_F(Neighbours, KedasMaxIsCappedAndComesBackAsItWas) {
  for (const std::string max : {"8", "null"}) {
    auto& world = including("deployments");
    world.deployment(4, {{"downtime-replicas", "1"}, {"downtime-max-replicas", "2"}});
    world.apply("so/web", "spec: {scaleTargetRef: {name: web}, minReplicaCount: 3, maxReplicaCount: " + max + "}");
    world.settle(fridayNight);
    EXPECT_EQ(world.at("so/web", "spec.minReplicaCount") + world.at("so/web", "spec.maxReplicaCount"), "12");
    EXPECT_EQ(world.view(fridayNight).daytimeReplicas, 4);
    world.settle(mondayNoon);
    EXPECT_EQ(world.at("so/web", "spec.minReplicaCount") + world.at("so/web", "spec.maxReplicaCount"), "3" + max);
    EXPECT_FALSE(world.hasSavedState());
  }
}

TEST_F(Neighbours, KedasMaxNeverFallsBelowItsMinAndGoesBackForAPause) {
  auto& world = including("deployments");
  world.deployment(4, {{"downtime-max-replicas", "1"}});
  world.apply("so/web",
              "spec: {scaleTargetRef: {name: web}, idleReplicaCount: 1, minReplicaCount: 3, maxReplicaCount: 8}");
  EXPECT_EQ(world.outcome(fridayNight), "down: minReplicaCount 3 -> 2, maxReplicaCount 8 -> 2");
  world.settle(fridayNight);
  world.annotate("deploy/web", {{"downtime-max-replicas", "0"}});
  EXPECT_THAT(world.outcome(fridayNight), HasSubstr("minReplicaCount 2 -> 3, maxReplicaCount 2 -> 8"));
}

class Keda : public Neighbours {
 protected:
  /// With its four replicas put down by KEDA.
  World& asleep(std::string_view kinds) {
    auto& world = including(kinds);
    world.deployment(4);
    world.apply("so/web",
                "{spec: {scaleTargetRef: {name: web}}, status: {conditions: [{type: Paused, status: 'False'}]}}");
    EXPECT_EQ(world.settle(fridayNight), 1) << "the first scaling is KEDA's";
    world.apply("deploy/web", "spec: {replicas: 0}", "keda", Route::Scale);
    world.apply("so/web", "status: {conditions: [{type: Paused, status: 'True'}]}", "keda");
    return world;
  }
};

TEST_F(Keda, WhatIsWrittenUnderThePauseGoesDownAgain) {
  for (const auto& [kinds, route, morning] :
       {std::tuple("deployments", Route::Object, 3), std::tuple("deployments", Route::Scale, 4),
        std::tuple("scaledobjects", Route::Object, 4)}) {
    auto& world = asleep(kinds);
    world.apply("deploy/web", "spec: {replicas: 3}", "helm", route);
    world.settle(fridayNight);
    EXPECT_EQ(world.count(), 0) << kinds;
    world.settle(mondayNoon);
    EXPECT_EQ(world.count(), morning) << kinds;
    EXPECT_FALSE(world.hasSavedState());
  }
}

TEST_F(Keda, ASizeThatComesOnlyAfterASecondDuskOutlastsItsScaledObject) {
  auto& world = including("deployments");
  world.deployment(1, {{"downtime-replicas", "1"}});
  world.apply("so/web",
              "{spec: {scaleTargetRef: {name: web}}, status: {conditions: [{type: Paused, status: 'True'}]}}");
  world.settle(fridayNight);
  world.apply("deploy/web", "spec: {replicas: 5}", "kube-controller-manager", Route::Scale);
  world.settle(fridayNight);
  ASSERT_EQ(world.count(), 1);
  world.remove("so/web");
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 5);
}

TEST_F(Keda, AKedaThatReportsNoPauseIsKnownByWhatItDid) {
  auto& world = asleep("deployments");
  world.apply("so/web", "status: null", "keda");
  world.settle(fridayNight);
  world.apply("deploy/web", "spec: {replicas: 3}", "helm");
  EXPECT_EQ(world.outcome(fridayNight), "down: replicas 3 -> 0");
}

TEST_F(Keda, ATargetThatSomeoneHadPausedByDayGoesDownAndNobodyIsBlamed) {
  for (const std::string pause : {"paused: 'true'", "paused-replicas: '4'"}) {
    auto& world = including("deployments");
    world.deployment(4);
    world.apply("so/web", "{metadata: {annotations: {autoscaling.keda.sh/" + pause +
                              "}}, spec: {scaleTargetRef: {name: web}}, "
                              "status: {conditions: [{type: Paused, status: 'True'}]}}");
    world.settle(fridayNight);
    EXPECT_EQ(world.count(), 0) << pause;
    EXPECT_TRUE(world.find("deploy/web")->saved.applied()->reverts.empty()) << pause;
    world.settle(mondayNoon);
    EXPECT_EQ(world.count(), 4) << pause;
  }
}

TEST_F(Keda, AManagerThatKeepsWritingTheTargetIsNotFought) {
  auto& world = asleep("deployments");
  for (int round = 0; round < 3; ++round) {
    world.apply("deploy/web", "spec: {replicas: 3}", "argocd-controller");
    world.settle(fridayNight);
  }
  EXPECT_EQ(world.count(), 3);
  EXPECT_THAT(world.warnings(fridayNight), HasSubstr("standing down"));
}

TEST_F(Keda, TheTargetOfADeletedScaledObjectWakesAtItsSize) {
  auto& world = asleep("deployments");
  world.remove("so/web");
  world.settle(fridayNight);
  EXPECT_EQ(world.count(), 0);
  EXPECT_FALSE(world.find("deploy/web")->hasPeersState());
  world.restart();
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 4);
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Keda, ATargetWhoseKindIsNotIncludedWakesAsSoonAsItsScaledObjectGoes) {
  auto& world = asleep("scaledobjects");
  world.remove("so/web");
  world.settle(fridayNight);
  EXPECT_EQ(world.count(), 4);
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Neighbours, UnderFlaggerThePrimaryShrinksAndAReleaseCopiesTheDaytimeBounds) {
  auto& world = including("deployments");
  const std::string owned = "metadata: {ownerReferences: [{apiVersion: flagger.app/v1beta1, kind: Canary, name: web}]}";
  const auto serving = [&] {
    return world.at("hpa/web-primary", "spec.minReplicas") + "-" + world.at("hpa/web-primary", "spec.maxReplicas");
  };
  world.deployment(0, {{"downtime-replicas", "1"}});
  world.hpa(2, 6);
  world.deployment(3, {}, "deploy/web-primary");
  world.apply("deploy/web-primary", owned);
  world.apply("hpa/web-primary",
              "{" + owned + ", spec: {minReplicas: 2, maxReplicas: 6, scaleTargetRef: {name: web-primary}}}");
  world.settle(fridayNight);
  EXPECT_EQ(serving(), "1-1");

  world.apply("deploy/web", "spec: {replicas: 2, template: {image: two}}", "flagger");
  world.settle(fridayNight);
  EXPECT_EQ(std::pair(world.count(), world.bounds()), std::pair(2L, std::pair(2L, 6L)));
  world.apply("hpa/web-primary", "{metadata: {annotations: null}, spec: {minReplicas: 2, maxReplicas: 6}}", "flagger");
  world.settle(fridayNight);
  EXPECT_EQ(serving(), "1-1");
  world.settle(mondayNoon);
  EXPECT_EQ(serving(), "2-6");
  EXPECT_FALSE(world.hasSavedState());
}

}  // namespace
}  // namespace downscaler
