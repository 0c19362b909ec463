#pragma once

#include "downscaler/kube/store.hpp"
#include "downscaler/support/log.hpp"
#include "downscaler/support/rewrites.hpp"
#include "status_update.hpp"

namespace downscaler::controller {

/// Decides when each namespace's status is brought up to date, so that it costs little and never holds scaling up.
/// An empty namespace stands for the cluster's own status.
class StatusKeeper {
 public:
  enum class Change : std::uint8_t {
    Times,     ///< Perhaps only those that a decision names, as with each sign of activity.
    Decision,  ///< It can wait for a wave to end.
    Override,  ///< Someone waits for the answer.
  };

  struct Hooks {
    /// False until the cluster has been read, and while another instance leads.
    std::function<bool()> mayWork;
    std::function<bool()> mayWrite;
    /// No scaling is waiting or under way.
    std::function<bool()> isQuiet;
    std::function<bool(StatusUpdate::Progress&)> gather;
    /// The patches that were held back in that namespace may go.
    std::function<void(const Symbol&)> release;
  };

  StatusKeeper(kube::Client& client, const Mirror& mirror, const plan::Planner& planner, const Options& options,
               Hooks hooks);

  /// `makesOne` is for a change that may call for a status where there is none.
  void changed(const Symbol& ns, Change change, bool makesOne);
  void changedEverywhere();
  /// With `canWait` it causes no write of its own.
  void note(const Symbol& ns, HistoryEntry entry, bool canWait = false);
  /// Whether what an earlier leader left there has been taken over.
  [[nodiscard]] bool knows(const Symbol& ns) const;

  /// For a patch that lowers something. `isGathered` says that an update has seen its sizes.
  bool holdsBack(const Symbol& ns, bool isGathered);
  /// Whether the sizes of another namespace could be copied at once.
  [[nodiscard]] bool hasRoomForACopy() const;

  /// Another instance may have written meanwhile.
  void beganToLead();
  /// Writes what is new without the usual pauses.
  void hurry();
  void forget(const Symbol& ns);
  /// Call when a hook's answer may have changed.
  void pump();
  [[nodiscard]] bool idle() const;

 private:
  /// In the order in which they are served.
  enum class Queue : std::uint8_t { Urgent, Usual, Later };

  struct Place {
    StatusMemory memory;
    /// A chain of dependencies, or a busy pipeline, would otherwise cause a write for each step.
    Rewrites<net::TimePoint> writes{{6, net::Millis(500), Seconds(5), Seconds(30)}};
    Rewrites<net::TimePoint> repairs{{3, Seconds(1), std::chrono::minutes(10), std::chrono::minutes(5)}};
    net::TimePoint updatedAt;  ///< When the last update ended, or the present one began.
    net::Millis rest{};        ///< Until the next, unless someone waits for it.
    net::TimePoint urgentUntil;
    std::optional<std::pair<Queue, net::TimePoint>> due;
    unsigned failures = 0;
    unsigned timesNotFound = 0;  ///< In a row.
  };

  [[nodiscard]] kube::Store<std::string>::Handlers handlersFor(bool ofCluster);
  [[nodiscard]] kube::Coverage coverage(const Symbol& ns) const;
  [[nodiscard]] const std::string* watchedVersion(const Symbol& ns) const;
  /// Null where we may keep none, or have none and `makesOne` is false.
  Place* placeOf(const Symbol& ns, bool makesOne);
  void enqueue(const Symbol& ns, Place& place, Queue queue, net::TimePoint time);
  void dequeue(const Symbol& ns, Place& place);
  void watched(const Symbol& ns);
  void checkVersions();
  [[nodiscard]] std::optional<Symbol> nextDue(net::TimePoint& nextLook) const;
  void work();
  void ended(Symbol ns);
  void failed(const Symbol& ns, Place& place, const kube::Response& response);
  void release(const Symbol& ns);

  net::Loop& loop_;
  Hooks hooks_;
  SharedDetails weeks_;
  StatusUpdate::Context context_;
  std::map<Symbol, Place> places_;
  std::array<std::set<std::pair<net::TimePoint, Symbol>>, 3> queues_;
  std::map<Symbol, StatusUpdate> updates_;
  std::map<Symbol, net::Handle> awaitedCopies_;  // Each with its deadline.
  std::set<Symbol> toCheck_;
  std::set<Symbol> failing_;
  bool isTooSlow_ = false;  // To be waited for in this wave.
  bool hurries_ = false;
  log::Once readLog_;
  Instant latestNews_;
  net::TimePoint workAt_;
  net::Timer working_;
  net::Timer checking_;
  net::Timer sweeping_;
  Rewrites<net::TimePoint> sweeps_{{3, Seconds(2), Seconds(20), Seconds(10)}};
  kube::Stores<std::string> versions_;
  std::optional<kube::Store<std::string>> clusterVersion_;
};

}  // namespace downscaler::controller
