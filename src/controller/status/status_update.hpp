#pragma once

#include "downscaler/kube/pipeline.hpp"
#include "status_draft.hpp"
#include "stored_status.hpp"

namespace downscaler::controller {

/// What a daemon keeps of one namespace's status from one update to the next.
struct StatusMemory {
  StoredStatus stored;
  bool isVerified = false;    ///< Nobody else has written since we read or wrote `stored`.
  bool isKnown = false;       ///< What an earlier leader left there has been taken over.
  bool carriesSizes = false;  ///< It has copies for objects that we may not see as they are.
  bool lags = false;          ///< It needs another update soon, even if nothing changes.
  bool wasRemoved = false;    ///< By us, as it is outside our scope. If it comes back, it is another daemon's.
  History news;
  History sent;  ///< News whose write may or may not have landed.
  std::uint64_t sentPrint = 0;
  std::uint64_t writtenPrint = 0;  ///< Of all but the history, as we last wrote it.
  std::optional<Instant> nextChange;
  net::TimePoint inheritedAt;
  std::set<std::string, std::less<>> unconfirmed;  ///< UIDs with an inherited copy, but no saved state in our view.
};

/// What an earlier leader has left, for the units to be held against.
struct Inheritance {
  std::multimap<std::string, plan::SizeCopy, std::less<>> sizes;  ///< By UID.
  std::optional<PublishedStatus> status;
  bool isFirst = false;  ///< Else only the sizes count.
  std::set<std::string, std::less<>> unconfirmed;

  /// Our view may not show yet what that leader did last to the object.
  [[nodiscard]] bool mayBeAhead(std::string_view uid) const { return isFirst || unconfirmed.contains(uid); }
};

/// Brings one namespace's status up to date: it reads that if it must, gathers it anew, and writes what differs.
class StatusUpdate {
 public:
  /// How far the gathering has come.
  struct Progress {
    Symbol ns;
    std::optional<StatusDraft> draft;
    Inheritance inherited;
    std::optional<workload::ObjectKey> upTo;
    int unitsDecided = 0;
    bool hasNewSizes = false;
    bool missesUnits = false;  ///< Some could not be decided yet, or not be read whole.
  };

  struct Context {
    kube::Client& client;
    const Mirror& mirror;
    const plan::Planner& planner;
    const Options& options;
    SharedDetails& weeks;
    std::function<bool()> mayWrite;
    /// Adds further units for a moment, and removes their inherited sizes. Returns whether there are more.
    std::function<bool(Progress&)> gather;
  };

  /// By the watch.
  enum class Exists : std::uint8_t { No, Perhaps, Yes };

  StatusUpdate(const Context& context, const Symbol& ns, StatusMemory& memory, Exists exists);

  /// `done` may destroy it.
  void start(net::Task done);

  [[nodiscard]] int unitsDecided() const { return progress_.unitsDecided; }
  [[nodiscard]] bool hasNewSizes() const { return progress_.hasNewSizes; }
  [[nodiscard]] bool hasWritten() const { return hasWritten_; }
  /// It has put back what someone else had changed.
  [[nodiscard]] bool hasRepaired() const { return hasRepaired_; }
  [[nodiscard]] const std::optional<kube::Response>& failure() const { return failure_; }

 private:
  void read(const kube::Response& response);
  void gatherInTurns();
  [[nodiscard]] bool isInScope() const;
  void carrySizes();
  [[nodiscard]] std::optional<StatusTexts> textsToStore();
  [[nodiscard]] std::optional<std::string> historyToStore(std::size_t room);
  void write();

  const Context& context_;
  StatusMemory& memory_;
  Exists exists_;
  kube::Collection place_;
  Progress progress_;
  std::optional<History> history_;  // Set if it has been read.
  std::optional<kube::Response> failure_;
  bool hasWritten_ = false;
  bool hasRepaired_ = false;
  kube::Pipeline steps_;
};

}  // namespace downscaler::controller
