#pragma once

#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// How other settings change a workload. It names neither the workload nor its namespace, so that many share one.
struct Change {
  struct Side {
    double hoursAsleep = 0;  ///< In the coming week.
    double hoursAsleepInAYear = 0;
    /// At the first difference.
    plan::State state = plan::State::Excluded;
    std::optional<std::int64_t> replicas;  ///< Set only where nothing but the size differs.
    std::string reason;

    auto operator<=>(const Side&) const = default;
  };
  /// One that does not show in the hours, such as a limit. A value is empty where it is unset.
  struct Setting {
    std::string name;
    std::string before;
    std::string after;

    auto operator<=>(const Setting&) const = default;
  };

  std::optional<Instant> firstDifference;  ///< Unset if the hours stay as they are.
  Side before;
  Side after;
  std::vector<Setting> settings;
  std::vector<std::string> overruled;  ///< The team's own annotations that count no longer.

  [[nodiscard]] bool hardlyWakesAnyMore() const;
  auto operator<=>(const Change&) const = default;
};

struct Diff {
  struct Group {
    Change change;
    std::map<Symbol, std::vector<workload::ObjectKey>> workloads;  ///< By namespace.
  };

  Instant at;
  std::vector<Group> groups;   ///< The unusual ones first.
  std::size_t namespaces = 0;  ///< That were compared.
  std::size_t changedNamespaces = 0;
  bool failed = false;
};

/// Compares two sets of settings: the coming week as it would be, and the coming year by the hours alone.
Diff diff(const Lookup& before, const Lookup& after, Instant at);

}  // namespace downscaler::operations
