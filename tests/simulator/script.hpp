#pragma once

#include <string>

namespace downscaler::simulator {

/// Plays a JSON list of steps, and lets the cluster settle after each. A step is "start" or "kill", for the daemon, or
/// a request with `method`, `path` and `body`. Returns as JSON, for each step, all the objects by their ids.
std::string play(const std::string& script);

}  // namespace downscaler::simulator
