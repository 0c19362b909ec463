#pragma once

#include "downscaler/operations/override.hpp"

// What comes of a request.
namespace downscaler::operations {

/// A unit, and why it does not do as asked.
struct UnitReason {
  workload::ObjectKey key;
  std::string reason;
};

/// Whether the decision is what a request with that key asks for.
bool follows(policy::Key request, const workload::Unit& unit, const plan::Decision& decision);

/// Reads the selection again, finds the units that will not follow, and marks the objects that none will.
std::vector<UnitReason> findHoldouts(Lookup& lookup, const Override& request, std::vector<Annotated>& objects);

/// For a unit that is meant to be up; unset if it is ready. The reason is empty where only its pods can tell.
std::optional<UnitReason> whyNotReady(const workload::Unit& unit, const plan::Decision& decision);

/// Why a pod is not ready.
struct PodTrouble {
  workload::ObjectKey workload;
  std::string words;
  bool isFailure = false;  ///< Rather than a step of starting.

  bool operator==(const PodTrouble&) const = default;
};
/// Unset for a pod that is ready or ending.
std::optional<PodTrouble> troubleOf(json::View pod);

struct Readiness {
  std::size_t units = 0;
  std::vector<UnitReason> notReady;  ///< With reasons only once the time is up.
};

/// Watches what `findHoldouts` has read, until all that follows is ready or the time is up.
Readiness awaitReady(Lookup& lookup, Seconds timeout, const std::function<void(const Readiness&)>& onProgress);

}  // namespace downscaler::operations
