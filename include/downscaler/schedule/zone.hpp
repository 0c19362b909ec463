#pragma once

#include <string_view>

#include "downscaler/support/time.hpp"

namespace date {
class time_zone;
}

namespace downscaler::schedule {

/// Zone files list clock changes up to the end of 2037. From then on a local time would be a guess.
inline constexpr Instant zoneHorizon = std::chrono::sys_days(std::chrono::year(2038) / 1 / 1);

/// An IANA time zone; UTC by default.
class Zone {
 public:
  struct Offset {
    Seconds fromUtc;
    Instant until;  ///< The next clock change.
  };

  Zone() = default;
  /// Takes any zone or link, in any letter case. Throws InputError, which suggests a name.
  static Zone named(std::string_view name);

  [[nodiscard]] Offset offsetAt(Instant instant) const;
  bool operator==(const Zone&) const = default;

 private:
  const date::time_zone* zone_ = nullptr;
};

}  // namespace downscaler::schedule
