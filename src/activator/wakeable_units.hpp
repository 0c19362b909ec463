#pragma once

#include "service_proxy.hpp"

namespace downscaler::activator {

/// The units that a visitor may wake, as they were last decided, and what that means for each Service.
class WakeableUnits {
 public:
  struct Wakeable {
    workload::Pods pods;
    std::vector<Name> services;                           ///< That select those.
    plan::WakeTrigger trigger = plan::WakeTrigger::None;  ///< None while something outranks it.
    plan::Intent intent;
    Instant validUntil;         ///< Its stay ends no sooner.
    bool emptied = false;       ///< We have taken its last pod, or are about to.
    bool hasPodsByDay = false;  ///< It has pods when it is up.
    bool refused = false;       ///< Our write fails.
    bool heldBack = false;
    std::optional<net::TimePoint> wakingSince;
    std::optional<net::TimePoint> wakeRequestedAt;
  };
  using Entry = std::pair<const workload::ObjectKey, Wakeable>;

  WakeableUnits(net::Loop& loop, const workload::Inventory& inventory, const ServiceStore& services,
                const plan::Planner& planner)
      : loop_(loop), inventory_(inventory), services_(services), planner_(planner) {}

  /// Null if it is none of them.
  Wakeable* note(const workload::Unit& unit, const plan::Decision& decision);
  void forget(const workload::ObjectKey& unit);
  /// The Service has come, changed or gone.
  void noteService(const Name& name);
  [[nodiscard]] std::vector<Name> servicesOf(const workload::Unit& unit) const;
  [[nodiscard]] const Wakeable* find(const workload::ObjectKey& unit) const;
  [[nodiscard]] Entry* entryOf(const workload::ObjectKey& unit);
  [[nodiscard]] bool anyIn(const Symbol& ns) const;
  [[nodiscard]] std::vector<Entry*> behind(const Name& name);

  /// Whether the Service should lead to us. `leadsToUs` says that it does now.
  [[nodiscard]] bool needsProxy(const Name& name, const Service& service, bool hasReadyPod, bool leadsToUs);
  /// `patience` is how long waking may take before the page calls it a failure.
  [[nodiscard]] Page pageOf(const Name& name, Seconds patience);

 private:
  void setServices(Entry& entry, std::vector<Name> services);
  [[nodiscard]] bool othersStayUp(const Name& name, const Service& service) const;
  void addRows(const workload::ObjectKey& key, std::set<workload::ObjectKey>& seen, Page& page) const;

  net::Loop& loop_;
  const workload::Inventory& inventory_;
  const ServiceStore& services_;
  const plan::Planner& planner_;
  std::set<std::pair<Name, workload::ObjectKey>> pairs_;  // Each Service, with each unit that it selects.
  std::map<workload::ObjectKey, Wakeable> all_;
};

}  // namespace downscaler::activator
