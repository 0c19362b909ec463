#include "downscaler/controller/single_pass.hpp"

#include <utility>

namespace downscaler::controller {
namespace {

using Cause = WriteFailure::Cause;

constexpr unsigned mostUnansweredInARow = 16;

unsigned triesFor(Cause cause, Tries tries) {
  if (cause == Cause::Conflict) return tries.onConflict;
  if (cause == Cause::Throttled) return tries.onThrottling;
  return cause == Cause::Refused ? 1 : 3;
}

}  // namespace

PassResult runOnce(kube::Client& client, workload::Kinds& kinds, const plan::Planner& planner, Options options,
                   Tries tries) {
  std::optional<Controller> controller;
  std::uint64_t writesAtLastFailure = 0;
  unsigned unanswered = 0;
  std::string lastFailure;
  options.mirror.watch = false;
  options.lease.reset();
  options.triesAgain = [&](const WriteFailure& failure, unsigned failures) {
    if (writesAtLastFailure != controller->writes()) unanswered = 0;
    writesAtLastFailure = controller->writes();
    unanswered = failure.cause == Cause::Unanswered ? unanswered + 1 : 0;
    lastFailure = failure.detail;
    return failures < triesFor(failure.cause, tries);
  };
  const bool waits = !options.dryRun;
  controller.emplace(client, kinds, planner, std::move(options));

  bool interrupted = false;
  const auto signal = client.loop().onTerminate([&] { interrupted = true; });
  client.loop().runUntil([&] {
    if (unanswered > mostUnansweredInARow) throw ClusterError("the API server has stopped answering: " + lastFailure);
    if (interrupted) return true;
    if (!controller->idle() || !controller->mirror().finished()) return false;
    if (!waits || !controller->anyWaiting()) return true;
    controller->mirror().follow();
    return false;
  });
  std::vector<std::string> unread;
  for (const auto* kind : controller->mirror().unread()) unread.push_back(kind->resource());
  return {.failed = controller->anyFailure(),
          .interrupted = interrupted,
          .writes = controller->writes(),
          .stranded = controller->stranded(),
          .unread = std::move(unread),
          .listedTypes = controller->mirror().listedTypes()};
}

}  // namespace downscaler::controller
