#pragma once

#include "downscaler/controller/calendar_file.hpp"
#include "downscaler/controller/controller.hpp"
#include "downscaler/net/system_loop.hpp"

namespace downscaler::controller {

struct Port {
  std::uint16_t number = 0;  ///< 0 serves nothing.
  bool chosen = false;       ///< By a flag, so that it being busy is an error.
};

struct DaemonOptions {
  std::vector<CalendarFile> calendars;
  std::string policyFile;
  std::string bindAddress;  ///< Empty for all.
  Port healthPort{.number = 8081};
  Port metricsPort{.number = 8085};
};

/// Drives a Controller until SIGTERM or SIGINT. Throws std::runtime_error if it cannot start.
void runDaemon(net::SystemLoop& loop, Controller& controller, plan::Planner& planner, const DaemonOptions& options,
               PublishedSettings settings);

}  // namespace downscaler::controller
