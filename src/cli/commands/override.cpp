// `wake`, `sleep`, `pause` and `resume`.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <random>
#include <ranges>

#include "commands/commands.hpp"
#include "downscaler/operations/answer.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/overrides.hpp"

namespace downscaler::cli {
namespace {

using operations::Annotated;
using operations::OverrideRequest;
using policy::Action;

/// Unset unless it is in the future.
std::optional<Instant> startOf(const Arguments& arguments, Instant now) {
  const auto from = arguments.read("from", [&](std::string_view value) { return parseLocalTime(value, now); });
  if (from && arguments.isOn("cancel"))
    throw UsageError("--from does not go with --cancel; name the booking with --id");
  if (from && *from < now - std::chrono::minutes(1))
    throw UsageError(fmt::format("--from: {} is in the past", formatLocal(*from, "%F %R %Z")));
  return from > now ? from : std::nullopt;
}

/// `now` is the start of the request.
std::optional<Instant> endOf(const Arguments& arguments, Action action, Instant now) {
  const auto length = arguments.read("for", parseDuration);
  const auto until = arguments.read("until", [&](std::string_view value) { return parseLocalTime(value, now); });
  const auto given =
      std::ranges::count(std::array{length.has_value(), until.has_value(), arguments.isOn("cancel")}, true);
  if (action == Action::Pause && given != 1) {
    if (given == 0) return endOfTime;
    throw UsageError("give only one of --for 2h and --until 18:00");
  }
  if (given != 1) throw UsageError("give one of --for 2h, --until 18:00 and --cancel");
  if (const auto bare = text::parseInteger(arguments.text("for")))
    log::warning(fmt::format("--for {0} counts in seconds; for hours, write {0}h", *bare));
  const auto end = length ? now + *length : until;
  if (end && *end <= now)
    throw UsageError(fmt::format("{} is not {}", formatLocal(*end, "%F %R %Z"),
                                 arguments.text("from").empty() ? "in the future" : "after --from"));
  return end;
}

OverrideRequest overrideOf(const Arguments& arguments, Action action, std::optional<Instant> end,
                           std::optional<Instant> from = {}) {
  // An unset variable in a CI job must not end the wake of another job with the same account.
  if (arguments.find("id") != nullptr && arguments.text("id").empty())
    throw UsageError("--id is empty; name the wake, or leave the flag out");
  const auto madeUp = arguments.text("from").empty() ? "" : operations::madeUpId(std::random_device()());
  OverrideRequest request{.action = action,
                          .until = end,
                          .id = arguments.read("id", policy::parseWakeId).value_or(madeUp),
                          .from = from,
                          .reason = arguments.text("reason"),
                          .wholeCluster = arguments.isOn("all-namespaces") && arguments.operands.empty() &&
                                          arguments.text("selector").empty(),
                          .replaces = arguments.isOn("replace"),
                          .keepsLonger = true,
                          .dryRun = arguments.isOn("dry-run")};
  if (request.reason.size() > operations::longestReason)
    throw UsageError(fmt::format("--reason is longer than the limit of {} bytes", operations::longestReason));
  if (!end && (arguments.isOn("wait") || !request.reason.empty()))
    throw UsageError("--wait and --reason do not go with --cancel");
  if (from && arguments.isOn("wait")) throw UsageError("--wait does not go with --from");
  if (request.dryRun) arguments.warnOfIgnored(group::wait | group::answer, "with --dry-run");
  return request;
}

void checkSelection(const operations::Selection& selection, const OverrideRequest& request) {
  if (request.until == endOfTime && (selection.selector || selection.namesWorkloads()))
    throw UsageError("a workload cannot be paused for ever; give --for or --until, or pause its namespace");
  if (selection.selector || selection.namespaceSelector) return;
  for (const auto& target : selection.targets) {
    if (target.name.empty())
      throw UsageError(
          fmt::format("{}: write KIND/NAME, like namespace/shop or deploy/web, or give -l", text::quote(target.kind)));
  }
  if (selection.namesWorkloads() && selection.namespaces.size() != 1)
    throw UsageError("a workload's name needs one namespace; give it with -n");
}

bool needsConfirmation(const Arguments& arguments, const OverrideRequest& request) {
  const bool namesNothing = arguments.operands.empty() && arguments.text("selector").empty();
  if (!request.isSleep() || request.dryRun || !namesNothing || arguments.isOn("yes")) return false;
  if (::isatty(STDIN_FILENO) != 1)
    throw UsageError("this puts a whole namespace or cluster down; give --yes, or name what is to sleep");
  return true;
}

void confirm(const operations::Selection& selection, const OverrideRequest& request, Instant now) {
  const auto& names = selection.namespaces;
  fmt::print(stderr, "Put {} down until {}? [y/N] ",
             request.wholeCluster ? "every namespace" : "namespace " + text::join(names, ", "),
             formatMoment(*request.until, now));
  std::string answer;
  std::getline(std::cin, answer);
  if (const auto word = text::lower(text::trim(answer)); word != "y" && word != "yes")
    throw std::runtime_error("nothing was written");
}

void warnOfAbsentDaemon(const operations::SettingsInForce& settings, const OverrideRequest& request,
                        const std::vector<Annotated>& objects) {
  if (!request.until || std::ranges::count(objects, Annotated::Confirmation::Given, &Annotated::confirmation) > 0)
    return;
  if (settings.dryRun) log::warning("the daemon runs with --dry-run, so it scales nothing");
  if (settings.state == survey::DaemonState::Stopped)
    log::warning("the daemon is scaled to zero, so nothing is scaled until it runs again");
  if (settings.state == survey::DaemonState::Absent || (request.wholeCluster && !settings.found()))
    log::warning("no daemon was found, so this has an effect only if one runs elsewhere");
}

/// Returns whether the daemon has answered, or need not.
bool tellOfSilence(const operations::Statuses& statuses, const std::vector<Annotated>& objects, Seconds timeout) {
  const auto anyIs = [&](Annotated::Confirmation confirmation) {
    return std::ranges::count(objects, confirmation, &Annotated::confirmation) > 0;
  };
  const bool isMissing = anyIs(Annotated::Confirmation::Missing);
  const bool isUnchanged = anyIs(Annotated::Confirmation::Unchanged);
  if (isMissing || isUnchanged) {
    log::error(
        fmt::format("No daemon has answered within {}, so none may be running{}. The request stays in force, and "
                    "`downscaler doctor` may tell more",
                    formatDuration(timeout),
                    isMissing ? ", or it cannot write its status" : ", or something overrules the request"));
  }
  const auto isHidden = [&](const Annotated& object) {
    return object.error.empty() && object.key.type != "ConfigMap" && !object.key.ns.empty() &&
           !statuses.mayRead(object.key.ns);
  };
  if (const auto hidden = std::ranges::find_if(objects, isHidden); hidden != objects.end())
    tell(fmt::format("The daemon's answer cannot be shown: {}.", statuses.whyNoneIn(hidden->key.ns)));
  return !isMissing && !isUnchanged;
}

void awaitReady(Inquiry& inquiry, const std::vector<Annotated>& woken, net::TimePoint deadline, Seconds timeout) {
  auto& lookup = inquiry.lookup();
  auto& loop = lookup.source().client->loop();
  auto readiness = operations::readinessOf(lookup, woken, {}, loop.instant());
  if (readiness.units == 0 && lookup.incomplete())
    throw std::runtime_error("--wait needs the right to list the workloads");
  Progress progress;
  while (!readiness.notReady.empty() && loop.now() < deadline) {
    lookup.follow();
    progress.show(fmt::format("{} of {} ready; waiting for {}", readiness.units - readiness.notReady.size(),
                              readiness.units, readiness.notReady.front().key.describe()));
    loop.runFor(net::Millis(200));  // A look at the cache costs no request.
    readiness = operations::readinessOf(lookup, woken, {}, loop.instant());
  }

  std::vector<std::string> parts;
  for (const auto& unit :
       operations::readinessOf(lookup, woken, inquiry.evidenceFor(readiness.notReady), loop.instant()).notReady) {
    parts.push_back(
        fmt::format("{} ({})", unit.key.describe(), withLocalTimes(operations::whyNot(unit).text(), loop.instant())));
  }
  if (!parts.empty())
    throw std::runtime_error(fmt::format("not ready after {}: {}", formatDuration(timeout), text::join(parts, "; ")));
}

/// Returns whether there are any.
bool tellOfUnreadKinds(const operations::Lookup& lookup, bool wentToWorkloads) {
  const auto unread = lookup.unreadResources();
  if (unread.empty()) return false;
  const auto kinds = text::join(unread, ", ");
  if (!wentToWorkloads) {
    log::error(fmt::format("cannot list {}, so it is not known whether those are ready", kinds));
  } else {
    log::error(fmt::format(
        "cannot list {}, so none of those was reached; ask someone who may patch them, or the Namespace", kinds));
  }
  return true;
}

bool hasFailed(const std::vector<Annotated>& objects, const operations::DaemonAnswer& answer,
               const OverrideRequest& request, Instant now) {
  const auto fails = [&](const Annotated& object) {
    return !object.error.empty() || object.limitedTo || (request.isSleep() && isKeptUp(object, now));
  };
  return std::ranges::any_of(objects, fails) || std::ranges::all_of(objects, &Annotated::inVain) ||
         std::ranges::any_of(answer.holdouts, &Notice::isError);
}

void printResults(const std::vector<Annotated>& objects, const operations::DaemonAnswer& answer,
                  const OverrideRequest& request, bool asJson, Instant now) {
  if (std::ranges::any_of(objects, &Annotated::forItsNamespace))
    tell("You may not patch the Namespace, so this goes to each of its workloads.");
  for (const auto& object : objects) {
    if (!object.error.empty()) log::error(fmt::format("cannot annotate {}: {}", shortNameOf(object.key), object.error));
    if (object.error.empty() && !asJson) printOutcome(object, request, now);
  }
  if (asJson) printJson(operations::toJson(request, objects, answer));
  warnOfHoldouts(answer, now);
}

int runOverride(const Arguments& arguments, const OverrideRequest& request, Instant now) {
  const auto output = outputOf(arguments, {"text", "json"});
  const auto timeout = arguments.read("timeout", parseDuration).value_or(Seconds(arguments.isOn("wait") ? 600 : 10));
  const bool asks = needsConfirmation(arguments, request);
  Inquiry inquiry(arguments, Inquiry::Breadth::OwnNamespace, Inquiry::StatusUse::Decisions, Inquiry::Bare::Namespace);
  auto& lookup = inquiry.lookup();
  checkSelection(lookup.selection(), request);
  if (asks) confirm(lookup.selection(), request, now);

  std::vector<Annotated> objects;
  inquiry.run([&](kube::Pipeline& steps) { operations::submit(steps, lookup, request, objects); });
  const auto deadline = lookup.source().client->loop().now() + timeout;
  const bool listens =
      std::ranges::count(objects, "", &Annotated::error) > 0 && !request.dryRun && timeout > Seconds(0);
  operations::DaemonAnswer answer;
  if (listens)
    inquiry.run(
        [&](kube::Pipeline& steps) { operations::awaitAnswer(steps, lookup, request, timeout, objects, answer); });
  inquiry.wipeProgress();
  printResults(objects, answer, request, output == "json", now);
  if (listens) warnOfAbsentDaemon(lookup.settings(), request, objects);
  if ((listens && !tellOfSilence(*lookup.source().statuses, objects, timeout)) ||
      hasFailed(objects, answer, request, now))
    return exit_code::failed;

  const bool waits = listens && arguments.isOn("wait");
  if (waits && !answer.holdouts.empty())
    throw std::runtime_error(fmt::format("{} will not be ready", answer.holdouts.front().object.describe()));
  if (waits && !lookup.isLoaded())
    inquiry.run([&](kube::Pipeline& steps) { operations::loadForOverride(steps, lookup, request); });
  // A wake on one workload reaches all of its namespace, but a sleep or a pause does not.
  const bool reachesOnlyThose =
      std::ranges::any_of(objects, &Annotated::forItsNamespace) && request.until && !request.isWake();
  const bool missesKinds = !request.dryRun && !lookup.selection().namesWorkloads() && (waits || reachesOnlyThose) &&
                           tellOfUnreadKinds(lookup, reachesOnlyThose);
  if (waits) awaitReady(inquiry, objects, deadline, timeout);
  return exitCodeOf(missesKinds);
}

int runTimed(const Arguments& arguments, Action action) {
  const auto now = wallClock();
  const auto from = startOf(arguments, now);
  return runOverride(arguments, overrideOf(arguments, action, endOf(arguments, action, from.value_or(now)), from), now);
}

}  // namespace

int runWake(const Arguments& arguments) { return runTimed(arguments, Action::Wake); }

int runSleep(const Arguments& arguments) { return runTimed(arguments, Action::Sleep); }

int runPause(const Arguments& arguments) { return runTimed(arguments, Action::Pause); }

int runResume(const Arguments& arguments) {
  return runOverride(arguments, overrideOf(arguments, Action::Pause, std::nullopt), wallClock());
}

}  // namespace downscaler::cli
