// Named wakes, overtime, night jobs, and what `wake-ahead: auto` learns.

#include <fmt/core.h>

#include "downscaler/controller/ledger.hpp"
#include "downscaler/policy/policy_file.hpp"
#include "helpers.hpp"
#include "world.hpp"

namespace downscaler {
namespace {

using namespace std::chrono_literals;
using plan::State;

constexpr Instant edge = fridayNoon + 6h;
constexpr Instant twoAtNight = fridayNoon + 14h;

std::string namedWake(Instant from, Instant until) {
  return policy::Override{.from = from, .until = until, .by = "ci"}.value();
}

policy::Config underRules(const std::string& rules) {
  return {.ruleSet = policy::loadPolicyFile("rules: " + rules, "policy", {})};
}

void addOffice(World& world, Settings settings) {
  settings.emplace("uptime", office);
  world.annotate("ns/shop", settings);
  world.deployment(3);
}

void addJob(World& world, Instant created, const std::string& owners = "[]") {
  world.apply("job/migrate", fmt::format("metadata: {{creationTimestamp: '{}', ownerReferences: {}}}",
                                         formatTimestamp(created), owners));
}

TEST(NamedWakes, ABookingHoldsFromItsStartAndBeatsASleep) {
  World world;
  addOffice(world, {{"wake.weekend", namedWake(edge + 14h, edge + 20h)}, {"sleep-until", formatTimestamp(mondayNoon)}});
  EXPECT_EQ(world.decide(edge + 13h).state, State::Down);
  EXPECT_EQ(world.nextChange(edge + 13h), formatTimestamp(edge + 14h));
  EXPECT_THAT(world.decide(edge + 14h).reason, AllOf(HasSubstr("the wake weekend until"), HasSubstr("asked by ci")));
  EXPECT_EQ(world.decide(edge + 20h).state, State::Down);
}

TEST(NamedWakes, WhatWasAskedOfANamespaceIsNoNarrowerOnItsWorkloads) {
  const std::string ofNamespace = R"({"until": "2027-01-09T00:00:00Z", "reach": "namespace"})";
  World world;
  addOffice(world, {{"wake.ci", namedWake(edge, edge + 2h)}});
  world.annotate("deploy/web", {{"sleep", ofNamespace}});
  EXPECT_EQ(world.decide(edge).state, State::Up);
  world.annotate("deploy/web", {{"wake.user-a", ofNamespace}, {"sleep", R"({"until": "2027-01-09T00:00:00Z"})"}});
  EXPECT_EQ(world.decide(edge).state, State::Down);
}

TEST(NamedWakes, AVisitorCountsDuringSomeoneElsesWakeButNotDuringASleep) {
  World world;
  addOffice(world, {{"wake.ci", namedWake(edge, edge + 1h)},
                    {"wake-on-request", "1h"},
                    {"sleep-until", formatTimestamp(edge + 2h)}});
  EXPECT_FALSE(world.decide(edge).ignoresTriggers);
  EXPECT_TRUE(world.decide(edge + 1h).ignoresTriggers);
}

TEST(NextSleep, ComesAfterTheHoursAndAnyWake) {
  World world;
  addOffice(world, {});
  EXPECT_EQ(world.nextSleep(fridayNoon), edge);
  EXPECT_EQ(world.nextSleep(edge), std::nullopt);
  world.annotate("ns/shop", {{"wake.long", namedWake(fridayNoon, edge + 29 * 24h)}});
  EXPECT_EQ(world.nextSleep(fridayNoon), edge + 29 * 24h);
}

TEST(NextSleep, IsFoundDaysAheadInHoursThatNeverEnd) {
  World world;
  const auto shutdown = edge + 60 * 24h;
  addOffice(world, {{"uptime", "Mon-Sun 00:00-24:00 UTC"},
                    {"downtime", formatTimestamp(shutdown) + "-" + formatTimestamp(shutdown + 24h)}});
  EXPECT_EQ(world.nextSleep(fridayNoon), shutdown);
}

TEST(NamedWakes, WakeAheadAppliesToABooking) {
  World world;
  addOffice(world, {{"wake.weekend", namedWake(edge + 14h, edge + 20h)}, {"wake-ahead", "20m"}});
  EXPECT_THAT(world.decide(edge + 14h - 20min).reason, HasSubstr("a booked wake is about to begin"));
}

TEST(NamedWakes, ABookingDoesNotPreventIdlenessBeforeItBegins) {
  World world;
  addOffice(world, {{"idle-after", "1h"},
                    {"last-active", formatTimestamp(fridayNoon - 2h)},
                    {"wake.later", namedWake(edge, edge + 1h)}});
  EXPECT_EQ(world.decide(fridayNoon).state, State::Down);
}

TEST(NamedWakes, ALimitAppliesToEachStretchOfThoseAtMostAnHourApart) {
  World world(underRules("[{maxOptOut: 4h, locked: true, allow: [uptime, wake-ahead]}]"));
  addOffice(world,
            {{"wake.one", namedWake(edge + 24h, edge + 27h)}, {"wake.two", namedWake(edge + 28h + 1s, edge + 31h)}});
  EXPECT_EQ(world.warnings(edge), "");
  EXPECT_EQ(world.decide(edge + 30h).state, State::Up);
  world.annotate("ns/shop", {{"wake-ahead", "1s"}});
  EXPECT_EQ(world.decide(edge + 24h).state, State::Up);
  EXPECT_EQ(world.decide(edge + 30h).state, State::Down);
  EXPECT_THAT(world.warnings(edge), HasSubstr("this stretch began at " + formatTimestamp(edge + 24h)));
}

TEST(NamedWakes, BookingsAMinuteApartDoNotKeepItUpAllWeekend) {
  World world(underRules("[{maxOptOut: 8h}]"));
  addOffice(world, {});
  for (int turn = 0; turn < 7; ++turn) {
    const auto from = edge + (turn * (8h + 1min));
    world.annotate(turn % 2 == 0 ? "ns/shop" : "deploy/web",
                   {{fmt::format("wake.turn-{}", turn), namedWake(from, from + 8h)}});
  }
  EXPECT_EQ(world.nextChange(edge), formatTimestamp(edge + 8h));
  EXPECT_EQ(world.nextChange(edge + 8h), formatTimestamp(mondayNoon - 4h));
}

TEST(NamedWakes, OneThatAsksForAMonthDoesNotVoidAWakeAfterItsLimit) {
  World world(underRules("[{maxOptOut: 8h}]"));
  addOffice(world, {{"wake.month", namedWake(edge, edge + 720h)}, {"wake.later", namedWake(edge + 24h, edge + 26h)}});
  EXPECT_EQ(world.decide(edge + 9h).state, State::Down);
  EXPECT_EQ(world.decide(edge + 25h).state, State::Up);
}

TEST(NamedWakes, ABadOneKeepsThingsUpButEscapesNoLock) {
  World open;
  World locked(underRules("[{locked: true, allow: uptime}]"));
  for (auto* world : {&open, &locked})
    addOffice(*world, {{"wake.bad", "tomorrow"}, {"wake.good", namedWake(edge, edge + 1h)}});
  EXPECT_EQ(open.decide(edge + 2h).state, State::Invalid);
  EXPECT_THAT(open.warnings(edge), HasSubstr("it is not a wake"));
  EXPECT_EQ(locked.decide(edge).state, State::Up);
  EXPECT_EQ(locked.decide(edge + 2h).state, State::Down);
}

TEST(Overtime, AJobDelaysTheSleepFromTheEdgeOnAndOnlyTonight) {
  World world;
  addOffice(world, {{"overtime", "3h"}});
  addJob(world, edge - 1h);
  EXPECT_THAT(world.decide(edge).reason,
              HasSubstr("Job migrate is running; down by 2027-01-08T21:00:00Z at the latest"));
  EXPECT_EQ(world.decide(edge).awakeReason, plan::AwakeReason::WakeUp);
  EXPECT_EQ(world.decide(edge + 3h - 1s).state, State::Hold);
  EXPECT_EQ(world.decide(edge + 3h).state, State::Down);
  EXPECT_EQ(std::ranges::count(world.timeline(edge, edge + 168h), State::Hold, &plan::TimelineEntry::state), 1);
  world.apply("job/migrate", "status: {conditions: [{type: Complete, status: 'True'}]}");
  EXPECT_EQ(world.decide(edge + 1h).state, State::Down);
}

TEST(Overtime, ACronJobsJobCountsOnlyIfItBeganBeforeTheEdge) {
  for (const auto& [created, state] : {std::pair(edge - 1s, State::Hold), std::pair(edge, State::Down)}) {
    World world;
    addOffice(world, {{"overtime", "3h"}});
    addJob(world, created, "[{apiVersion: batch/v1, kind: CronJob, name: often}]");
    EXPECT_EQ(world.decide(edge + 1min).state, state);
  }
}

TEST(Overtime, ItNeverWakesAndDelaysNoSleepThatWasAskedFor) {
  World world;
  addOffice(world, {{"overtime", "3h"}});
  world.settle(edge);
  addJob(world, edge + 1min);
  EXPECT_EQ(world.decide(edge + 2min).state, State::Down);
  for (const Settings& asked :
       {Settings{{"force-downtime", "true"}}, Settings{{"sleep-until", formatTimestamp(mondayNoon)}}}) {
    World other;
    addOffice(other, {{"overtime", "3h"}});
    other.annotate("ns/shop", asked);
    addJob(other, edge - 1h);
    EXPECT_EQ(other.decide(edge).state, State::Down);
  }
}

TEST(Overtime, TrafficAndAFailingQueryAreSavedForARestart) {
  for (const bool fails : {false, true}) {
    World world;
    addOffice(world, {{"overtime", "3h"}});
    if (fails) world.observe().queryFailedAt = edge + 1h;
    if (!fails) world.observe().traffic[Symbol("shop")] = edge + 1h;
    EXPECT_EQ(world.settle(edge + 1h), 1);
    world.restart();
    EXPECT_EQ(world.decide(edge + 1h + 14min).state, State::Hold);
    EXPECT_EQ(world.nextChange(edge + 1h), formatTimestamp(edge + 1h + 15min));
  }
}

TEST(Overtime, ItOutlastsADownscalePeriodWhichIsThenCarriedOut) {
  World world;
  addOffice(world, {{"overtime", "3h"},
                    {"downscale-period", "Mon-Fri 18:00-18:10 UTC"},
                    {"upscale-period", "Mon-Fri 08:00-08:10 UTC"}});
  addJob(world, edge - 1h);
  EXPECT_EQ(world.settle(edge) + world.settle(edge + 1h), 0);
  world.settle(edge + 3h);
  EXPECT_EQ(world.count(), 0);
}

TEST(NightJobs, ARunIsTheReasonWhereTheNamespaceIsIdle) {
  World world;
  world.apply("ns/shop", "metadata: {creationTimestamp: 2027-01-01T00:00:00Z}");
  world.annotate("ns/shop", {{"idle-after", "1h"}});
  world.deployment(3);
  world.apply("cronjob/nightly", "spec: {schedule: 0 2 * * *}");
  world.annotate("cronjob/nightly", {{"wake-on-job", "30m"}});
  EXPECT_EQ(world.decide(twoAtNight - 1h).state, State::Down);
  EXPECT_THAT(world.decide(twoAtNight).reason, HasSubstr("CronJob nightly runs at"));
}

TEST(NightJobs, WhatItNeedsIsUpFromAheadOfTheRunUntilThatHasEnded) {
  World world({}, "deployments,cronjobs");
  addOffice(world, {});
  world.deployment(1, {}, "deploy/other");
  world.apply("cronjob/nightly", "spec: {schedule: 0 3 * * *, timeZone: Europe/Berlin}");
  world.annotate("cronjob/nightly", {{"wake-on-job", "2h"}, {"wake-after", "deployment/web"}});
  world.settle(edge);
  EXPECT_EQ(world.at("cronjob/nightly", "spec.suspend"), "null");
  EXPECT_EQ(world.nextChange(edge), formatTimestamp(twoAtNight - 10min));
  EXPECT_THAT(world.decide(twoAtNight - 10min).reason,
              HasSubstr("wake-on-job 2h: CronJob nightly runs at 2027-01-09T02:00:00Z"));
  EXPECT_EQ(world.decide(twoAtNight, "deploy/other").state, State::Down);

  world.apply("cronjob/nightly", "status: {lastScheduleTime: '2027-01-09T02:00:00Z', active: [{name: one}]}");
  EXPECT_EQ(world.decide(twoAtNight + 2h - 1s).state, State::Up);
  EXPECT_EQ(world.decide(twoAtNight + 2h).state, State::Down);
  world.apply("cronjob/nightly", "status: {active: []}");
  EXPECT_EQ(world.decide(twoAtNight + 1min).state, State::Down);
}

TEST(NightJobs, ASleepOrASuspensionByHandWakesNothing) {
  World world({}, "deployments,cronjobs");
  addOffice(world, {});
  world.apply("cronjob/nightly", "spec: {schedule: 0 2 * * *, suspend: true}");
  world.annotate("cronjob/nightly", {{"wake-on-job", "2h"}});
  EXPECT_EQ(world.decide(twoAtNight).state, State::Down);
  world.apply("cronjob/nightly", "spec: {suspend: false}");
  EXPECT_EQ(world.decide(twoAtNight).state, State::Up);
  world.annotate("ns/shop", {{"sleep-until", formatTimestamp(mondayNoon)}});
  world.settle(twoAtNight);
  EXPECT_EQ(world.count(), 0);
  EXPECT_EQ(world.at("cronjob/nightly", "spec.suspend"), "true");
}

TEST(NightJobs, ALockAndARuleWithoutASelectorGiveNone) {
  for (const auto& [rules, state] :
       {std::pair("[{locked: true, allow: uptime, set: {wake-on-job: 1h}}]", State::Down),
        std::pair("[{locked: true, allow: [uptime, wake-on-job]}]", State::Up),
        std::pair("[{locked: true, allow: uptime}, {selector: night, set: {wake-on-job: 1h}}]", State::Up)}) {
    World world(underRules(rules));
    addOffice(world, {});
    world.apply("cronjob/nightly", "{metadata: {labels: {night: 'yes'}}, spec: {schedule: 0 2 * * *}}");
    world.annotate("cronjob/nightly", {{"wake-on-job", "2h"}});
    EXPECT_EQ(world.decide(twoAtNight).state, state) << rules;
  }
}

plan::Morning morningOf(int day, std::optional<Seconds> length) {
  const Instant due = fridayNoon + (24h * day);
  return {due, due - 20min, length ? std::optional(due - 20min + *length) : std::nullopt, Symbol("Deployment web")};
}

TEST(WakeAheadAuto, GoesByTheSlowestOfTheLastFiveThatAreOver) {
  plan::Mornings mornings;
  EXPECT_EQ(plan::wakeAheadFrom(mornings, endOfTime), 10min);
  for (int day = 0; const Seconds length : {2h + 0s, 8min + 0s, 60s, 60s, 60s, 60s, 60s})
    plan::addMorning(mornings, morningOf(day++, length));
  plan::addMorning(mornings, morningOf(7, std::nullopt));
  EXPECT_EQ(plan::wakeAheadFrom(mornings, mornings[4].dueAt), 1h);
  EXPECT_EQ(plan::wakeAheadFrom(mornings, mornings[6].dueAt - 1s), 10min);
  EXPECT_EQ(plan::wakeAheadFrom(mornings, endOfTime), 2min);
  EXPECT_EQ(plan::summaryOf(mornings).late, 2);
}

TEST(WakeAheadAuto, ARestartedDaemonPutsNothingDownBeforeItHasReadTheLedger) {
  World world;
  addOffice(world, {{"wake-ahead", "Auto"}});
  const auto morning = fridayNoon - 4h;
  world.observe().awaitsMornings = true;
  EXPECT_EQ(world.decide(morning - 2h).state, State::Down);
  EXPECT_EQ(world.decide(morning - 20min).state, State::Hold);
  world.restart();
  world.observe().wakeAhead[Symbol("shop")] = 25min;
  EXPECT_EQ(world.nextChange(morning - 2h), formatTimestamp(morning - 25min));
}

TEST(WakeAheadAuto, TheMorningsOfFiveThousandNamespacesFitIntoTheLedger) {
  controller::Ledger ledger{.month = controller::monthOf(fridayNoon)};
  for (int ns = 0; ns < 5000; ++ns) {
    for (int day = 0; day < 7; ++day)
      ledger.namespaces[fmt::format("team-{}", ns)].mornings.push_back(
          morningOf(day, Seconds((ns * 7919 + day * 31) % 900)));
  }
  const auto read = controller::Ledger::read(json::Parser().parse(ledger.toConfigMap().dump()));
  for (const auto& [name, entry] : ledger.namespaces) EXPECT_EQ(read.namespaces.at(name).mornings, entry.mornings);
  EXPECT_GE(read.namespaces.at("team-1").mornings.size(), plan::morningsLearntFrom);
}

}  // namespace
}  // namespace downscaler
