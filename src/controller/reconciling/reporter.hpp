#pragma once

#include <unordered_map>

#include "downscaler/plan/decision.hpp"
#include "events.hpp"

namespace downscaler::controller {

/// A patch as we tell of it, which outlasts the records that it was decided from.
struct Write {
  Write(const plan::Patch& patch, const workload::ObjectKey& unitKey, std::string why);

  workload::ObjectKey object;
  workload::ObjectKey unit;
  plan::Purpose purpose;
  bool scales = false;  ///< Else it only touches our own bookkeeping.
  std::uint32_t repeatPrint = 0;
  std::string change;
  std::string reason;
};

/// Says what happens, in the log and in Events, and says each thing once.
class Reporter {
 public:
  /// The fingerprints of the warnings that one unit has at present.
  using Standing = std::vector<std::uint64_t>;

  struct Counters {
    std::uint64_t fights = 0;
    std::uint64_t wakesByVisitors = 0;
  };

  /// `events` may be null.
  explicit Reporter(Events* events) : events_(events) {}

  void wrote(const Write& write);
  static void wouldWrite(const Write& write);

  /// Reports the warnings that no unit had until now, and forgets those that none has any more.
  void warn(Standing& standing, const std::vector<plan::Warning>& warnings);

  /// By namespace: the objects that were found with saved state which we may not restore.
  [[nodiscard]] const std::map<Symbol, std::uint64_t>& stranded() const { return stranded_; }
  /// By namespace.
  [[nodiscard]] const std::map<Symbol, Counters>& counters() const { return counters_; }
  void countWake(const Symbol& ns) { ++counters_[ns].wakesByVisitors; }
  void forget(const Symbol& ns) {
    counters_.erase(ns);
    stranded_.erase(ns);
  }

 private:
  void announce(const plan::Warning& warning);

  Events* events_;
  std::unordered_map<std::uint64_t, std::size_t> unitsByWarning_;
  std::map<Symbol, Counters> counters_;
  std::map<Symbol, std::uint64_t> stranded_;
};

}  // namespace downscaler::controller
