#include "world.hpp"

namespace downscaler {
namespace {

using policy::Key;
using policy::Patterns;
using policy::Scope;

constexpr std::string_view goesDown = "down: replicas 3 -> 0";
constexpr const char* evening = "Mon-Sun 18:30-19:30 UTC";

struct Case {
  Settings ns;
  Settings workload;
  std::string_view outcome;
  std::string_view mentions;  // In the reason or a warning.
};

void check(std::initializer_list<Case> cases, const policy::Config& config = {}) {
  for (const auto& item : cases) {
    SCOPED_TRACE(testing::PrintToString(item.ns) + testing::PrintToString(item.workload));
    World world(config);
    world.annotate("ns/shop", item.ns);
    world.deployment(3, item.workload);
    EXPECT_EQ(world.outcome(fridayNight), item.outcome);
    ASSERT_FALSE(item.mentions.empty());
    EXPECT_THAT(world.decide(fridayNight).reason + world.warnings(fridayNight), HasSubstr(item.mentions));
  }
}

TEST(Policy, DecidesInOrder) {
  const Settings night{{"uptime", std::string(office)}};
  check({
      {{}, {}, "up", "no schedule is set"},
      {night, {}, goesDown, "outside uptime Mon-Fri 08:00-18:00 UTC, from namespace shop"},
      {night, {{"uptime", "always"}}, "up", "from Deployment web"},
      {night, {{"uptime", " "}}, goesDown, "from namespace"},
      {{{"downtime", evening}}, {{"uptime", "always"}}, goesDown, "inside downtime"},
      {night, {{"force-uptime", "TRUE"}, {"force-downtime", "true"}}, "up", "force-uptime"},
      {{{"force-downtime", evening}}, {{"upscale-period", "always"}}, goesDown, "force-downtime"},
      {{{"force-downtime", "true"}}, {{"exclude", "true"}}, "excluded", "exclude true"},
      {night, {{"upscale-period", evening}}, "up", "inside upscale-period"},
      {{}, {{"downscale-period", evening}}, goesDown, "inside downscale-period"},
      {night, {{"downscale-period", "Mon 10:00-11:00 UTC"}}, "hold", "between"},
      {{}, {{"downscale-period", evening}, {"upscale-period", evening}}, "hold", "both match"},
      {night, {{"downtime-replicas", "2"}, {"downscale-replicas", "1"}}, "down: replicas 3 -> 2", "outside uptime"},
      {night, {{"downscale-replicas", "1"}}, "down: replicas 3 -> 1", "outside uptime"},
      {night, {{"downtime-replicas", "5"}}, "down", "outside uptime"},
  });
}

TEST(Policy, Excludes) {
  const Settings night{{"downtime", "always"}};
  check({
      {night, {{"exclude", ""}}, "excluded", R"(exclude "", from Deployment web)"},
      {night, {{"exclude", "never"}}, "excluded", "excludes at all times"},
      {night, {{"exclude", "False"}}, goesDown, "inside downtime always"},
      {night, {{"exclude", evening}}, "excluded", "exclude Mon-Sun 18:30-19:30 UTC"},
      {{{"downtime", "always"}, {"exclude", "true"}}, {{"exclude", "false"}}, "excluded", "namespace shop"},
      {night, {{"exclude-until", "2027-01-09"}}, "excluded", "exclude-until"},
      {night, {{"exclude-until", "2027-01-08 19:00"}}, goesDown, "inside downtime always"},
  });
  check({{night, {}, "excluded", "--explicit-include"},
         {night, {{"exclude", "false"}}, goesDown, "inside downtime always"},
         {{{"downtime", "always"}, {"exclude", "true"}}, {{"exclude", "false"}}, goesDown, "inside downtime always"}},
        {.explicitInclude = true});
}

TEST(Policy, WarnsAndNeverPutsDownOnABadValue) {
  const Settings night{{"downtime", "always"}};
  check({
      {night, {{"exclude-until", "tomorrow"}}, "invalid", "Deployment shop/web: downscaler/exclude-until \"tomorrow\""},
      {night, {{"downtime-replicas", "-1"}}, "invalid", "whole number"},
      {night, {{"downtime-replicas", "50%"}}, "invalid", "PodDisruptionBudget"},
      {{{"downtime", "soon"}}, {}, "invalid", "Namespace shop"},
      {{{"downtime", "soon"}}, night, goesDown, "from Deployment web"},
      {{}, {{"downtimePeriod", "always"}}, "up", "the nearest is downscaler/down"},
      {{}, {{"downtime", "Mon-Fri 20:00-20:00 UTC"}}, "up", "never matches"},
      {{}, {{"force-downtime", "true"}}, goesDown, "py-kube-downscaler"},
      {{}, {{"downtime", "Mon-Fri 18:00-08:00 UTC"}}, goesDown, "overnight"},
      {night, {{"exclude", "Mon 08:00-09:00 UTC"}}, goesDown, "py-kube-downscaler"},
  });
}

TEST(Policy, FlagsComeAfterAnnotationsAndMustBeValid) {
  const policy::Config config{.globals = {{Key::Downtime, {.text = "always", .name = "--default-downtime"}}}};
  check({{{}, {}, goesDown, "from --default-downtime"},
         {{{"downtime", "never"}}, {}, "up", "outside downtime never, from namespace shop"}},
        config);
  EXPECT_THAT(errorOf([] { World({.globals = {{Key::Uptime, {.text = "soon", .name = "--default-uptime"}}}}); }),
              HasSubstr("--default-uptime \"soon\""));
}

TEST(Policy, GraceDelaysSleepButNotWaking) {
  World world;
  world.deployment(3, {{"downtime", "always"}, {"grace-period", "9999"}});
  world.apply("deploy/web", "metadata: {creationTimestamp: '2027-01-08T18:50:00Z'}");
  EXPECT_EQ(world.outcome(fridayNight), "hold");
  EXPECT_EQ(world.nextChange(fridayNight), "2027-01-08T19:05:00Z");
  world.annotate("deploy/web", {{"grace-period", "60"}});
  EXPECT_EQ(world.outcome(fridayNight), goesDown);
  world.deployment(0, {{"downtime", "never"}, {"original-replicas", "3"}, {"grace-period", "900"}});
  EXPECT_EQ(world.outcome(fridayNight), "up: replicas 0 -> 3");
}

TEST(Policy, TheDeploymentTimeAnnotationStartsTheGracePeriodAgain) {
  World world({.deploymentTimeAnnotation = "example.com/deployed"});
  const auto deployedAt = [&](const std::string& time) {
    world.apply("deploy/web", "metadata: {annotations: {example.com/deployed: '" + time + "'}}");
  };
  world.deployment(3, {{"downtime", "always"}});
  EXPECT_EQ(world.outcome(fridayNight), goesDown);
  deployedAt("2027-01-08T18:55:00Z");
  EXPECT_EQ(world.outcome(fridayNight), "hold");
  EXPECT_EQ(world.nextChange(fridayNight), "2027-01-08T19:10:00Z");
  deployedAt("2027-01-08T18:45:00Z");
  EXPECT_EQ(world.outcome(fridayNight), goesDown);
  deployedAt("lately");
  EXPECT_EQ(world.outcome(fridayNight), goesDown);
  EXPECT_THAT(world.warnings(fridayNight), HasSubstr("example.com/deployed is ignored"));
}

TEST(Policy, AWarningHasACodeAMessageAndAFix) {
  World world;
  world.deployment(3, {{"uptime", "Mon-Fri 08:00-18:00 PST; or so"}, {"downtime", "Mon-Fri 08:00-18:00 PST"}});
  const auto warnings = world.decide(fridayNight).warnings;
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_THAT(warnings[0].message, HasSubstr("PST; or so"));
  EXPECT_EQ(warnings[1].code, Code::InvalidValue);
  EXPECT_THAT(warnings[1].message, testing::EndsWith("is not an IANA time zone"));
  EXPECT_EQ(warnings[1].fix, "write America/Los_Angeles");
}

TEST(Policy, ExclusionRestoresUnlessUpscaleTargetOnly) {
  for (const bool restores : {true, false}) {
    World world({.globals = {{Key::UpscaleExcluded, {.text = restores ? "true" : "false"}}}});
    world.deployment(0, {{"exclude", "true"}, {"original-replicas", "3"}});
    EXPECT_EQ(world.outcome(fridayNight), restores ? "excluded: replicas 0 -> 3" : "excluded");
  }
}

TEST(Policy, WhatTheFlagsLeaveOutIsNeverWritten) {
  World world({.filters = {.excludedNames = Patterns("w.b")}});
  world.deployment(0, {{"original-replicas", "3"}});
  EXPECT_EQ(world.outcome(fridayNoon), "excluded");
  EXPECT_THAT(world.warnings(fridayNoon), HasSubstr("will not restore"));
}

TEST(Policy, LabelsMustMatchWhole) {
  World world({.filters = {.matchingLabels = Patterns("team=sh.p,env=dev")}});
  world.deployment(3, {{"downtime", "always"}});
  world.apply("deploy/web", "metadata: {labels: {env: devops}}");
  EXPECT_EQ(world.outcome(fridayNight), "excluded");
  world.apply("deploy/web", "metadata: {labels: {team: shop}}");
  EXPECT_EQ(world.outcome(fridayNight), goesDown);
}

TEST(Policy, AClockPastTheZoneFilesIsRefused) {
  World world;
  world.deployment(3, {{"downtime", "always"}});
  EXPECT_EQ(world.outcome(at("2038-06-01")), "invalid");
}

TEST(Filters, ScopeNamespaces) {
  EXPECT_EQ(policy::Filters{}.scopeOf("kube-system"), Scope::Outside);
  policy::Filters filters{.excludedNamespaces = Patterns(R"(dev, pr-\d{1,3}, (?!team-).*-prod)")};
  for (const auto* name : {"dev", "pr-12", "shop-prod"}) EXPECT_EQ(filters.scopeOf(name), Scope::Outside) << name;
  for (const auto* name : {"devops", "pr-1234", "team-prod"}) EXPECT_EQ(filters.scopeOf(name), Scope::Inside) << name;
  EXPECT_EQ(filters.scopeOf("kube-system"), Scope::RestoreOnly);
  filters.namespaces = {"dev", "kube-system"};
  EXPECT_EQ(filters.scopeOf("kube-system"), Scope::Inside);
  EXPECT_EQ(filters.scopeOf("dev"), Scope::RestoreOnly);
  EXPECT_EQ(filters.scopeOf("devops"), Scope::Outside);
}

}  // namespace
}  // namespace downscaler
