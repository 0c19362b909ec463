#pragma once

// The second copy of a saved size, for when the first vanishes while no daemon is watching.

#include "downscaler/plan/decision.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

struct SizeCopy {
  Symbol type;
  std::string uid;
  workload::SavedState saved;                ///< The object's originals, and what we set it to.
  std::optional<Memory::Orphaned> orphaned;  ///< In place of that: its size, should its autoscaler go.

  bool operator==(const SizeCopy&) const = default;
};

/// Of what is saved on the unit's objects, is about to be, or is only in the decision's memory.
std::vector<SizeCopy> sizeCopiesOf(const workload::Unit& unit, const Decision& decision);

/// Remembers the copy's size if the unit has lost it, and nobody has chosen another since. Returns whether it has.
bool recoverSize(Memory& memory, const workload::Unit& unit, const SizeCopy& copy);

}  // namespace downscaler::plan
