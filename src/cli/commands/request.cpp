// `wake` and `sleep`.
#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/units.hpp"

namespace downscaler::cli {
namespace {

using operations::Request;

Request requestOf(const Arguments& arguments, bool wake) {
  const auto now = wallClock();
  const auto length = arguments.read("for", parseDuration);
  const auto until = arguments.read("until", [&](std::string_view value) { return parseLocalTime(value, now); });
  if (std::ranges::count(std::array{length.has_value(), until.has_value(), arguments.isOn("cancel")}, true) != 1) {
    throw UsageError("give one of --for 2h, --until 18:00 and --cancel");
  }
  const auto end = length ? now + *length : until;
  if (end && *end <= now) throw UsageError(fmt::format("{} is not in the future", formatLocal(*end, "%F %R %Z")));
  if (!end && arguments.isOn("wait")) throw UsageError("--wait does not go with --cancel");
  const bool dryRun = arguments.isOn("dry-run");
  if (dryRun || !arguments.isOn("wait"))
    arguments.warnOfIgnored(group::wait, dryRun ? "with --dry-run" : "without --wait");
  return {.wake = wake, .until = end, .dryRun = dryRun, .awaited = arguments.isOn("wait")};
}

void requireNames(const operations::Selection& selection) {
  if (selection.selector) return;
  for (const auto& target : selection.targets) {
    if (target.name.empty())
      throw UsageError(fmt::format("{}: write KIND/NAME, like namespace/shop or deploy/web", text::quote(target.kind)));
  }
  if (selection.namesWorkloads() && selection.namespaces.size() != 1)
    throw UsageError("a workload's name needs one namespace; give it with -n");
}

std::string outcomeOf(const Request& request) {
  const auto outcome = request.until
                           ? fmt::format("{} until {}", request.wake ? "awake" : "asleep", formatLocal(*request.until))
                           : "back on its schedule";
  return request.dryRun ? fmt::format("would be {} (dry run)", outcome) : "is " + outcome;
}

void awaitReady(operations::Lookup& lookup, Seconds timeout) {
  Progress progress;
  const auto result = operations::awaitReady(lookup, timeout, [&](const operations::Readiness& readiness) {
    progress.show(fmt::format("{} of {} ready; waiting for {}", readiness.units - readiness.notReady.size(),
                              readiness.units, readiness.notReady.front().describe()));
  });
  std::vector<std::string> names;
  std::ranges::transform(result.notReady, std::back_inserter(names), &workload::ObjectKey::describe);
  if (!names.empty())
    throw std::runtime_error(fmt::format("not ready after {}: {}", formatDuration(timeout), text::join(names, ", ")));
}

int runRequest(const Arguments& arguments, bool wake) {
  const auto request = requestOf(arguments, wake);
  const auto output = outputOf(arguments, {"text", "json"});
  const auto timeout = arguments.read("timeout", parseDuration).value_or(std::chrono::minutes(10));
  if (arguments.operands.empty() && arguments.text("selector").empty())
    throw UsageError("name namespace/NAME or a workload, like deploy/web");
  Inquiry inquiry(arguments, Inquiry::Breadth::OwnNamespace);
  auto& lookup = inquiry.lookup();
  requireNames(lookup.selection());

  const auto objects = operations::submit(lookup, request);
  inquiry.wipeProgress();
  bool failed = false;
  for (const auto& [key, error] : objects) {
    const auto label = text::printable(shortNameOf(key));
    failed = failed || !error.empty();
    if (!error.empty()) log::error(fmt::format("cannot annotate {}: {}", label, error));
    if (error.empty() && output != "json") print(fmt::format("{} {}\n", label, outcomeOf(request)));
  }
  if (output == "json") printJson(operations::toJson(request, objects));
  if (failed || request.dryRun || !request.until) return exitCodeOf(failed);

  for (const auto& [key, reason] : operations::findOverruled(lookup, request))
    log::warning(
        fmt::format("{} will not follow: {} (settings: {})", key.describe(), reason, lookup.settings().origin));
  if (request.awaited) awaitReady(lookup, timeout);
  return exit_code::done;
}

}  // namespace

int runWake(const Arguments& arguments) { return runRequest(arguments, true); }

int runSleep(const Arguments& arguments) { return runRequest(arguments, false); }

}  // namespace downscaler::cli
