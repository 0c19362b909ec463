#pragma once

#include "stance.hpp"
#include "strategies.hpp"

namespace downscaler::plan {

/// Chooses which of a unit's objects to write, and in what order, so that every count has one writer.
class Steps {
 public:
  /// Adds patches and warnings to the decision, and updates its memory.
  Steps(const Assessment& assessment, const Stance& stance, Decision& decision);

  void lower();
  void restore();
  /// For a peak.
  void raise();
  /// Changes only what is excluded, which is restored.
  void hold();
  /// Last: what must be written whatever the schedule says.
  void tidy();

 private:
  [[nodiscard]] Draft draftOf(const Permit& permit) const;
  [[nodiscard]] Limits limitsFor(const Permit& hpa) const;
  [[nodiscard]] bool keepsMax(const Permit& hpa) const;
  [[nodiscard]] std::optional<std::string> obstacle() const;
  [[nodiscard]] bool hasPatchFor(const workload::Record& record) const;

  void commit(const Draft& draft, Purpose purpose);
  void refuse(const workload::Record& record, const std::string& why);
  /// Withdraws the patches from that index on, if we are in a fight.
  void standDown(std::size_t firstPatch);
  void restoreWhere(bool excludedOnly);
  void restoreKeda(const Permit& scaledObject);
  void lowerAlone();
  void lowerToZeroUnder(const Permit& hpa);
  void lowerThrough(const Permit& hpa);
  void lowerThroughKeda(const Permit& scaledObject);

  const Assessment& assessment_;
  const policy::Policy& policy_;
  const Stance& stance_;
  const Permit& workload_;
  Decision& decision_;
  Memory& memory_;
  std::uint64_t policyPrint_;  // A peak and the downtime after it are two fights.
};

}  // namespace downscaler::plan
