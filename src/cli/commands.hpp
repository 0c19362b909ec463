#pragma once

#include "arguments.hpp"

namespace downscaler::cli {

/// The daemon is first.
std::span<const Command> allCommands();

int runDaemon(const Arguments& arguments);
int runPlan(const Arguments& arguments);
int runRestore(const Arguments& arguments);

}  // namespace downscaler::cli
