#pragma once

#include <bitset>

#include "downscaler/schedule/zone.hpp"

namespace downscaler::schedule {

/// A schedule as Kubernetes reads it in a CronJob.
class Cron {
 public:
  /// An empty zone is UTC. Throws InputError.
  Cron(std::string_view text, std::string_view zoneName);

  /// The first run after that instant; unset if none ever comes. `@every` counts from `lastRun`.
  [[nodiscard]] std::optional<Instant> next(Instant after, Instant lastRun) const;

  struct Field {
    std::bitset<60> values;
    bool isStar = false;
  };

 private:
  [[nodiscard]] bool runsOn(std::chrono::sys_days day) const;
  /// Both are times on the local clock.
  [[nodiscard]] std::optional<Instant> firstMatch(Instant from, Instant until) const;

  Zone zone_;
  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  Seconds every_{};
};

}  // namespace downscaler::schedule
