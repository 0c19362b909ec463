#pragma once

#include "downscaler/operations/override.hpp"

namespace downscaler::operations {

/// What an override would do to one namespace, going by a Lookup that was loaded before any write.
struct Preview {
  std::size_t waking = 0;  ///< Workloads.
  std::size_t sleeping = 0;
  std::vector<plan::Warning> holdouts;
  /// Other people's that have no name, and last beyond a wake or into a sleep.
  std::vector<policy::Override> longerWakes;
  std::optional<policy::Override> ownLongerWake;  ///< The same of the requester's.
  std::set<std::string> withdraws;                ///< The marks of all that it may end.
  std::optional<LongStretch> longStretch;
};

/// `onWorkloads` is for a requester who may not patch the Namespace.
Preview previewOf(const Lookup& lookup, const Symbol& ns, const OverrideRequest& request, bool onWorkloads,
                  Instant now);

}  // namespace downscaler::operations
