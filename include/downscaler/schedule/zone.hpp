#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "downscaler/support/time.hpp"

namespace downscaler::schedule {

/// Clock changes are listed up to the end of 2037. From then on a local time would be a guess.
inline constexpr Instant zoneHorizon = std::chrono::sys_days(std::chrono::year(2038) / 1 / 1);

/// A time zone; UTC by default.
class Zone {
 public:
  struct Offset {
    Seconds fromUtc{};
    Instant until = endOfTime;  ///< The next clock change.
    std::string abbreviation;
  };

  Zone() = default;
  /// Takes any IANA zone or link, in any letter case, with the rules of `tzdata`. Throws InputError, which suggests a
  /// name.
  static Zone named(std::string_view name);
  /// That of the variable TZ, or else the system's. It is UTC if neither can be understood.
  static Zone local();

  /// Empty for a local one that has no IANA name.
  [[nodiscard]] std::string_view name() const { return name_; }
  /// It is the local one, and UTC only because TZ cannot be understood.
  [[nodiscard]] bool isUnknown() const { return name_.empty() && offsets_ == nullptr; }
  [[nodiscard]] const Offset& offsetAt(Instant instant) const;
  /// What the wall clock shows, as if that were UTC.
  [[nodiscard]] Instant clockAt(Instant instant) const { return instant + offsetAt(instant).fromUtc; }
  /// When the wall clock first shows that time, or else jumps over it.
  [[nodiscard]] Instant instantAt(Instant clock) const;
  bool operator==(const Zone& other) const { return offsets_ == other.offsets_; }

 private:
  Zone(std::string_view name, const std::vector<Offset>* offsets) : name_(name), offsets_(offsets) {}

  std::string_view name_ = "UTC";
  const std::vector<Offset>* offsets_ = nullptr;  // They last as long as the program.
};

}  // namespace downscaler::schedule
