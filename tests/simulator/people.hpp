#pragma once

#include "world.hpp"

namespace downscaler::simulator {

/// What the owners do to their units. Each deed changes the cluster and the world's intent together.
class People {
 public:
  People(Simulation& simulation, World& world) : simulation_(simulation), chance_(simulation.loop), world_(world) {}

  /// At once: resizes, and tidying up after the night.
  void workByDay();
  /// The rest happen at random within `span`.
  void actAtDusk(Millis span);
  /// `attended` says that no daemon ends meanwhile, which a repair needs where the status has no copy of the size.
  /// `calm` says that there is no fault.
  void actAtNight(Millis span, bool attended, bool calm);
  /// At once: requests for some units, and deploys of others. Returns them.
  std::vector<Unit*> visitAtNight();
  /// At once: a `wake` or a `sleep` of the namespace shop, or of some units. Returns the objects that have it.
  std::vector<Id> overrideHours(bool up, Instant until);
  /// At once: the tools that deployed some sleeping units edit them again, and leave their pod templates as they are.
  std::vector<Id> editWithoutDeploying();
  /// As the activator reports a request.
  void visit(const Unit& unit);
  /// At once, while no daemon runs until the morning.
  void actUnseen();
  /// The same, in ways that take saved state away.
  void loseStateUnseen();
  /// Edits, garbles or deletes it.
  void spoilStatus(const std::string& ns);
  /// Edits an annotation that is none of our business, 80 times a second.
  void churn(Millis span);

 private:
  void sometimes(std::uint64_t oneIn, Millis span, const std::function<void(Unit&)>& act);
  void scaleByHand(Unit& unit, std::int64_t replicas);
  void deploy(Unit& unit, std::optional<std::int64_t> replicas);
  void changeAloneAtNight(Unit& unit, bool attended, bool calm);
  void undoRollout(Unit& unit);
  void deleteScaledObject(Unit& unit);
  void changeHpaAtNight(Unit& unit, bool attended);
  void changeUnderKedaAtNight(Unit& unit, bool calm);
  void changeNightSize(Unit& unit);

  Simulation& simulation_;
  VirtualLoop& chance_;
  World& world_;
  unsigned releases_ = 0;
};

}  // namespace downscaler::simulator
