#pragma once

#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// Workloads of one namespace whose coming week changes in the same way.
struct WeekChange {
  struct Side {
    double hoursAsleep = 0;
    /// At the first difference.
    plan::State state = plan::State::Excluded;
    std::optional<std::int64_t> replicas;  ///< Set only where nothing but the size differs.
    std::string reason;
  };

  Symbol ns;
  std::vector<workload::ObjectKey> workloads;
  Instant firstDifference;
  Side before;
  Side after;
};

struct Diff {
  Instant at;
  std::vector<WeekChange> changes;  ///< By namespace.
  std::size_t namespaces = 0;       ///< That were compared.
  bool failed = false;
};

/// Compares the coming week under two sets of settings.
Diff diff(const Lookup& before, const Lookup& after, Instant at);

}  // namespace downscaler::operations
