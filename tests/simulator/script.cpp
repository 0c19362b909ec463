#include "script.hpp"

#include <fmt/core.h>

#include "simulation.hpp"

namespace downscaler::simulator {

std::string play(const std::string& script) {
  Simulation simulation(1, parseTimestamp("2027-01-08T12:00:00Z"));
  json::Parser parser;
  std::vector<std::string> states;
  for (const auto step : parser.parse(script).items()) {
    if (step.isString()) {
      step.text() == "start" ? simulation.start() : simulation.kill();
    } else {
      const auto response = simulation.server.answer(
          {.method = step["method"].str(), .path = step["path"].str(), .body = step["body"].dump()});
      if (!response.ok()) throw std::runtime_error(fmt::format("{}: {}", step.dump(), response.describe()));
    }
    simulation.loop.runFor(std::chrono::minutes(2));
    std::vector<std::string> objects;
    for (const auto& [id, stored] : simulation.store.snapshot().objects)
      objects.push_back(fmt::format(R"("{}":{})", id, stored->json));
    states.push_back("{" + text::join(objects, ",") + "}");
  }
  return "[" + text::join(states, ",") + "]";
}

}  // namespace downscaler::simulator
