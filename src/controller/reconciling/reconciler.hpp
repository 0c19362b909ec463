#pragma once

#include <deque>

#include "downscaler/controller/options.hpp"
#include "downscaler/controller/sleep_hook.hpp"
#include "downscaler/kube/work_queue.hpp"
#include "downscaler/plan/planner.hpp"
#include "status/status_keeper.hpp"
#include "tracker.hpp"
#include "writer.hpp"

namespace downscaler::controller {

/// Decides each unit when it changes or a schedule edge comes, and carries the decisions out.
class Reconciler {
 public:
  struct Stats {
    std::uint64_t passes = 0;
    double lastPassSeconds = 0;
    std::uint64_t decisions = 0;
    std::uint64_t writes = 0;
  };

  struct Hooks {
    /// False while another instance leads, or we are stopping.
    std::function<bool()> mayWrite;
    std::function<bool()> leads;
    /// Seconds from a schedule edge to the write that it called for.
    std::function<void(double)> onLateness;
    net::Task onSynced;
  };

  Reconciler(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, const Options& options,
             Hooks hooks);

  void beganToLead();
  /// For a daemon that is stopping.
  void hurry();
  void reconsiderAll();
  void reconsiderIn(const Symbol& ns);
  void reconsider(const workload::ObjectKey& unit);
  void noteVisit(const workload::ObjectKey& unit, std::string visitor);
  /// For what is about no unit. It does nothing where Events are off.
  void postEvent(Events::Event event);
  /// Null for none.
  void setSleepHook(SleepHook* sleepHook) { sleepHook_ = sleepHook; }
  [[nodiscard]] SleepHook* sleepHook() const { return sleepHook_; }

  /// A write is under way, or a reply has yet to be acted on.
  [[nodiscard]] bool busy() const;
  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool synced() const { return synced_; }
  [[nodiscard]] bool anyFailure() const;
  [[nodiscard]] bool anyWaiting() const;

  [[nodiscard]] const std::map<workload::ObjectKey, Tracker>& units() const { return units_; }
  [[nodiscard]] Mirror& mirror() { return mirror_; }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }
  [[nodiscard]] Meter& meter() { return meter_; }
  [[nodiscard]] const Meter& meter() const { return meter_; }
  MorningRecorder& mornings() { return mornings_; }
  [[nodiscard]] const MorningRecorder& mornings() const { return mornings_; }
  /// When each namespace is next due to sleep, if it is up and that is known.
  [[nodiscard]] std::map<Symbol, Instant> nextSleeps() const;
  [[nodiscard]] const Writer& writer() const { return writer_; }
  [[nodiscard]] Reporter& reporter() { return reporter_; }
  [[nodiscard]] const Reporter& reporter() const { return reporter_; }
  [[nodiscard]] const Events& events() const { return events_; }
  [[nodiscard]] const Stats& stats() const { return stats_; }
  [[nodiscard]] std::size_t queued() const { return queue_.size(); }

 private:
  /// One of the ways in which units come to be decided.
  struct Source {
    Tracked* (Reconciler::*next)();
    std::size_t decided = 0;                                ///< In this batch, which may take several turns.
    std::vector<std::pair<workload::ObjectKey, Lane>> due;  ///< Those of them that have writes.
    std::size_t dueSoFar = 0;                               ///< Since it last ran out.
  };

  Tracked& track(const workload::ObjectKey& key);
  void markChanged(Tracked& unit);
  void reconsiderSleepersIn(const Symbol& ns);
  /// Those that the planner says may follow from what has changed in others.
  void markAffected();
  void markAwaited(const workload::ObjectKey& visited);
  void requestPass();
  void changed(const workload::Record* before, const workload::Record* after);

  void pass();
  /// These give null when they have run out.
  Tracked* nextChanged();
  Tracked* nextAtEdge();
  Tracked* nextInSweep();
  /// Decides its units for a moment, and returns whether it has more.
  bool takeTurn(Source& source);
  /// Queues a batch's writes together, so that their order does not depend on how fast they were decided.
  void endBatch(Source& source);
  void passEnded();
  /// Unset if the unit cannot be decided yet, or is gone, which ends its tracker too.
  std::optional<plan::Decision> decide(Tracked& tracked);
  void decideAgainAt(Tracked& tracked, Instant time);
  /// The decision's first `planned` warnings are the planner's.
  void report(Tracker& tracker, const workload::Unit& unit, plan::Decision& decision, std::size_t planned);
  void forget(Tracked& tracked);
  void forgetIfGone(const Symbol& ns);
  void statusChanged(const workload::Record& record);
  void connectionChanged(const Symbol& ns);
  /// Brings the meter up to date with what the cluster shows of the unit, and returns that.
  plan::Observation observe(Tracked& tracked, const workload::Unit& unit);
  void setRate(Tracked& tracked, ResourceRate rate);
  void beginMorning(Tracked& tracked, const plan::Decision& decision);
  void followMorning(Tracked& tracked, const plan::Observation& seen);
  /// With the warnings that only we know of. It changes nothing.
  [[nodiscard]] plan::Decision decisionToTell(const Tracker& tracker, const workload::Unit& unit, Instant now) const;
  [[nodiscard]] std::vector<plan::WorkloadView> unreadyIn(const Symbol& ns, const plan::Evidence& evidence) const;
  /// Warns of pods that have not become ready, or have not gone, in time.
  void checkDeadlines(Tracker& tracker, const workload::Unit& unit, const plan::Observation& seen,
                      plan::Decision& decision);

  void tellStatusOfChange(const workload::Record* before, const workload::Record* after);
  void tellStatusOfDecision(Tracked& tracked, const workload::Unit& unit, const plan::Decision& decision);
  void tellStatusOfPods(Tracked& tracked, const plan::Observation& seen);
  void tellStatusOfDelay(const workload::ObjectKey& unit, std::string cause);
  void tellStatusOfWrite(Tracker& tracker, const Write& write, bool isConfirmed);
  void noteTurn(Tracked& tracked, const workload::Unit& unit, const plan::Decision& decision);
  void setStarting(Tracked& tracked, bool isStarting);
  /// Whether its next patch has to wait until the status has its sizes.
  bool awaitsCopy(Tracked& tracked, const plan::Decision& decision, Lane lane);
  void releaseCopied(const Symbol& ns);
  /// Returns whether one of the unit's objects has left the size that it then slept at.
  bool inheritSizes(Tracked& tracked, const workload::Unit& unit, Inheritance& inherited);
  void inheritHistory(const Tracker& tracker, const workload::Unit& unit, const plan::Decision& decision,
                      const std::optional<PublishedStatus>& status, bool wasRaised);
  bool gather(StatusUpdate::Progress& progress);

  [[nodiscard]] Lane laneOf(const Tracked& tracked, const plan::Decision& decision) const;
  /// The replicas that the decision counts against --wake-rate.
  [[nodiscard]] std::int64_t pacedReplicas(const Tracked& tracked, const plan::Decision& decision) const;
  [[nodiscard]] bool nothingToWriteNow() const;
  void pump();
  void send(Tracked& tracked, const plan::Decision& decision);
  void written(Tracked& tracked, const Write& write);
  void failed(Tracked& tracked, const Write& write, const WriteFailure& failure);

  net::Loop& loop_;
  const plan::Planner& planner_;
  const Options& options_;
  Hooks hooks_;
  SleepHook* sleepHook_ = nullptr;

  std::map<workload::ObjectKey, Tracker> units_;
  std::deque<Tracked*> changed_;
  std::optional<workload::ObjectKey> sweptUpTo_;  // Set while all units are being decided again.
  bool sweepWanted_ = false;
  mutable std::map<Symbol, Instant> nextSleeps_;  // Each is kept until something in its namespace is decided again.
  std::set<Tracked*, ByNextDecision> edges_;
  kube::WorkQueue<Tracked*, Lane> queue_{loop_, [this](Tracked* unit) { markChanged(*unit); }};
  std::array<Source, 3> sources_{{{&Reconciler::nextChanged}, {&Reconciler::nextAtEdge}, {&Reconciler::nextInSweep}}};
  net::Duration passTime_{};
  net::TimePoint nextWake_;
  Instant started_ = loop_.instant();
  Instant leadsSince_ = started_;
  net::TimePoint mayHaveGoneBackAt_ = loop_.now();
  std::map<Symbol, std::size_t> starting_;  // The units of each namespace.
  Stats stats_;
  bool synced_ = false;
  bool podForces_ = false;

  net::Timer passTimer_;
  net::Timer paceTimer_;
  net::Alarm alarm_;
  Mirror mirror_;
  Meter meter_{loop_, mirror_.inventory()};
  MorningRecorder mornings_;
  Writer writer_;
  Events events_;
  Reporter reporter_;
  std::optional<StatusKeeper> statuses_;
};

}  // namespace downscaler::controller
