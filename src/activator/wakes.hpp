#pragma once

#include "wakeable_units.hpp"

namespace downscaler::activator {

/// Tells the controller of visits, which is what wakes a unit and keeps it up.
class Wakes {
 public:
  Wakes(net::Loop& loop, controller::Controller& controller, WakeableUnits& units, Seconds readyTimeout)
      : loop_(loop), controller_(controller), units_(units), readyTimeout_(readyTimeout), timer_(loop) {}

  /// Wakes what the Service selects.
  void request(const Name& name, const Visitor& visitor);
  /// A connection that we joined is busy. That keeps up what is up, and wakes nothing.
  void extendStay(const Name& name, const Visitor& visitor);

  /// With each decision on a unit that a visitor may wake. It may add a warning.
  void consider(const workload::ObjectKey& unit, const WakeableUnits::Wakeable& wakeable, plan::Decision& decision);
  void forgetNamespace(const Symbol& ns) { relapses_.erase(ns); }

 private:
  /// A unit that a request has woken, and that is not ready yet.
  struct Starting {
    std::string visitor;
    net::TimePoint deadline;
  };
  /// How often in a row a namespace was woken right after it had gone down.
  struct Relapses {
    std::optional<net::TimePoint> asleepSince;
    unsigned count = 0;
    workload::ObjectKey unit;
    std::string visitor;
  };

  void visit(WakeableUnits::Entry& entry, std::string visitor);
  [[nodiscard]] bool isRenewalDue(const WakeableUnits::Wakeable& wakeable) const;
  void countRelapse(const workload::ObjectKey& unit, const std::string& visitor);
  /// Returns false once its stay has begun.
  bool renewWhileStarting(const workload::ObjectKey& key, const Starting& starting);
  void watchStarting();

  net::Loop& loop_;
  controller::Controller& controller_;
  WakeableUnits& units_;
  Seconds readyTimeout_;
  std::map<workload::ObjectKey, Starting> starting_;
  std::map<Symbol, Relapses> relapses_;
  net::Timer timer_;
};

}  // namespace downscaler::activator
