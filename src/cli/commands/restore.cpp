#include "downscaler/operations/restore.hpp"

#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/controller/single_pass.hpp"
#include "downscaler/operations/installed.hpp"
#include "downscaler/operations/slices.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "input/settings.hpp"

namespace downscaler::cli {
namespace {

struct Restored {
  enum class Outcome : std::uint8_t { Done, Failed, KeepsGoingBackToSleep };

  Outcome outcome = Outcome::Done;
  std::uint64_t writes = 0;
  controller::PassResult last;
  std::set<std::string> unknownTypes;  ///< It was to look at every kind, and a status has sizes of these.
};

Restored restore(kube::Client& client, operations::Settings& settings, controller::Tries tries) {
  using enum Restored::Outcome;
  constexpr int mostPasses = 3;
  settings.options.wakeRate = 0;
  settings.options.mirror.podForceUptime = false;
  settings.options.mirror.backends = false;
  settings.options.mirror.jobs = false;
  settings.options.mirror.needsNamespaces = false;
  settings.options.status = {.onlyReads = true};

  // A further pass catches the last write of a daemon that was just stopping, and shows up one that still runs.
  std::uint64_t writes = 0;
  for (int pass = 0; pass < mostPasses; ++pass) {
    const auto result = controller::runOnce(client, settings.kinds, settings.planner, settings.options, tries);
    writes += result.writes;
    settings.options.status.reset();
    const bool failed = result.failed || result.interrupted;
    if (failed || result.writes == 0) return {failed ? Failed : Done, writes, result};

    bool interrupted = false;
    const auto signal = client.loop().onTerminate([&] { interrupted = true; });
    client.loop().runFor(Seconds(1), [&] { return interrupted; });
    if (interrupted) return {Failed, writes};
  }
  return {KeepsGoingBackToSleep, writes};
}

std::string describeScope(const operations::Settings& settings, bool allKinds) {
  std::vector<std::string> kinds;
  const auto& namespaces = settings.config().filters.namespaces;
  for (const auto& kind : settings.kinds.rows()) {
    if (kind.included && (!allKinds || kind.isUsers) && (namespaces.empty() || !kind.clusterScoped))
      kinds.push_back(kind.resource());
  }
  if (allKinds) kinds.insert(kinds.begin(), "the built-in kinds");
  return fmt::format("{}, in {}", text::join(kinds, ", "),
                     namespaces.empty() ? "all namespaces" : text::join(namespaces, ", "));
}

void tellOfFailure(const Restored& restored, bool dryRun) {
  const auto outcome = dryRun ? "dry run: not everything would be restored"
                              : "not everything was restored, with " + text::counted(restored.writes, "change");
  log::error(outcome + (restored.last.unread.empty()
                            ? ""
                            : "; " + text::join(restored.last.unread, ", ") + " could not be read"));
}

std::string describeUnknown(const Restored& restored) {
  return fmt::format(
      "the daemon also put down {}, which may still be asleep, so run this again with its --kinds-file or "
      "--include-resources",
      text::printable(text::joinSome({restored.unknownTypes.begin(), restored.unknownTypes.end()}, 5)));
}

/// It claims no more than was read.
void tellOfSuccess(const Restored& restored, const std::string& scope, bool whole) {
  const auto changes = text::counted(restored.writes, "change");
  std::vector<std::string> gaps;
  if (!restored.last.unread.empty())
    gaps.push_back(text::join(restored.last.unread, ", ") + " could not be read, and may still be asleep");
  std::uint64_t stranded = 0;
  for (const auto& [ns, count] : restored.last.stranded) stranded += count;
  if (stranded > 0) gaps.push_back(fmt::format("the flags leave {} asleep", text::counted(stranded, "object")));
  if (!restored.unknownTypes.empty()) gaps.push_back(describeUnknown(restored));
  if (!gaps.empty())
    return log::warning(fmt::format("restored only a part, with {}: {}", changes, text::join(gaps, "; ")));
  log::info(fmt::format("{}, with {} ({})", whole ? "everything is restored" : "restored what was asked for", changes,
                        scope));
}

/// The settings of the daemon that `--leave-to` names.
std::list<operations::Settings> daemonsOf(const Arguments& arguments, kube::Client& client) {
  const Arguments asking{.command = arguments.command, .flags = {{"daemon", *arguments.find("leave-to")}}};
  auto found = settingsInForce(asking, {.client = &client}, {});
  // Published settings alone do not show that their daemon is still there to wake anything.
  if (!found.found() || !found.seesDeployments)
    throw std::runtime_error(
        "--leave-to: found no daemon whose settings can be read; leave it out to restore everything");
  log::info("leaving asleep what these look after: " + found.origin);
  return std::move(found.daemons);
}

/// That is where the sizes of cluster-scoped objects are copied to. Empty if no daemon is found.
std::string daemonsNamespace(kube::Client& client) {
  const operations::Source source{.client = &client};
  operations::Installations found;
  kube::runToEnd(&client, [&](kube::Pipeline& steps) { operations::loadDaemons(steps, source, "", {}, found); });
  return found.daemons.empty() ? "" : found.daemons.front().ns;
}

/// Empty without `--written-by`.
std::string writerOf(const Arguments& arguments) {
  if (arguments.find("written-by") == nullptr) return "";
  const auto names = arguments.read("written-by", parseNamespaces).value_or(Namespaces());
  if (names.size() != 1) throw UsageError("--written-by takes the one namespace that the daemon runs in");
  return *names.begin();
}

}  // namespace

int runRestore(const Arguments& arguments) {
  using enum Restored::Outcome;
  // Schedules play no part, so a calendar or policy that is gone or broken must not stand in the way.
  auto settings =
      settingsOf(arguments, plan::Goal::RestoreEverything, [](std::string_view flag, const std::string& path) {
        return flag == "calendar" || flag == "policy" ? std::nullopt : readLocalFile(flag, path);
      });
  const bool allKinds = arguments.isOn("all-kinds", arguments.text("include-resources").empty());
  if (allKinds) operations::includeEverything(settings.kinds);
  const auto writer = writerOf(arguments);
  Cluster cluster(arguments);
  std::list<operations::Settings> daemons;
  if (!arguments.text("leave-to").empty()) daemons = daemonsOf(arguments, cluster.client);
  operations::leaveTo(daemons, writer, settings);
  const bool everywhere = settings.config().filters.namespaces.empty();
  // Only a user's kind can be cluster-scoped, but we must not call everything restored while one of those sleeps.
  const auto isUsers = [](const auto& kind) { return kind.included && kind.isUsers; };
  if ((allKinds && everywhere) || std::ranges::any_of(settings.kinds.rows(), isUsers)) {
    settings.options.mirror.controlNamespace = writer.empty() ? daemonsNamespace(cluster.client) : writer;
    settings.options.mirror.controlQuietly = true;
  }
  auto restored = restore(cluster.client, settings, triesOf(arguments));
  bool anythingIsLeft = false;
  operations::StatusRemoval removal;
  kube::runToEnd(&cluster.client, [&](kube::Pipeline& steps) {
    operations::deleteSlices(steps, settings, daemons, writer, anythingIsLeft);
    // A status may have the only copy of a size.
    if (restored.outcome == Done && restored.last.unread.empty())
      operations::removeStatuses(steps, settings, daemons, writer, restored.last, removal);
  });
  if (anythingIsLeft || removal.failed) restored.outcome = Failed;
  if (allKinds) restored.unknownTypes = removal.unseenTypes;
  auto scope = describeScope(settings, allKinds);
  if (!writer.empty()) scope += ", but only what a daemon in namespace " + writer + " put down";
  if (restored.outcome == KeepsGoingBackToSleep) {
    log::error("workloads keep going back to sleep; stop the daemon, then run this again");
  } else if (restored.outcome == Failed) {
    tellOfFailure(restored, settings.options.dryRun);
  } else if (settings.options.dryRun) {
    if (!restored.unknownTypes.empty()) log::warning(describeUnknown(restored));
    log::info(fmt::format("dry run: nothing was changed ({})", scope));
  } else {
    tellOfSuccess(restored, scope, allKinds && daemons.empty() && writer.empty() && everywhere);
  }
  return exitCodeOf(restored.outcome != Done || !restored.last.unread.empty());
}

}  // namespace downscaler::cli
