#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "downscaler/support/files.hpp"
#include "fleet.hpp"
#include "habits.hpp"
#include "nights.hpp"
#include "office.hpp"
#include "script.hpp"

namespace downscaler::simulator {
namespace {

/// Leaves out the lines that name another unit.
bool concerns(std::string_view line, const std::string& unitName) {
  for (auto at = line.find('u'); at != std::string_view::npos; at = line.find('u', at + 1)) {
    if (line.substr(at + 1, 3).size() == 3 &&
        line.substr(at + 1, 3).find_first_not_of("0123456789") == std::string_view::npos)
      return line.find(unitName) != std::string_view::npos;
  }
  return true;
}

void printEndOfStory(std::uint64_t seed, const Violation& violation) {
  constexpr std::size_t mostLines = 120;
  auto story = liveThrough(seed, true).story;
  std::erase_if(story, [&](const std::string& line) { return !concerns(line, violation.unitName()); });
  for (auto index = story.size() - std::min(story.size(), mostLines); index < story.size(); ++index)
    fmt::print("{}\n", story[index]);
}

struct Run {
  std::uint64_t unitNights = 1'000'000;
  std::uint64_t first = 1;
  std::uint64_t stride = 1;
  std::optional<std::uint64_t> replayed;
  std::string script;
};

int search(const Run& run) {
  Outcome total;
  std::uint64_t worlds = 0;
  for (auto seed = run.replayed.value_or(run.first); total.unitNights < (run.replayed ? 1 : run.unitNights);
       seed += run.stride) {
    const auto outcome = liveThrough(seed, run.replayed.has_value());
    for (const auto& line : outcome.story) fmt::print("{}\n", line);
    ++worlds;
    total.unitNights += outcome.unitNights;
    total.patches += outcome.patches;
    total.longestSettling = std::max(total.longestSettling, outcome.longestSettling);
    total.mostEvaluations = std::max(total.mostEvaluations, outcome.mostEvaluations);
    if (!outcome.violation) continue;
    if (!run.replayed) printEndOfStory(seed, *outcome.violation);
    fmt::print(
        "Seed {} fails, after {} unit-nights in {} worlds: {}\nFor its whole story: scripts/simulate --seed {}\n", seed,
        total.unitNights, worlds, outcome.violation->what(), seed);
    return 1;
  }
  fmt::print(
      "No wrong morning in {} unit-nights: {} worlds, {} patches, all right within {} of the last fault, "
      "and within {} evaluations for each unit\n",
      total.unitNights, worlds, total.patches, formatDuration(std::chrono::ceil<Seconds>(total.longestSettling)),
      total.mostEvaluations);
  return 0;
}

int run(int argc, char** argv) {
  Run run;
  CLI::App app("Runs the downscaler's controller through simulated nights, with faults, and judges each morning.");
  app.add_option("--unit-nights", run.unitNights, "How many to live through");
  app.add_option("--first", run.first, "The first seed");
  app.add_option("--stride", run.stride, "From one seed to the next");
  app.add_option("--seed", run.replayed, "Replay this one world, and print its story");
  app.add_option("--script", run.script, "Play the steps of this file instead, and print the objects after each");
  std::optional<std::uint64_t> office;
  app.add_option("--office", office, "Instead, count whom two policies disturb in the office of this seed");
  std::optional<std::uint64_t> fleets;
  app.add_option("--nodes", fleets, "Instead, hold the ledger's removed cores against the truth, for so many seeds");
  std::optional<std::uint64_t> teams;
  app.add_option("--teams", teams, "Instead, judge the hours that are suggested for so many teams");
  CLI11_PARSE(app, argc, argv);
  if (teams) {
    fmt::print("{}", fitOfSuggestedHours(run.first, *teams).describe());
    return 0;
  }
  if (fleets) {
    fmt::print("{}", compareRemovals(run.first, *fleets));
    return 0;
  }
  if (office) {
    fmt::print("{}", compareOffices({.seed = *office}));
    return 0;
  }
  if (run.script.empty()) return search(run);
  fmt::print("{}\n", play(readSettingsFile(run.script)));
  return 0;
}

}  // namespace
}  // namespace downscaler::simulator

int main(int argc, char** argv) {
  try {
    return downscaler::simulator::run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "error: %s\n", error.what()));
    return 2;
  }
}
