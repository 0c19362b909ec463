#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace downscaler::policy {

inline constexpr std::string_view keyPrefix = "downscaler/";

enum class Key : std::uint8_t {
  Uptime,
  Downtime,
  UpscalePeriod,
  DownscalePeriod,
  ForceUptime,
  ForceDowntime,
  Exclude,
  ExcludeUntil,
  DowntimeReplicas,
  DowntimeMaxReplicas,
  GracePeriod,
  UpscaleExcluded,
  ScaleChildren,
  AllowVolumeDeletion,
  Holidays,
  WakeAhead,
  WakeAfter,
  WakeAfterTimeout,
  Peak,
  PeakReplicas,
  WakeUntil,
  SleepUntil,
};

/// With the prefix.
std::string_view annotationOf(Key key);
/// GoKubeDownscaler's name for the key, where that is another.
std::optional<std::string_view> aliasOf(Key key);
std::optional<Key> keyOf(std::string_view annotation);
/// With the aliases.
std::vector<std::string_view> allAnnotations();
std::string_view nearestAnnotation(std::string_view unknown);

}  // namespace downscaler::policy
