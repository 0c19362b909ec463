#include "world.hpp"

namespace downscaler {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using workload::Route;

class Mornings : public testing::Test {
 public:
  Mornings() { world.annotate("ns/shop", {{"uptime", std::string(office)}}); }

  void usePeriods() {
    world.annotate("ns/shop", {{"uptime", ""},
                               {"upscale-period", "Mon-Fri 08:00-08:01 UTC"},
                               {"downscale-period", "Mon-Fri 18:00-18:01 UTC"}});
    world.deployment(3);
    world.settle(fridayNight - hours(1));
  }

  World world;
};

TEST_F(Mornings, WakeAheadStartsEarlyButEndsOnTime) {
  world.deployment(3, {{"wake-ahead", "10m"}});
  EXPECT_EQ(world.nextChange(fridayNoon), "2027-01-08T18:00:00Z");
  EXPECT_EQ(world.nextChange(fridayNight), "2027-01-11T07:50:00Z");
  EXPECT_EQ(world.nextChange(at("2027-01-11T07:50Z")), "2027-01-11T18:00:00Z");
  world.annotate("ns/shop", {{"holidays", "01-11"}});
  EXPECT_EQ(world.nextChange(fridayNight), "2027-01-12T07:50:00Z");
  world.annotate("ns/shop", {{"uptime", "from 2030-01-01T00:00Z"}});
  EXPECT_EQ(world.nextChange(fridayNight), "2029-12-31T23:50:00Z");
  world.annotate("deploy/web", {{"wake-ahead", "2d"}});
  EXPECT_EQ(world.outcome(fridayNight), "invalid");
}

TEST_F(Mornings, TheNearestRequestThatHasNotExpiredDecides) {
  world.annotate("ns/shop", {{"wake-until", "2027-01-08T22:00Z"}});
  world.deployment(3, {{"sleep-until", "2027-01-08T20:00Z"}});
  EXPECT_EQ(world.outcome(fridayNoon), "down: replicas 3 -> 0");
  EXPECT_EQ(world.nextChange(fridayNoon), "2027-01-08T20:00:00Z");
  EXPECT_EQ(world.nextChange(at("2027-01-08T20:00Z")), "2027-01-08T22:00:00Z");
}

TEST_F(Mornings, UnderPeriodsAWakeUpEndsInSleepOnce) {
  usePeriods();
  world.annotate("deploy/web", {{"wake-until", "2027-01-08T21:00Z"}});
  world.settle(fridayNight);
  EXPECT_EQ(world.count(), 3);
  world.restart();
  world.settle(fridayNight + hours(2));
  EXPECT_EQ(world.count(), 0);
  world.apply("deploy/web", "spec: {replicas: 2}", "kubectl", Route::Scale);
  EXPECT_EQ(world.settle(fridayNight + hours(3)), 0);
}

TEST_F(Mornings, UnderPeriodsAWakeUpThatIsCancelledEndsInSleep) {
  usePeriods();
  world.annotate("ns/shop", {{"wake-until", "2027-01-11T12:00Z"}});
  world.settle(fridayNight);
  EXPECT_EQ(world.outcome(mondayNoon), "hold");
  world.annotate("ns/shop", {{"wake-until", ""}});
  EXPECT_EQ(world.settle(fridayNight), 1);
  EXPECT_EQ(world.count(), 0);
}

TEST_F(Mornings, ASleepEndsEvenWithNoUpscalePeriod) {
  world.deployment(3, {{"downscale-period", "Mon-Fri 18:00-18:01 UTC"}, {"sleep-until", "2027-01-08T13:00Z"}});
  world.settle(fridayNoon);
  world.restart();
  EXPECT_EQ(world.outcome(fridayNoon + hours(1)), "hold: replicas 0 -> 3");
}

class Peak : public Mornings {
 public:
  Peak() {
    world.deployment(
        3, {{"peak", "Fri 12:00-13:00 UTC, Fri 17:00-20:00 UTC, Mon 08:00-13:00 UTC"}, {"peak-replicas", "8"}});
  }
};

TEST_F(Peak, RaisesACountAndRestoresIt) {
  EXPECT_EQ(world.nextChange(fridayNoon - hours(1)), "2027-01-08T12:00:00Z");
  world.settle(fridayNoon);
  EXPECT_EQ(world.outcome(fridayNoon + hours(1)), "up: replicas 8 -> 3");
  world.apply("deploy/web", "spec: {replicas: 5}", "helm");
  world.settle(fridayNoon);
  EXPECT_EQ(world.count(), 8);
  world.settle(fridayNoon + hours(1));
  EXPECT_EQ(world.count(), 5);
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Peak, KeepsTheTrueOriginalsThroughDowntime) {
  for (const auto& [now, count] :
       {std::pair(fridayNight - hours(2), 8), {fridayNight, 0}, {mondayNoon, 8}, {mondayNoon + hours(1), 3}}) {
    EXPECT_EQ(world.settle(now), 1);
    EXPECT_EQ(world.count(), count);
  }
}

TEST_F(Peak, RaisesAnHpasBoundsAndKeepsTheTrueOriginals) {
  world.hpa(2, 6);
  EXPECT_EQ(world.outcome(fridayNoon), "up: minReplicas 2 -> 8, maxReplicas 6 -> 8");
  world.settle(fridayNoon);
  world.apply("deploy/web", "spec: {replicas: 8}", "hpa", Route::Scale);
  world.settle(fridayNight);
  EXPECT_EQ(world.outcome(mondayNoon + hours(1)), "up: replicas 0 -> 3");
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 8);
  world.annotate("hpa/web", {{"downtime-replicas", "1"}});
  world.settle(fridayNight);
  world.settle(mondayNoon + hours(1));
  EXPECT_EQ(world.bounds(), std::pair(2L, 6L));
}

TEST_F(Peak, NeverLowersStartsOrFights) {
  for (const int replicas : {0, 9}) {
    world.deployment(replicas);
    EXPECT_EQ(world.outcome(fridayNoon), "up");
  }
  for (int round = 0; round < 4; ++round) {
    world.apply("deploy/web", "spec: {replicas: 3}", "argocd-controller");
    EXPECT_EQ(world.settle(fridayNoon), round < 3 ? 1 : 0);
  }
  EXPECT_EQ(world.settle(fridayNight), 1);
}

class Order : public Mornings {
 public:
  Order() {
    world.deployment(1, {}, "sts/db");
    world.deployment(3, {{"wake-after", "StatefulSet/db"}});
  }
};

TEST_F(Order, SleepsBeforeAndWakesAfter) {
  world.apply("deploy/web", "status: {readyReplicas: 3}");
  world.settle(fridayNight);
  EXPECT_EQ(std::pair(world.count(), world.count("sts/db")), std::pair(0L, 1L));
  world.apply("deploy/web", "status: {readyReplicas: 0}");
  world.settle(fridayNight);
  EXPECT_EQ(world.count("sts/db"), 0);
  world.settle(mondayNoon);
  EXPECT_EQ(std::pair(world.count(), world.count("sts/db")), std::pair(0L, 1L));
  EXPECT_THAT(world.decide(mondayNoon).reason, HasSubstr("waiting for statefulset/db to be ready"));
  world.apply("sts/db", "status: {readyReplicas: 1}");
  world.settle(mondayNoon);
  EXPECT_EQ(world.count(), 3);
  EXPECT_FALSE(world.hasSavedState());
}

TEST_F(Order, TheTimeoutSurvivesARestart) {
  world.settle(fridayNight);
  world.settle(mondayNoon);
  world.restart();
  EXPECT_EQ(world.nextChange(mondayNoon + minutes(9)), "2027-01-11T12:10:00Z");
  EXPECT_EQ(world.outcome(mondayNoon + minutes(10)), "up: replicas 0 -> 3");
  EXPECT_THAT(world.warnings(mondayNoon + minutes(10)), HasSubstr("after waiting 10m"));
}

TEST_F(Order, AWaitThatNightOvertakesIsForgotten) {
  world.settle(fridayNight);
  world.settle(fridayNoon);
  world.settle(fridayNight);
  EXPECT_EQ(world.outcome(mondayNoon), "hold: begin to wait");
}

TEST_F(Order, ACycleOrAMissingNameWarnsAndWakes) {
  world.annotate("sts/db", {{"wake-after", "deploy/web, deploy/gone"}});
  EXPECT_EQ(world.settle(fridayNight), 2);
  EXPECT_THAT(world.warnings(mondayNoon, "sts/db"), AllOf(HasSubstr("cycle"), HasSubstr("deploy/gone was not found")));
  EXPECT_EQ(world.settle(mondayNoon), 2);
}

TEST_F(Order, ANamespacesListIsForEverythingElse) {
  world.annotate("deploy/web", {{"wake-after", ""}});
  world.annotate("ns/shop", {{"wake-after", "sts/db"}});
  EXPECT_EQ(world.outcome(fridayNight, "sts/db"), "hold: begin to wait");
  world.settle(fridayNight);
  world.settle(mondayNoon);
  EXPECT_EQ(std::pair(world.count(), world.count("sts/db")), std::pair(0L, 1L));
}

}  // namespace
}  // namespace downscaler
