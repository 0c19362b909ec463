#include "people.hpp"

#include <fmt/core.h>

#include "judge.hpp"
#include "status_judge.hpp"

namespace downscaler::simulator {
namespace {

bool isOrdinary(const Unit& unit) {
  return unit.trait == Unit::Trait::None && !unit.isCronJob() && !unit.keda && !unit.excluded && !unit.leftUp &&
         unit.size >= 3 && unit.keepsOfficeHours();
}

}  // namespace

void People::sometimes(std::uint64_t oneIn, Millis span, const std::function<void(Unit&)>& act) {
  for (auto& unit : world_.units) {
    if (!chance_.oneIn(oneIn)) continue;
    chance_.spawn(chance_.upTo(span), [&unit, act] {
      if (isOrdinary(unit)) act(unit);
    });
  }
}

void People::scaleByHand(Unit& unit, std::int64_t replicas) {
  unit.disturbed = true;
  simulation_.tell(fmt::format("someone scales {} to {}", unit.name, replicas));
  simulation_.apply(unit.id(), fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas), {Symbol("kubectl"), true});
}

void People::deploy(Unit& unit, std::optional<std::int64_t> replicas) {
  simulation_.tell(fmt::format("someone deploys {}", unit.name));
  unit.disturbed = true;
  const auto count = replicas ? fmt::format(R"("replicas":{},)", unit.size = *replicas) : "";
  simulation_.apply(unit.id(),
                    fmt::format(R"({{"spec":{{{}"template":{{"image":"{}","releasedAt":"{}"}}}}}})", count, ++releases_,
                                formatTimestamp(std::chrono::floor<Seconds>(simulation_.loop.trueTime()))));
}

void People::workByDay() {
  for (auto& unit : world_.units) {
    if (isUpAt(unit, simulation_.loop.instant())) unit.leftUp = unit.disturbed = false;
    if (std::exchange(unit.excluded, false)) annotate(simulation_, unit.id(), "exclude", std::nullopt);
    if (std::exchange(unit.lostItsHpa, false)) {
      unit.hpa = {2, 10};
      applyHpa(simulation_, unit);
    }
    if (isOrdinary(unit) && !unit.hpa && chance_.oneIn(20)) scaleByHand(unit, unit.size = chance_.between(3, 9));
  }
  if (!chance_.oneIn(4)) return;
  auto& unit = world_.units[chance_.randomBelow(world_.units.size())];
  if (!isOrdinary(unit)) return;
  simulation_.tell(fmt::format("someone deletes {} and makes it again", unit.name));
  auto object = simulation_.object(unit.id());
  simulation_.store.erase(unit.id());
  simulation_.store.put(unit.id(), std::move(object));
}

void People::actAtDusk(Millis span) {
  sometimes(10, span, [this](Unit& unit) {
    if (unit.hpa && unit.load) simulation_.neighbours.setLoad(unit.id(), unit.load = chance_.between(3, 9));
    if (unit.hpa || !chance_.oneIn(2)) return;
    unit.excluded = true;
    annotate(simulation_, unit.id(), "exclude", "true");
  });
}

void People::actAtNight(Millis span, bool attended, bool calm) {
  for (auto& unit : world_.units) {
    if (unit.trait != Unit::Trait::NeedsShared || !chance_.oneIn(4)) continue;
    unit.excluded = true;
    annotate(simulation_, unit.id(), "exclude", "true");
  }
  for (auto& unit : world_.units) {
    const bool isPausedByUs = unit.keda && !unit.keepsMax && !unit.cap && !unit.keda->pause;
    if (isPausedByUs && unit.keepsOfficeHours() && !unit.leftUp && chance_.oneIn(4))
      chance_.spawn(chance_.upTo(span), [this, &unit, calm] { changeUnderKedaAtNight(unit, calm); });
  }
  sometimes(8, span, [=, this](Unit& unit) {
    if (unit.hpa && unit.load) return changeHpaAtNight(unit, attended);
    changeAloneAtNight(unit, attended, calm);
  });
}

std::vector<Unit*> People::visitAtNight() {
  std::vector<Unit*> visited;
  for (auto& unit : world_.units) {
    const bool plain = unit.trait == Unit::Trait::None && !unit.isCronJob() && !unit.excluded && !unit.leftUp;
    if ((!plain && !unit.waits()) || !chance_.oneIn(4)) continue;
    visited.push_back(&unit);
    unit.keptUp = true;
    const bool byDeploy = unit.size >= 3 && chance_.oneIn(2);
    annotate(simulation_, unit.id(), "wake-on-request", byDeploy ? "off" : "30m");
    annotate(simulation_, unit.id(), "wake-on-deploy", byDeploy ? "30m" : "off");
    byDeploy ? deploy(unit, std::nullopt) : visit(unit);
  }
  bool deployed = false;
  for (auto& unit : world_.units) {
    if (unit.trait != Unit::Trait::Deployed || unit.isCronJob()) continue;
    unit.keptUp = true;
    if (!std::exchange(deployed, true)) deploy(unit, std::nullopt);
  }
  return visited;
}

std::vector<Id> People::overrideHours(bool up, Instant until) {
  const bool wholeNamespace = chance_.oneIn(2);
  std::vector<Id> places;
  if (wholeNamespace) places.emplace_back("namespaces//shop");
  for (auto& unit : world_.units) {
    if (wholeNamespace ? unit.ns != "shop" : unit.trait != Unit::Trait::None || !chance_.oneIn(4)) continue;
    unit.keptUp = up;
    if (!up) unit.sleepsUntil = until;
    if (!wholeNamespace) places.push_back(unit.id());
  }
  for (const auto& id : places) {
    // The server dates every write, and maxOptOut counts from then.
    simulation_.store.change(id, [this](Object& object) {
      if (object.get(field::suspend).empty()) return;
      object.set(field::editedAt, '"' + formatTimestamp(simulation_.loop.instant()) + '"', {Symbol("kubectl-edit")});
    });
    annotate(simulation_, id, up ? "wake-until" : "sleep-until", formatTimestamp(until));
  }
  return places;
}

std::vector<Id> People::editWithoutDeploying() {
  std::vector<Id> edited;
  for (const auto& unit : world_.units) {
    const bool asleep = !simulation_.object(unit.id()).get(field::original).empty();
    if (!isOrdinary(unit) || unit.disturbed || unit.lostItsHpa || !asleep || !chance_.oneIn(4)) continue;
    edited.push_back(unit.id());
    annotate(simulation_, unit.id(), "wake-on-deploy", "30m");
    simulation_.store.change(unit.id(), [this](Object& object) {
      object.set(field::editedAt, '"' + formatTimestamp(simulation_.loop.instant()) + '"',
                 object.managerOf(field::image));
    });
  }
  return edited;
}

void People::visit(const Unit& unit) {
  for (std::size_t instance = 0; instance < world_.instances; ++instance) {
    auto* daemon = simulation_.daemon(instance);
    const auto type = daemon->kinds.named(unit.resource)->type();
    daemon->controller->noteVisit({Symbol(unit.ns), type, unit.name}, "from a tester");
  }
}

void People::changeNightSize(Unit& unit) {
  unit.night = unit.night == 0 ? 1 : 0;
  annotate(simulation_, unit.id(), "downtime-replicas", std::to_string(unit.night));
}

void People::changeAloneAtNight(Unit& unit, bool attended, bool calm) {
  const auto deed = chance_.between(0, 5);
  // Under faults the daemon may wake it early, and then the larger count rightly stays.
  if (deed == 0) scaleByHand(unit, chance_.between(3, calm ? 9 : unit.size));
  if (deed == 1) deploy(unit, chance_.between(3, 9));
  if (deed == 2) deploy(unit, std::nullopt);
  if (deed == 3 && !unit.hpa) changeNightSize(unit);
  if (deed == 4 && (attended || hasCopyOfSize(simulation_, unit, unit.id()))) undoRollout(unit);
  if (deed == 5 && !unit.hpa && unit.night <= 1 && unit.peak == 0) {
    unit.hpa = {2, 10};
    simulation_.neighbours.setLoad(unit.id(), unit.load = unit.size);
    applyHpa(simulation_, unit);
  }
}

void People::undoRollout(Unit& unit) {
  simulation_.tell(fmt::format("someone runs rollout undo on {}", unit.name));
  unit.disturbed = true;
  simulation_.store.change(unit.id(), [this](Object& object) {
    dropSavedState(object);
    object.set(field::image, fmt::format(R"("{}")", ++releases_), {Symbol("kubectl")});
  });
}

void People::deleteScaledObject(Unit& unit) {
  simulation_.tell(fmt::format("someone deletes the ScaledObject of {}", unit.name));
  unit.keda.reset();
  simulation_.neighbours.setLoad(unit.id(), unit.load = std::nullopt);
  simulation_.store.erase(unit.scaledObjectId());
}

void People::spoilStatus(const std::string& ns) {
  const auto id = statusIdOf(ns);
  const auto* part = std::array{"status", "sizes", "history"}.at(chance_.randomBelow(3));
  const auto* content =
      std::array{R"("{\"statusFormat\":1,\"decisions\":[{}],\"entries\":7}")", R"("{\"statusF")", "null"}.at(
          chance_.randomBelow(3));
  simulation_.tell("a team spoils " + id);
  if (simulation_.store.find(id) == nullptr || chance_.oneIn(3)) return simulation_.store.erase(id);
  simulation_.apply(id, fmt::format(R"({{"data":{{"{}.downscaler.json":{}}}}})", part, content));
}

void People::changeHpaAtNight(Unit& unit, bool attended) {
  if (unit.hpa->min == 0) return;
  const auto deed = chance_.between(0, 4);
  if (deed == 0) scaleByHand(unit, chance_.between(3, 9));
  if (deed == 1) changeNightSize(unit);
  if (deed == 2) {
    unit.hpa = {chance_.between(2, 9), chance_.between(9, 12)};
    applyHpa(simulation_, unit);
  }
  if (deed < 3 || !(attended || hasCopyOfSize(simulation_, unit, unit.id())) || unit.peak > 0) return;
  unit.hpa.reset();
  unit.lostItsHpa = true;
  if (deed == 3) return simulation_.store.erase(unit.hpaId());
  simulation_.apply(unit.hpaId(), R"({"spec":{"scaleTargetRef":{"name":"elsewhere"}}})");
}

void People::changeUnderKedaAtNight(Unit& unit, bool calm) {
  if (!calm || !chance_.oneIn(3)) return chance_.oneIn(2) ? deploy(unit, unit.size) : scaleByHand(unit, unit.size);
  deleteScaledObject(unit);
}

void People::loseStateUnseen() {
  for (auto& unit : world_.units) {
    if (!unit.keepsOfficeHours() || unit.leftUp || !hasCopyOfSize(simulation_, unit, unit.id()) || !chance_.oneIn(4))
      continue;
    if (unit.keda && !unit.keepsMax && !unit.cap && !unit.keda->pause) {
      deleteScaledObject(unit);
    } else if (isOrdinary(unit) && !unit.lostItsHpa && hasSavedState(simulation_.object(unit.id()))) {
      undoRollout(unit);
    } else if (isOrdinary(unit) && unit.hpa && unit.load && unit.hpa->min > 0 && unit.peak == 0) {
      simulation_.tell(fmt::format("someone deletes the HPA of {}", unit.name));
      unit.hpa.reset();
      unit.lostItsHpa = true;
      simulation_.store.erase(unit.hpaId());
    }
  }
}

void People::actUnseen() {
  for (auto& unit : world_.units) {
    if (!isOrdinary(unit) || unit.load || !chance_.oneIn(8)) continue;
    const auto replicas = chance_.between(3, 9);
    if (chance_.oneIn(2)) {
      deploy(unit, replicas);
    } else {
      scaleByHand(unit, replicas);
      unit.size = std::max(unit.size, replicas);
    }
  }
}

void People::churn(Millis span) {
  const auto id = world_.units[chance_.randomBelow(world_.units.size())].id();
  simulation_.tell("someone keeps editing " + id);
  for (Millis time(0); time < span; time += Millis(12)) {
    chance_.spawn(time, [this, id] {
      simulation_.apply(id,
                        fmt::format(R"({{"metadata":{{"annotations":{{"example.com/beat":"{}"}}}}}})", ++releases_));
    });
  }
}

}  // namespace downscaler::simulator
