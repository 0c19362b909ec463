#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "downscaler/controller/calendar_file.hpp"
#include "downscaler/controller/mirror.hpp"

namespace downscaler::controller {

struct Port {
  std::uint16_t number = 0;  ///< 0 serves nothing.
  bool chosen = false;       ///< By a flag, so that it being busy is an error.
};

struct Options {
  MirrorOptions mirror;
  bool dryRun = false;
  bool events = false;
  bool leaderElection = false;
  /// For a single pass. The daemon never gives up.
  unsigned triesOnConflict = 10;
  unsigned triesOnThrottling = 10;
  Seconds readyTimeout{600};
  double wakeRate = 0;  ///< Replicas a minute; 0 for no limit.
  std::vector<CalendarFile> calendars;
  std::string bindAddress;  ///< Empty for all.
  Port healthPort{.number = 8081};
  Port metricsPort{.number = 8085};
};

}  // namespace downscaler::controller
