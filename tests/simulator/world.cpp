#include "world.hpp"

#include <fmt/core.h>

#include "accountant.hpp"
#include "downscaler/support/json_writer.hpp"

namespace downscaler::simulator {
namespace {

using Trait = Unit::Trait;

constexpr const char* openingHours = "Mon-Sun 08:00-20:00 Europe/Berlin";

/// A setting and its value, in one of the ways to say so.
std::pair<std::string, std::string> dayOffOf(const Unit& unit) {
  const auto date = formatTimestamp(unit.holiday).substr(0, 10);
  const auto week = (static_cast<unsigned>(std::chrono::year_month_day(unit.holiday).day()) - 1) / 7;
  const auto weekday = schedule::dayName(static_cast<int>(std::chrono::weekday(unit.holiday).iso_encoding()) - 1);
  const std::array days{
      date, date.substr(5),
      fmt::format("{} {}", std::array{"first", "second", "third", "fourth", "last"}.at(week), weekday)};
  const auto way = static_cast<std::size_t>(unit.size) % (days.size() + 1);
  if (way == days.size()) return {"holidays", date};
  return {"downtime", days.at(way) + " 00:00-24:00 Europe/Berlin"};
}

enum class Place : std::uint8_t { Flag, Namespace, Object, Rule };

class Builder {
 public:
  explicit Builder(Simulation& simulation) : simulation_(simulation), chance_(simulation.loop) {}

  World build() && {
    auto& flags = simulation_.flags;
    world_.instances = chance_.oneIn(3) ? 2 : 1;
    if (world_.instances == 2 && !chance_.oneIn(3)) flags.options.lease = {.ns = "downscaler", .identity = "pod"};
    if (chance_.oneIn(8)) flags.options.wakeRate = 600;
    if (chance_.oneIn(8)) flags.client.burst = flags.client.qps = 20;
    if (chance_.oneIn(2)) simulation_.server.pageSize = 25;
    // The ledger leaves out the hours that the clock skips, and renewing a Lease through all of them would take long.
    if (!flags.options.lease && chance_.oneIn(12)) flags.options.ledgerNamespace = "downscaler";
    if (chance_.oneIn(2)) flags.published = {.scope = "all"};
    if (chance_.oneIn(8)) {
      world_.overQuota = "lab";
      simulation_.server.isOverQuota = [](std::string_view ns) { return ns == "lab"; };
    }
    hasKeda_ = !chance_.oneIn(4);
    if (hasKeda_) simulation_.apply("customresourcedefinitions//scaledobjects.keda.sh", "{}");
    const bool byFlag = chance_.oneIn(2);
    if (byFlag) flags.config.globals[policy::Key::Uptime] = {.text = openingHours, .name = "--default-uptime"};

    fill("shop", Place::Namespace);
    world_.hasPolicy = !byFlag && chance_.oneIn(2);
    if (chance_.oneIn(4)) flags.config.filters.namespaces = {"shop", "lab", "vault", "data", "team"};
    if (world_.hasPolicy && !chance_.oneIn(4)) addSharedDependency();
    if (world_.hasPolicy) simulation_.setPolicy(policyFile(world_, false));
    const auto otherwise = world_.hasPolicy ? Place::Rule : Place::Object;
    fill("lab", byFlag ? Place::Flag : otherwise);
    if (chance_.oneIn(3)) addWebhookBackend();
    addFragile();
    addTeam();
    if (world_.hasPolicy) addDeployed();
    fillExcluded("vault");
    fillExcluded("kube-system");
    annotate(simulation_, "namespaces//vault", "exclude", "true");
    return std::move(world_);
  }

 private:
  void fill(const std::string& ns, Place place) {
    simulation_.apply(idOf("namespaces", "", ns), "{}");
    if (place == Place::Namespace) annotate(simulation_, idOf("namespaces", "", ns), "uptime", openingHours);
    if (place == Place::Rule) simulation_.apply(idOf("namespaces", "", ns), R"({"metadata":{"labels":{"env":"lab"}}})");
    for (auto count = chance_.between(20, 60); count > 0; --count) {
      auto unit = named(ns);
      shape(unit);
      chooseHours(unit);
      if (unit.trait == Trait::Waits) {
        addWhatItWaitsFor(ns, place, chance_.oneIn(3));
        if (chance_.oneIn(6)) unit.night = 1;
      }
      add(unit, place);
    }
  }

  void addWhatItWaitsFor(const std::string& ns, Place place, bool withProxy) {
    auto database = named(ns);
    database.resource = "statefulsets";
    database.trait = Trait::Awaited;
    add(database, place);
    if (!withProxy) return;
    auto proxy = named(ns);
    proxy.trait = Trait::Waits;
    add(proxy, place);
  }

  /// A database, a proxy, an application and a bystander.
  void addTeam() {
    const Id ns = "namespaces//team";
    annotate(simulation_, ns, "uptime", openingHours);
    annotate(simulation_, ns, "overtime", formatDuration(episodeLength));
    addWhatItWaitsFor("team", Place::Namespace, true);
    for (const auto trait : {Trait::Waits, Trait::Bystander}) {
      auto unit = named("team");
      unit.trait = trait;
      add(unit, Place::Namespace);
    }
    simulation_.apply(world_.units.back().id(), R"({"metadata":{"labels":{"deployed":"yes","limited":"yes"}}})");
    annotate(simulation_, world_.units.back().id(), "wake-on-deploy", "off");
  }

  void fillExcluded(const std::string& ns) {
    simulation_.apply(idOf("namespaces", "", ns), "{}");
    auto unit = named(ns);
    unit.trait = Trait::Untouchable;
    add(unit, Place::Object);
  }

  void addWebhookBackend() {
    auto unit = named("shop");
    unit.trait = Trait::Essential;
    add(unit, Place::Namespace);
    simulation_.apply(unit.id(), R"({"spec":{"template":{"metadata":{"labels":{"app":"guard"}}}}})");
    simulation_.apply("services/shop/guard", R"({"spec":{"selector":{"app":"guard"}}})");
    simulation_.apply("validatingwebhookconfigurations//guard", R"({"webhooks":[{"name":"guard.example.com",
        "clientConfig":{"service":{"namespace":"shop","name":"guard"}},
        "rules":[{"operations":["CREATE"],"apiGroups":[""],"resources":["pods"]}]}]})");
  }

  void addFragile() {
    constexpr std::array ways{
        R"({"spec":{"template":{"spec":{"containers":[{"image":"postgres:17"}]}}}})",
        R"({"spec":{"template":{"spec":{"containers":[{"image":"etcd","volumeMounts":[{"name":"a"}]}]}},)"
        R"("volumeClaimTemplates":[{"metadata":{"name":"a"}}]}})",
        R"({"status":{"updatedReplicas":1,"conditions":[{"type":"Progressing","reason":"ProgressDeadlineExceeded"}]}})"};
    auto unit = named("shop");
    unit.trait = Trait::Fragile;
    unit.night = 1;
    add(unit, Place::Namespace);
    simulation_.apply(unit.id(), ways.at(chance_.randomBelow(ways.size())));
  }

  void addDeployed() {
    for (const auto* resource : {"deployments", "statefulsets", "cronjobs"}) {
      auto unit = named("lab");
      unit.trait = Trait::Deployed;
      unit.resource = resource;
      if (unit.isCronJob()) unit.size = 1;
      add(unit, Place::Object);
      simulation_.apply(unit.id(), R"({"metadata":{"labels":{"deployed":"yes"}}})");
    }
  }

  void addSharedDependency() {
    const bool isClusterScoped = simulation_.flags.config.filters.namespaces.empty() && chance_.oneIn(2);
    auto database = named(isClusterScoped ? "" : "data");
    database.resource = isClusterScoped ? "databases" : "statefulsets";
    database.trait = Trait::Shared;
    database.neededAllNight = chance_.oneIn(6);
    world_.sharedDependency = (isClusterScoped ? "database/" : "data/statefulset/") + database.name;
    if (isClusterScoped) {
      simulation_.apply("customresourcedefinitions//databases.example.com", "{}");
      simulation_.flags.kindsFile = fmt::format(
          "- {{resource: databases.example.com, field: spec.replicas, ready: {{field: status.readyReplicas, equals: "
          "{}}}}}",
          database.size);
    }
    simulation_.apply("namespaces//data", "{}");
    add(database, Place::Namespace);
    annotate(simulation_, database.id(), "downtime", "always");
    for (const std::string ns : {"shop", "lab"}) {
      auto unit = named(ns);
      unit.trait = database.neededAllNight && ns == "lab" ? Trait::Enforced : Trait::NeedsShared;
      add(unit, Place::Object);
      simulation_.apply(unit.id(), R"({"metadata":{"labels":{"needs":"database"}}})");
    }
  }

  void chooseHours(Unit& unit) {
    if (unit.trait != Trait::None || unit.isCronJob() || unit.peak > 0 || !chance_.oneIn(3)) return;
    unit.hours = static_cast<Hours>(chance_.between(1, static_cast<std::int64_t>(Hours::NightShift)));
    unit.holiday = std::chrono::floor<std::chrono::days>(chance_.trueTime()) + std::chrono::days(chance_.between(0, 3));
  }

  Unit named(const std::string& ns) {
    return {.ns = ns, .name = fmt::format("u{:03}", ++named_), .size = chance_.between(3, 9)};
  }

  void addHpa(Unit& unit) {
    unit.hpa = {chance_.between(2, 3), chance_.between(9, 12)};
    unit.load = unit.size;
  }

  /// The rows of docs/hpa.md, and the rest.
  void shape(Unit& unit) {
    const auto row = chance_.between(0, 29);
    if (row < 12) return shapeAlone(unit, row);
    if (row < 25) return shapeWithHpa(unit, row - 12);
    if (row < 27 || !hasKeda_) {
      unit.resource = "cronjobs";
      unit.size = chance_.oneIn(4) ? 0 : 1;
      return;
    }
    unit.keda = {.floor = chance_.between(0, 3)};
    unit.load = unit.size;
    unit.night = chance_.between(0, 1);
    if (chance_.oneIn(2)) unit.keda->ceiling = 12;
    if (row == 28 && chance_.oneIn(2)) unit.cap = 2;
    unit.keepsMax = row == 28 && !unit.cap;
    unit.keda->frozen = row == 27 && chance_.oneIn(2);
    if (row == 29 && chance_.oneIn(2)) unit.size = *(unit.keda->pause = 2);
  }

  void shapeAlone(Unit& unit, std::int64_t row) {
    if (row == 0) unit.size = chance_.between(0, 1);
    if (row <= 2) unit.night = chance_.between(1, 2);
    if (row == 3) unit.resource = "statefulsets";
    if (row == 4) unit.peak = 6;
    if (row == 5) unit.trait = Trait::Periods;
    if (row == 6) unit.trait = Trait::Waits;
    if (row == 7) unit.trait = chance_.oneIn(2) ? Trait::Enforced : Trait::Untouchable;
  }

  void shapeWithHpa(Unit& unit, std::int64_t row) {
    addHpa(unit);
    if (row <= 1) unit.load.reset();
    if (row == 3 || row == 4) unit.hpa->min = 0;
    if (row == 4) unit.size = *(unit.load = 0);
    if (row == 4 && chance_.oneIn(2)) unit.trait = Trait::Idle;
    if (row >= 5 && row <= 9) unit.night = 1;
    if (row == 6) unit.cap = 4;
    unit.keepsMax = row == 7;
    if (row == 8) unit.peak = chance_.between(6, 14);
    if (row == 9) unit.trait = Trait::Untouchable;
    if (row == 10) unit.trait = Trait::OnlyHpa;
    if (row == 11) unit.trait = Trait::OnlyWorkload;
    if (row == 12) unit.trait = Trait::Periods;
  }

  void add(const Unit& unit, Place place) {
    constexpr std::array tools{"helm", "argocd-controller"};
    const Manager creator{Symbol(chance_.oneIn(4) ? tools.at(chance_.randomBelow(tools.size())) : "kubectl-create")};
    simulation_.apply(unit.id(),
                      unit.isCronJob()
                          ? fmt::format(R"({{"spec":{{"suspend":{}}}}})", unit.size == 0)
                          : fmt::format(R"({{"spec":{{"replicas":{},"template":{{"image":"0"}}}}}})", unit.size),
                      creator);
    if (unit.trait == Trait::Waits || unit.trait == Trait::Awaited) Accountant::meter(simulation_, unit.id());
    if (unit.waits()) simulation_.neighbours.setDrainTime(unit.id(), chance_.upTo(Seconds(8)));
    if (unit.hpa) applyHpa(simulation_, unit);
    if (unit.trait == Trait::Idle)
      simulation_.store.change(unit.hpaId(),
                               [](Object& hpa) { hpa.set(field::conditions, std::string(scaledToZero)); });
    if (unit.keda) {
      simulation_.apply(unit.scaledObjectId(),
                        fmt::format(R"({{"spec":{{"scaleTargetRef":{{"name":"{}"}},"minReplicaCount":{}}}}})",
                                    unit.name, unit.keda->floor));
      if (unit.keda->ceiling)
        simulation_.apply(unit.scaledObjectId(),
                          fmt::format(R"({{"spec":{{"maxReplicaCount":{}}}}})", *unit.keda->ceiling));
      if (unit.keda->frozen)
        simulation_.store.change(unit.scaledObjectId(),
                                 [&](Object& object) { object.set(field::freeze, R"("true")", creator); });
      if (unit.keda->pause)
        simulation_.store.change(unit.scaledObjectId(), [&](Object& object) {
          object.set(field::pause, fmt::format(R"("{}")", *unit.keda->pause), creator);
        });
    }
    simulation_.neighbours.setLoad(unit.id(), unit.load);
    annotateSchedule(unit, place);
    annotateTrait(unit);
    if (place == Place::Rule && unit.isCronJob()) {
      simulation_.apply(unit.id(),
                        R"({"metadata":{"creationTimestamp":"2026-01-01T00:00:00Z","labels":{"locked":"yes"}}})");
      annotate(simulation_, unit.id(), "uptime", chance_.oneIn(2) ? "always" : "nonsense");
      simulation_.apply(unit.id(), R"({"metadata":{"annotations":{"downscaler/exclude-until":"2037-01-01"}}})",
                        creator);
    }
    world_.units.push_back(unit);
  }

  void annotateSchedule(const Unit& unit, Place place) {
    const auto set = [&](std::string_view key, std::string value) {
      annotate(simulation_, unit.id(), key, std::move(value));
    };
    if (unit.trait == Trait::Periods) {
      set("upscale-period", "Mon-Sun 08:00-09:00 Europe/Berlin");
      set("downscale-period", "Mon-Sun 20:00-21:00 Europe/Berlin");
    } else if (place == Place::Object) {
      set("uptime", openingHours);
    }
    if (unit.hours == Hours::London) set("uptime", "Mon-Sun 07:00-19:00 Europe/London");
    if (unit.hours == Hours::Weekdays) set("uptime", "Mon-Fri 08:00-20:00 Europe/Berlin");
    if (unit.hours == Hours::NightShift) set("uptime", "Mon-Sun 20:00-08:00 Europe/Berlin");
    if (unit.hours == Hours::WithAHoliday) std::apply(set, dayOffOf(unit));
    if (unit.hours == Hours::WakeAhead) {
      set("uptime", "Mon-Sun 08:30-20:00 Europe/Berlin");
      set("wake-ahead", "30m");
    }
    if (unit.hours == Hours::ByDowntime) {
      set("uptime", "always");
      set("downtime", "Mon-Sun 00:00-08:00 Europe/Berlin, Mon-Sun 20:00-24:00 Europe/Berlin");
    }
    if (unit.night > 0) set("downtime-replicas", std::to_string(unit.night));
    if (unit.cap || unit.keepsMax) set("downtime-max-replicas", unit.cap ? std::to_string(*unit.cap) : "keep");
    if (unit.peak == 0) return;
    set("peak", "Mon-Sun 12:00-13:00 Europe/Berlin");
    set("peak-replicas", std::to_string(unit.peak));
  }

  void annotateTrait(const Unit& unit) {
    const auto exclude = [&](const Id& id) { annotate(simulation_, id, "exclude", "true"); };
    if (unit.trait == Trait::Waits) {
      annotate(simulation_, unit.id(), "wake-after",
               fmt::format("{}/{}", world_.units.back().resource, world_.units.back().name));
      annotate(simulation_, unit.id(), "wake-after-timeout", formatDuration(wakeAfterTimeout));
    }
    if (unit.trait == Trait::Enforced) simulation_.neighbours.enforce(unit.id(), unit.size);
    if (unit.trait == Trait::OnlyWorkload) exclude(unit.hpaId());
    if (unit.trait == Trait::OnlyHpa) {
      exclude(unit.id());
      annotate(simulation_, unit.hpaId(), "uptime", openingHours);
    }
    if (unit.trait != Trait::Untouchable || unit.ns == "vault" || unit.ns == "kube-system") return;
    const auto way = unit.hpa ? chance_.between(0, 2) : 0;
    if (way < 2) return exclude(way == 0 ? unit.id() : unit.hpaId());
    simulation_.store.put(unit.hpaId() + "-twin", simulation_.object(unit.hpaId()));
  }

  Simulation& simulation_;
  VirtualLoop& chance_;
  World world_;
  bool hasKeda_ = false;
  unsigned named_ = 0;
};

}  // namespace

const Unit& World::dependencyOf(const Unit& unit) const {
  if (unit.trait == Trait::Waits) return *std::prev(&unit);
  return *std::ranges::find(units, Trait::Shared, &Unit::trait);
}

std::vector<const Unit*> World::dependentsOf(const Unit& unit) const {
  std::vector<const Unit*> dependents;
  if (&unit != &units.back() && std::next(&unit)->trait == Trait::Waits) dependents.push_back(std::next(&unit));
  if (unit.trait != Trait::Shared) return dependents;
  for (const auto& other : units) {
    if (other.trait == Trait::NeedsShared) dependents.push_back(&other);
  }
  return dependents;
}

std::string policyFile(const World& world, bool forcesUptime) {
  const auto shared =
      fmt::format("- {{name: shared, selector: needs, set: {{wake-after: {}, wake-after-timeout: {}}}}}",
                  world.sharedDependency, formatDuration(wakeAfterTimeout));
  return fmt::format(R"(
schedules:
  office: {{uptime: {}}}
rules:
  - {{name: guard, selector: locked, locked: true, maxOptOut: 7d}}
  - {{name: deployed, selector: deployed, set: {{grace-period: 30m}}}}
  - {{name: limited, selector: limited, maxOptOut: 30m}}
  - {{name: lab, namespaceSelector: env=lab, set: {{schedule: office}}}}
  {}
  {}
)",
                     openingHours, world.sharedDependency.empty() ? "" : shared,
                     forcesUptime ? "- {name: tonight, set: {force-uptime: true}}" : "");
}

World createWorld(Simulation& simulation) { return Builder(simulation).build(); }

void applyHpa(Simulation& simulation, const Unit& unit) {
  simulation.apply(
      unit.hpaId(),
      fmt::format(R"({{"spec":{{"scaleTargetRef":{{"kind":"{}","name":"{}"}},"minReplicas":{},"maxReplicas":{}}}}})",
                  unit.resource == "statefulsets" ? "StatefulSet" : "Deployment", unit.name, unit.hpa->min,
                  unit.hpa->max));
}

void annotate(Simulation& simulation, const Id& id, std::string_view key, std::optional<std::string> value) {
  const auto text = value ? json::Node(*value) : json::Node();
  simulation.apply(
      id, json::Node::object().setAt({"metadata", "annotations", fmt::format("downscaler/{}", key)}, text).dump(),
      {Symbol(value && value->starts_with('{') ? workload::commandManager : "kubectl-edit")});
}

}  // namespace downscaler::simulator
