// What costs more than CPU and memory: how it is counted, and how its kinds go to sleep.

#include <fmt/core.h>

#include "downscaler/controller/ledger.hpp"
#include "downscaler/support/yaml.hpp"
#include "downscaler/survey/node_pool.hpp"
#include "helpers.hpp"
#include "world.hpp"

namespace downscaler {
namespace {

using namespace std::chrono_literals;
using workload::Resources;

constexpr std::string_view gpu = "nvidia.com/gpu";

Resources requestsIn(const std::string& podSpec) {
  json::Parser parser;
  return workload::requestsOf(parser.parse(yaml::parse(podSpec, "test").front().json));
}

TEST(ExtendedResources, ALimitAloneCountsAndAnInitContainerDoesNotAdd) {
  const auto pod = requestsIn(R"(
containers: [{resources: {limits: {nvidia.com/gpu: 2, hugepages-2Mi: 4Mi}}}, {resources: {requests: {nvidia.com/gpu: "1"}}}]
initContainers: [{resources: {limits: {nvidia.com/gpu: 2}}}])");
  EXPECT_EQ(pod.of(gpu), 3);
  EXPECT_EQ(pod.others.size(), 1);
}

struct CostlyKind {
  std::string included;
  std::string yaml;
  std::string field;
  std::string asleep;
  std::string awake;
  double gpus = 0;
};

TEST(CostlyKinds, EachSleepsAndWakesByItsOwnSwitchAndHasItsRequests) {
  const std::string pod = "template: {spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}";
  const std::vector<CostlyKind> cases{
      {"inferenceservices", "spec: {predictor: {minReplicas: 2, model: {resources: {limits: {nvidia.com/gpu: 4}}}}}",
       R"(metadata.annotations["serving.kserve.io/stop"])", R"("true")", "null", 8},
      {"notebooks", "spec: {" + pod + "}", "metadata.annotations.kubeflow-resource-stopped", R"("true")", "null", 1},
      {"rayclusters", fmt::format("spec: {{headGroupSpec: {{{0}}}, workerGroupSpecs: [{{replicas: 2, {0}}}]}}", pod),
       "spec.suspend", "true", "false", 3},
      {"virtualmachines",
       "spec: {runStrategy: RerunOnFailure, template: {spec: {domain: {devices: {gpus: [{deviceName: "
       "nvidia.com/gpu}]}}}}}",
       "spec.runStrategy", R"("Halted")", R"("RerunOnFailure")", 1},
      {"virtualmachines", "spec: {running: true}", "spec.running", "false", "true"}};
  for (const auto& [included, yaml, field, asleep, awake, gpus] : cases) {
    SCOPED_TRACE(yaml);
    World world({}, included);
    const auto name = included + "/it";
    world.apply(name, yaml);
    world.annotate(name, {{"uptime", std::string(office)}, {"disposable-data", "true"}});
    EXPECT_EQ(world.find(name)->podRequests.of(gpu), gpus);
    EXPECT_EQ(world.settle(fridayNight), 1);
    EXPECT_EQ(world.at(name, field), asleep);
    world.restart();
    EXPECT_EQ(world.settle(mondayNoon), 1);
    EXPECT_EQ(world.at(name, field), awake);
    EXPECT_FALSE(world.hasSavedState());
  }
}

TEST(CostlyKinds, WhatItsOwnerHasStoppedOrWouldNotStartAgainIsLeftAlone) {
  for (const auto& [included, yaml, warning] :
       {std::tuple("notebooks", "metadata: {annotations: {kubeflow-resource-stopped: '2027-01-01T10:00:00Z'}}", ""),
        std::tuple("virtualmachines", "spec: {runStrategy: Halted}", ""),
        std::tuple("virtualmachines", "spec: {runStrategy: Manual}", "it would not start again")}) {
    SCOPED_TRACE(yaml);
    World world({}, included);
    const auto name = fmt::format("{}/it", included);
    world.apply(name, yaml);
    world.annotate(name, {{"uptime", std::string(office)}});
    EXPECT_EQ(world.settle(fridayNight) + world.settle(mondayNoon), 0);
    EXPECT_THAT(world.warnings(fridayNight, name), HasSubstr(warning));
  }
}

Resources cores(double count) { return {count}; }

TEST(RemovedCapacity, IsTheSmallerOfWhatSleptAndWhatLeft) {
  controller::Capacity capacity;
  capacity.add(fridayNoon, 1h, {cores(100), 10}, {}, cores(60));
  capacity.add(fridayNoon + 1h, 1h, {cores(100), 10}, cores(40), cores(60));
  EXPECT_EQ(capacity.removed.cores, 0);
  capacity.add(fridayNoon + 2h, 1h, {cores(70), 7}, cores(40), cores(60));
  capacity.add(fridayNoon + 3h, 1h, {cores(10), 1}, cores(40), cores(60));
  EXPECT_EQ(capacity.removed.cores, (30 + 40) * 3600);
  EXPECT_EQ(capacity.nodeSeconds, 28 * 3600);
}

TEST(RemovedCapacity, OneDaysSurgeIsNoSavingOnTheNext) {
  controller::Capacity capacity;
  for (const auto& [day, high] : {std::pair(0, 100), std::pair(1, 100), std::pair(2, 500)})
    capacity.add(fridayNoon + std::chrono::days(day), 1h, {cores(high), 1}, {}, cores(60));
  capacity.add(mondayNoon, 1h, {cores(100), 1}, cores(40), cores(60));
  EXPECT_EQ(capacity.removed.cores, 0);
}

TEST(RemovedCapacity, OfficesThatAreNeverAllAwakeSaveWhatWouldNotFit) {
  controller::Capacity capacity;
  capacity.add(fridayNoon, 1h, {cores(27), 3}, cores(16), cores(32));
  EXPECT_EQ(capacity.removed.cores, 5 * 3600);
}

TEST(RemovedCapacity, ANodeThatWentByDayIsNoSavingAtNight) {
  controller::Capacity capacity;
  capacity.add(fridayNoon, 1h, {cores(100), 10}, {}, cores(60));
  capacity.add(fridayNoon + 1h, 1h, {cores(90), 9}, {}, cores(60));
  capacity.add(fridayNoon + 2h, 1h, {cores(90), 9}, cores(40), cores(60));
  EXPECT_EQ(capacity.removed.cores, 0);
}

TEST(RemovedCapacity, WhatIsBilledByThePodIsRemovedWhenItIsFreed) {
  controller::Capacity capacity;
  auto freed = cores(4);
  freed.add(workload::resource::hourlyCost, 2);
  capacity.add(fridayNoon, 1h, {cores(10'000), 0, true}, freed, freed);
  EXPECT_EQ(capacity.removed, cores(4 * 3600));
}

TEST(NodePools, SayWhatKeepsANodeThroughTheNight) {
  const auto blockerOf = [](const std::string& spec, bool isEmpty) {
    json::Parser parser;
    const auto pool = survey::NodePool::read(parser.parse(yaml::parse("spec: " + spec, "test").front().json));
    const auto blocker = pool.blockerIn({.from = fridayNight, .until = fridayNight + 12h, .nodes = 10}, isEmpty);
    return blocker ? blocker->what : "nothing";
  };
  for (const auto& [spec, isEmpty, words] : std::vector<std::tuple<std::string, bool, std::string>>{
           {"{}", true, "nothing"},
           {"{replicas: 3}", true, "static"},
           {"{disruption: {consolidateAfter: Never}}", true, "outlasts"},
           {"{disruption: {consolidateAfter: 13h}}", true, "outlasts"},
           {"{disruption: {consolidateAfter: 11h}}", true, "nothing"},
           {"{disruption: {budgets: [{nodes: '0'}]}}", true, "lets no empty node go"},
           {"{disruption: {budgets: [{nodes: 1%}]}}", true, "nothing"},
           {"{disruption: {budgets: [{nodes: '0', reasons: [Underutilized]}]}}", true, "nothing"},
           {"{disruption: {budgets: [{nodes: '0', reasons: [Underutilized]}]}}", false, "lets no underutilized"},
           {"{disruption: {budgets: [{nodes: '0', schedule: 0 9 * * mon-fri, duration: 8h}]}}", true, "nothing"},
           {"{disruption: {budgets: [{nodes: '0', schedule: 0 18 * * *, duration: 14h}]}}", true, "lets no"},
           {"{disruption: {budgets: [{nodes: '0', schedule: soon, duration: 1h}]}}", true, "cannot be read"}})
    EXPECT_THAT(blockerOf(spec, isEmpty), HasSubstr(words)) << spec;
}

}  // namespace
}  // namespace downscaler
