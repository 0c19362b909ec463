#include <fmt/core.h>
#include <rapidcheck.h>

#include "world.hpp"

namespace downscaler {
namespace {

using std::chrono::minutes;

int between(int first, int last) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(first, last + 1)); }

template <typename Item>
Item oneOf(std::initializer_list<Item> items) {
  return *std::next(items.begin(), between(0, static_cast<int>(items.size()) - 1));
}

std::string anySpan(std::string_view zone) {
  const auto day = [] { return oneOf({"Mon", "Thu", "Fri", "Sat", "Sun", "Sun"}); };
  // Mostly the small hours, where the clocks change.
  const auto clock = [] { return fmt::format("{}:{:02}", oneOf({0, 1, 1, 2, 2, 3, 12, 23}), oneOf({0, 15, 30, 50})); };
  if (between(0, 3) == 0)
    return fmt::format("{} {} {}-{} {} {}", oneOf({"first", "fourth", "last"}), day(), clock(), day(), clock(), zone);
  if (between(0, 5) == 0) return fmt::format("{} 0:00-{} {}", oneOf({"03-28", "10-31", "11-07"}), clock(), zone);
  return between(0, 3) == 0 ? fmt::format("{} {}-{} {} {}", day(), clock(), day(), clock(), zone)
                            : fmt::format("{}-{} {}-{} {}", day(), day(), clock(), clock(), zone);
}

TEST(Property, TheNextChangeAgreesWithAScanOfEveryMinute) {
  EXPECT_TRUE(rc::check([] {
    const auto [zone, clockChange] = oneOf<std::pair<const char*, const char*>>({
        {"Europe/Berlin", "2027-03-28T01:00Z"},
        {"Europe/Berlin", "2027-10-31T01:00Z"},
        {"America/New_York", "2027-11-07T06:00Z"},
        {"Australia/Lord_Howe", "2027-04-03T15:00Z"},
        {"Pacific/Chatham", "2027-09-25T14:00Z"},
        {"Africa/Cairo", "2027-10-28T21:00Z"},
    });
    const auto value = anySpan(zone) + "," + anySpan(oneOf({zone, "UTC"}));
    RC_LOG() << value;
    const auto spans = schedule::parse(value);
    const Instant first = at(clockChange) - minutes(between(0, 1500));
    const Instant last = first + std::chrono::days(3);
    auto next = spans.nextChange(first);
    for (auto now = first + minutes(1); now < last; now += minutes(1)) {
      const bool changed = spans.contains(now) != spans.contains(now - Seconds(1));
      RC_ASSERT(changed == (next == now));
      if (changed) next = spans.nextChange(now);
    }
  }));
}

TEST(Property, TheMorningRestoresAWorkload) {
  EXPECT_TRUE(rc::check([] {
    World world;
    std::int64_t daytime = between(4, 9);
    world.deployment(daytime, {{"uptime", std::string(office)}});
    world.settle(fridayNight);
    for (int step = between(1, 12); step > 0; --step) {
      const auto manager = fmt::format("manager-{}", step);
      const auto replicas = between(4, 9);
      const auto edit = fmt::format("spec: {{replicas: {}}}", replicas);
      const auto action = between(0, 5);
      RC_LOG() << "action " << action << " with " << replicas << "\n";
      if (action == 0) world.restart();
      if (action == 1) world.annotate("deploy/web", {{"downtime-replicas", std::to_string(between(0, 3))}});
      if (action == 2) world.apply("deploy/web", edit, manager, workload::Route::Scale);
      if (action == 3) world.apply("deploy/web", edit, manager);
      if (action == 3) daytime = replicas;
      if (action == 4)
        world.apply("deploy/web",
                    "{metadata: {annotations: {downscaler/original-replicas: null, downscaler/applied: null}}, spec: "
                    "{template: {image: " +
                        manager + "}}}",
                    manager);
      if (action == 5) world.settle(mondayNoon);
      RC_ASSERT(world.settle(fridayNight) <= 1);
      RC_ASSERT(world.count() <= 3);
    }
    world.settle(mondayNoon);
    RC_ASSERT(world.count() == daytime);
    RC_ASSERT(!world.hasSavedState());
  }));
}

// What the HPA controller does without metrics.
void clampToBounds(World& world) {
  const auto [min, max] = world.bounds();
  if (world.count() == 0) return;
  world.apply("deploy/web", fmt::format("spec: {{replicas: {}}}", std::clamp(world.count(), min, max)), "hpa",
              workload::Route::Scale);
}

TEST(Property, TheMorningRestoresAnHpaWhereverWritesWereCutShort) {
  EXPECT_TRUE(rc::check([] {
    World world;
    std::pair<std::int64_t, std::int64_t> daytime{between(0, 6), between(7, 12)};
    world.deployment(7, {{"uptime", std::string(office)}});
    world.hpa(daytime.first, daytime.second);
    for (int step = between(1, 16); step > 0; --step) {
      const auto action = between(0, 5);
      RC_LOG() << "action " << action << "\n";
      if (action == 0) world.restart();
      if (action == 1) world.annotate("hpa/web", {{"downtime-replicas", std::to_string(between(0, 3))}});
      if (action == 2) world.annotate("hpa/web", {{"downtime-max-replicas", oneOf({"keep", "3", ""})}});
      if (action == 3) world.settle(mondayNoon, between(1, 2));
      if (action == 4) {
        daytime = {between(4, 6), between(7, 12)};
        world.apply("hpa/web", fmt::format("spec: {{minReplicas: {}, maxReplicas: {}}}", daytime.first, daytime.second),
                    fmt::format("manager-{}", step));
      }
      RC_ASSERT(world.settle(fridayNight, oneOf({0, 1, 100})) <= 3);
      clampToBounds(world);
    }
    world.settle(mondayNoon);
    clampToBounds(world);
    RC_ASSERT(world.bounds() == daytime);
    RC_ASSERT(world.count() >= std::max<std::int64_t>(daytime.first, 1));
    RC_ASSERT(!world.hasSavedState());
  }));
}

}  // namespace
}  // namespace downscaler
