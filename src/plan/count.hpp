#pragma once

#include <algorithm>

#include "downscaler/workload/record.hpp"

namespace downscaler::plan {

/// A number that downtime lowers: the rules for telling our value from someone else's.
struct Count {
  std::int64_t current = 0;
  std::optional<std::int64_t> original;
  std::optional<std::int64_t> applied;
  std::optional<std::int64_t> limit;  ///< T, or the cap; unset where the number is not lowered.
  workload::Writer writer;

  /// Whether we raised it, for a peak. A low value is then nobody's night.
  [[nodiscard]] bool raised() const { return original && applied > original; }
  [[nodiscard]] bool withinLimit() const { return limit && current <= *limit && !raised(); }

  /// Whether it holds what we, or a peer, put there for the night.
  [[nodiscard]] bool asSet() const {
    if (!original) return false;
    return current == applied || (!applied && withinLimit()) || (writer.savedTheOriginal && current < *original);
  }

  /// Whether someone else has changed it since.
  [[nodiscard]] bool moved() const { return original && !asSet(); }

  /// A write through the object is a new daytime value; one through /scale is temporary.
  [[nodiscard]] bool redefined() const { return moved() && !withinLimit() && writer.route == workload::Route::Object; }

  [[nodiscard]] std::int64_t daytime() const { return redefined() ? current : original.value_or(current); }

  [[nodiscard]] std::int64_t atDowntime() const {
    if (moved() && withinLimit()) return current;
    return std::min(daytime(), limit.value_or(daytime()));
  }

  [[nodiscard]] std::int64_t atPeak(std::int64_t least) const {
    return daytime() == 0 ? atUptime() : std::max(atUptime(), least);
  }
  [[nodiscard]] std::int64_t atUptime() const { return current == applied ? daytime() : std::max(current, daytime()); }
};

}  // namespace downscaler::plan
