#pragma once

#include "downscaler/controller/options.hpp"
#include "downscaler/controller/published_settings.hpp"
#include "downscaler/controller/sleep_hook.hpp"
#include "downscaler/plan/planner.hpp"

namespace downscaler::controller {

/// One instance of the downscaler: it reads, decides and writes, while it leads. All that it knows of time, chance and
/// the cluster comes through the client, and destroying it at any moment is the same as a kill.
class Controller {
 public:
  Controller(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  /// Decides every unit again, as after a change of the policy.
  void reconsiderAll();
  void reconsider(const workload::ObjectKey& unit);
  /// The settings that are in use now. Unless this is a dry run, the leader writes them beside the control ConfigMap.
  /// The first call's `onLeadersFiles` is kept.
  void publish(const PublishedSettings& settings, const OnLeadersFiles& onLeadersFiles = nullptr);

  /// Null for none.
  void setSleepHook(SleepHook* sleepHook);
  /// Someone has asked for one of the unit's Services.
  void noteVisit(const workload::ObjectKey& unit, std::string visitor);
  /// For the metrics: a visit has woken something.
  void noteWake(const Symbol& ns);
  /// For the metrics: how long a connection waited for its pod.
  void noteServed(net::Duration waited);
  /// Lets the writes under way end and hands the lease back, each for a moment at most.
  void stop(net::Task done);

  [[nodiscard]] Mirror& mirror();
  /// As last decided; null for a unit that is not known.
  [[nodiscard]] const plan::Intent* intentOf(const workload::ObjectKey& unit) const;
  [[nodiscard]] bool synced() const;
  [[nodiscard]] bool leading() const;
  /// Nothing is left to do until something changes.
  [[nodiscard]] bool idle() const;
  /// Whether a unit that has not been given up waits for a neighbour.
  [[nodiscard]] bool anyWaiting() const;
  /// Whether anything could not be read or written, or is invalid.
  [[nodiscard]] bool anyFailure() const;
  [[nodiscard]] std::uint64_t writes() const;
  /// By namespace: the objects that were found with saved state which the flags keep us from restoring.
  [[nodiscard]] const std::map<Symbol, std::uint64_t>& stranded() const;
  /// The page for Prometheus.
  [[nodiscard]] std::string metrics() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace downscaler::controller
