#pragma once

#include "downscaler/controller/options.hpp"
#include "downscaler/plan/planner.hpp"
#include "tracker.hpp"
#include "writer.hpp"

namespace downscaler::controller {

/// Decides each unit when it changes or a schedule edge comes, and carries the decisions out.
class Reconciler {
 public:
  struct Figures {
    std::uint64_t passes = 0;
    double lastPassSeconds = 0;
    std::uint64_t decisions = 0;
    std::uint64_t writes = 0;
  };

  struct Hooks {
    /// False while another instance leads, or we are stopping.
    std::function<bool()> mayWrite = [] { return true; };
    /// Seconds from a schedule edge to the write that it called for.
    std::function<void(double)> onLateness = [](double) {};
  };

  Reconciler(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, const Options& options,
             Hooks hooks);

  /// Decides every unit again.
  void reconsiderAll();

  /// Nothing is left to do until something changes.
  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool synced() const { return synced_; }
  /// Whether anything could not be read or written, or is invalid.
  [[nodiscard]] bool anyFailure() const;
  [[nodiscard]] bool anyWaiting() const { return !waiting_.empty(); }

  [[nodiscard]] const std::map<workload::ObjectKey, Tracker>& units() const { return units_; }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }
  [[nodiscard]] const Writer& writer() const { return writer_; }
  [[nodiscard]] const Reporter& reporter() const { return reporter_; }
  [[nodiscard]] const Events& events() const { return events_; }
  [[nodiscard]] const Figures& figures() const { return figures_; }
  [[nodiscard]] std::size_t queued() const { return queue_.size(); }

 private:
  Tracked& track(const workload::ObjectKey& key);
  void markDirty(Tracked& unit);
  void markDirtyIn(const Symbol& ns);
  void markWaitingIn(const Symbol& ns);
  void requestPass();
  void changed(const workload::Record* before, const workload::Record* after);
  void readinessChanged(const workload::Record& record);
  void ring();

  void pass();
  /// Unset if the unit is gone, which ends its tracker too.
  std::optional<plan::Decision> decide(Tracked& tracked);
  void report(Tracker& tracker, const workload::Unit& unit, plan::Decision& decision, Instant now);
  void forget(Tracked& tracked);

  /// The replicas that the decision counts against --wake-rate.
  [[nodiscard]] std::int64_t pacedReplicas(const Tracked& tracked, const plan::Decision& decision) const;
  [[nodiscard]] bool nothingToWriteNow() const;
  void pump();
  void written(Tracked& tracked, const Write& write, const kube::Response& response);
  void failed(Tracked& tracked, const Write& write, const kube::Response& response);
  void backOff(Tracked& tracked, kube::Millis delay);
  void endBackoffs();

  kube::Loop& loop_;
  const plan::Planner& planner_;
  const Options& options_;
  Hooks hooks_;
  Mirror mirror_;
  Writer writer_;
  Events events_;
  Reporter reporter_;
  kube::Alarm alarm_;
  kube::Timer backoffTimer_;
  kube::Timer paceTimer_;
  kube::Steady::time_point nextWake_;

  std::map<workload::ObjectKey, Tracker> units_;
  std::vector<Tracked*> dirty_;
  std::set<workload::ObjectKey> waiting_;  // For a neighbour.
  Agenda<Instant> calendar_{&Tracker::onCalendar};
  Agenda<Lane> queue_{&Tracker::inQueue};
  Agenda<kube::Steady::time_point> backoffs_{&Tracker::inBackoff};
  Instant started_ = kube::wallNow();
  Figures figures_;
  unsigned unansweredInARow_ = 0;
  bool allDirty_ = true;
  bool passRequested_ = false;
  bool synced_ = false;
  bool podForces_ = false;
};

}  // namespace downscaler::controller
