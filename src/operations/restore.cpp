#include "downscaler/operations/restore.hpp"

#include <algorithm>

namespace downscaler::operations {
namespace {

bool looksAfter(const Settings& daemon, const workload::Unit& unit) {
  const auto includes = [&](const workload::Record* record) {
    const auto* kind = record != nullptr ? daemon.kinds.named(record->kind->resource()) : nullptr;
    return kind != nullptr && kind->included;
  };
  if (daemon.config().filters.scopeOf(unit.key.ns.view()) == policy::Scope::Outside) return false;
  if (includes(unit.workload) || includes(unit.parent)) return true;
  return (unit.workload == nullptr || unit.workload->saved.empty()) && std::ranges::any_of(unit.autoscalers, includes);
}

}  // namespace

void leaveTo(const std::list<Settings>& daemons, Settings& settings) {
  settings.planner.leaveOut([&daemons](const workload::Unit& unit) {
    return std::ranges::any_of(daemons, [&](const Settings& daemon) { return looksAfter(daemon, unit); });
  });
}

Restored restore(kube::Client& client, Settings& settings, controller::Tries tries) {
  using enum Restored::Outcome;
  constexpr int mostPasses = 3;
  settings.options.wakeRate = 0;
  settings.options.mirror.podForceUptime = false;
  settings.options.mirror.backends = false;

  // A further pass catches the last write of a daemon that was just stopping, and shows up one that still runs.
  std::uint64_t writes = 0;
  for (int pass = 0; pass < mostPasses; ++pass) {
    const auto result = controller::runOnce(client, settings.kinds, settings.planner, settings.options, tries);
    writes += result.writes;
    const bool failed = result.failed || result.interrupted;
    if (failed || result.writes == 0) return {failed ? Failed : Done, writes, result.stranded, result.unread};
    bool interrupted = false;
    const auto signal = client.loop().onTerminate([&] { interrupted = true; });
    client.loop().runFor(Seconds(1), [&] { return interrupted; });
    if (interrupted) return {Failed, writes};
  }
  return {KeepsGoingBackToSleep, writes};
}

}  // namespace downscaler::operations
