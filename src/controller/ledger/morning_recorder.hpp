#pragma once

#include <deque>

#include "downscaler/controller/ledger.hpp"
#include "downscaler/controller/options.hpp"
#include "downscaler/kube/pipeline.hpp"
#include "downscaler/plan/view.hpp"

namespace downscaler::controller {

/// Times each namespace's scheduled wakes, finds out why one is late, and keeps `wake-ahead: auto` up to date.
class MorningRecorder {
 public:
  /// Tells a namespace's morning from the one before; 0 is none.
  using Serial = std::uint8_t;

  struct Hooks {
    /// The views of a namespace's units that are not ready yet.
    std::function<std::vector<plan::WorkloadView>(const Symbol&, const plan::Evidence&)> unready;
    std::function<void(const Symbol&)> reconsider;
    /// For each unit that is not ready in time, with the cause.
    std::function<void(const workload::ObjectKey&, std::string)> onLate;
  };
  struct Listener {
    std::function<void(Seconds)> onReady = [](Seconds) {};
    net::Task onRecorded = [] {};
    net::Task onLearnt = [] {};
  };

  MorningRecorder(kube::Client& client, Mirror& mirror, const Options& options, Hooks hooks);
  void listen(Listener listener) { listener_ = std::move(listener); }

  /// One more unit has to become ready.
  Serial expect(const Symbol& ns, const plan::ScheduledWake& wake);
  void wrote(const Symbol& ns, Serial serial);
  void ready(const workload::ObjectKey& unit, Serial serial);
  /// It was put down or paused before it was ready.
  void interrupted(const Symbol& ns, Serial serial);
  void forget(const Symbol& ns);

  /// Something in the namespace has `wake-ahead: auto`.
  void learnFor(const Symbol& ns);
  /// Call when another instance may have added to the ledger.
  void readLedgers();

  /// The late ones of the last hour, by namespace.
  [[nodiscard]] std::map<Symbol, plan::Morning> late() const;

  [[nodiscard]] bool hasUnwritten() const { return !unwritten_.empty(); }
  /// Returns whether the ledger lacked any.
  bool addTo(Ledger& ledger);
  /// Of those that `addTo` last had.
  void forgetWritten();
  void dropUnwritten() { unwritten_.clear(); }

 private:
  struct Progress {
    plan::Morning morning;
    Serial serial = 0;
    std::size_t unready = 0;
    bool interrupted = false;
    bool overdue = false;  ///< Its cause has been asked for.
  };

  /// Null if that morning has given way to another.
  Progress* find(const Symbol& ns, Serial serial);
  void record(const Symbol& ns, const plan::Morning& morning);
  void remember(const Symbol& ns, const plan::Morning& morning);
  void checkAt(Instant time);
  void check();
  void learn(const Symbol& ns);
  void setAwaitsMornings(bool awaits);
  void explainNext();
  void explain(const Symbol& ns, const plan::Evidence& evidence);

  kube::Client& client_;
  Mirror& mirror_;
  const Options& options_;
  Hooks hooks_;
  Listener listener_;
  std::map<Symbol, Progress> latest_;
  std::map<Symbol, plan::Mornings> history_;  // Of the namespaces with `auto`.
  std::deque<std::pair<Symbol, plan::Morning>> unwritten_;
  std::size_t offered_ = 0;
  std::deque<Symbol> toExplain_;
  Instant nextCheck_ = endOfTime;
  bool hasReadLedgers_ = false;
  net::Timer checking_;
  net::Timer rereading_;
  std::optional<kube::Pipeline> reading_;
  std::optional<kube::Pipeline> explaining_;
};

}  // namespace downscaler::controller
