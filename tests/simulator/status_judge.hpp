#pragma once

#include <map>

#include "judge.hpp"

namespace downscaler::simulator {

/// Holds each namespace's status and history against what really happened. It reads their JSON by itself.
class StatusJudge {
 public:
  StatusJudge(Simulation& simulation, const World& world) : simulation_(simulation), world_(world) {}

  /// For each patch of the downscaler's.
  void patched(const Unit& unit, const Stored& before, const Stored& after);
  /// What happened in that namespace until now may be missing from its history. An empty one stands for all.
  void forget(const std::string& ns = "");
  /// So may a write that the daemon has had no reply to.
  void forgetUnanswered();

  /// Throws Violation if a history tells of something that did not happen, or tells of it twice.
  void judgeTruth() const;
  /// The first thing that a status or a history lacks, or has wrong, once the units are as they should be at that time.
  [[nodiscard]] std::optional<Violation> firstWrong(Instant time) const;

 private:
  struct Happening {
    Instant at;
    bool slept = false;
  };
  struct Chronicle {
    std::vector<Happening> writes;  ///< Each that lowered it or raised it.
    std::optional<Happening> turn;  ///< The latest from awake to asleep or back, if the history has to have it.
  };

  [[nodiscard]] bool isAsleep(const Unit& unit, const Stored* inPlaceOfPresent = nullptr) const;
  [[nodiscard]] std::string wrongDecision(const Unit& unit, json::View decisions, Instant time) const;
  [[nodiscard]] std::string missingEntry(const Unit& unit, json::View entries, json::View groups) const;

  Simulation& simulation_;
  const World& world_;
  std::map<std::string, Chronicle, std::less<>> chronicles_;  // By the unit's name.
};

Id statusIdOf(const std::string& ns);

/// Whether the status names the object among its copies of sizes.
bool hasCopyOfSize(const Simulation& simulation, const Unit& unit, const Id& object);

}  // namespace downscaler::simulator
