#pragma once

#include <string>
#include <vector>

#include "downscaler/net/system_loop.hpp"
#include "downscaler/support/files.hpp"

namespace downscaler::net {

struct Program {
  std::string command;
  std::vector<std::string> arguments;
  Environment environment;
  bool interactive = false;  ///< It gets our standard input.
};

struct ProcessResult {
  std::string output;
  std::string error;  ///< Empty if it ran and exited with 0.
  bool started = true;
};

/// Runs it, with no shell, while the loop goes on. Its standard error is ours. Destroying the handle kills it.
[[nodiscard]] Handle runProgram(SystemLoop& loop, const Program& program, Seconds timeout,
                                std::function<void(const ProcessResult&)> done);

}  // namespace downscaler::net
