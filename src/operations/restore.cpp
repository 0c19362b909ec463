#include "downscaler/operations/restore.hpp"

namespace downscaler::operations {

void includeEverything(workload::Kinds& kinds) {
  for (auto& kind : kinds.rows()) {
    if (kind.strategy == workload::Strategy::ReadOnly || kind.included) continue;
    kind.included = true;
    kind.optional = true;
  }
}

Restored restore(kube::Client& client, Settings& settings, controller::Tries tries) {
  using enum Restored::Outcome;
  constexpr int mostPasses = 3;
  settings.options.wakeRate = 0;
  settings.options.mirror.podForceUptime = false;

  // A further pass catches the last write of a daemon that was just stopping, and shows up one that still runs.
  std::uint64_t writes = 0;
  for (int pass = 0; pass < mostPasses; ++pass) {
    const auto result = controller::runOnce(client, settings.kinds, settings.planner, settings.options, tries);
    writes += result.writes;
    if (result.failed || result.interrupted) return {NotEverything, writes};
    if (result.writes == 0) return {Everything, writes};
    bool interrupted = false;
    const auto signal = client.loop().onTerminate([&] { interrupted = true; });
    client.loop().runFor(Seconds(1), [&] { return interrupted; });
    if (interrupted) return {NotEverything, writes};
  }
  return {KeepsGoingBackToSleep, writes};
}

}  // namespace downscaler::operations
