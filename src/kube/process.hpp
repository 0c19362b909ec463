#pragma once

#include "downscaler/kube/access.hpp"
#include "downscaler/kube/loop.hpp"

namespace downscaler::kube {

struct ProcessResult {
  std::string output;
  std::string error;  ///< Empty if it ran and exited with 0.
};

/// Runs the plugin, with no shell, while the loop goes on. Its standard error is ours.
void runPlugin(Loop& loop, const ExecPlugin& plugin, std::function<void(const ProcessResult&)> done);

}  // namespace downscaler::kube
