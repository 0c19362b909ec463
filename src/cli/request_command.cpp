// `wake` and `sleep`.
#include <fmt/core.h>

#include <algorithm>

#include "commands.hpp"
#include "downscaler/plan/savings.hpp"
#include "downscaler/support/log.hpp"
#include "local_time.hpp"
#include "lookup.hpp"
#include "plan_item.hpp"
#include "terminal.hpp"

namespace downscaler::cli {
namespace {

using json::Node;
using policy::Key;

/// Unset for `--cancel`.
std::optional<Instant> endOf(const Arguments& arguments) {
  const auto now = kube::wallNow();
  const auto length = arguments.read("for", parseDuration);
  const auto until = arguments.read("until", [&](std::string_view value) { return parseLocalTime(value, now); });
  if (std::ranges::count(std::array{length.has_value(), until.has_value(), arguments.isOn("cancel")}, true) != 1) {
    throw UsageError("give one of --for 2h, --until 18:00 and --cancel");
  }
  const auto end = length ? now + *length : until;
  if (end && *end <= now) throw UsageError(fmt::format("{} is not in the future", formatLocal(*end, "%F %R %Z")));
  if (!end && arguments.isOn("wait")) throw UsageError("--wait does not go with --cancel");
  return end;
}

kube::Resource resourceOf(kube::Client& client, const workload::Kind& kind) {
  std::optional<kube::Discovered> found;
  kube::discover(client, {.group = kind.group, .plural = kind.plural},
                 [&](const kube::Discovered& result) { found = result; });
  client.loop().runUntil([&] { return found.has_value(); });
  if (found->failure) throw controller::unreachable(client, *found->failure);
  if (!found->resource) throw std::runtime_error("the cluster has no " + kind.resource());
  return *found->resource;
}

struct Object {
  const workload::Kind* kind = nullptr;
  std::string ns;
  std::string name;
};

/// Objects that are named need no right to read anything.
std::vector<Object> objectsOf(Lookup& lookup, const Arguments& arguments) {
  std::vector<Object> objects;
  if (arguments.find("selector") != nullptr) {
    for (const auto& choice : lookup.read()) {
      const auto& record = choice.unit.subject();
      objects.push_back({.kind = record.kind, .ns = record.key.ns.str(), .name = record.key.name});
    }
    if (objects.empty()) throw std::runtime_error("no workload matches the selector");
    return objects;
  }
  for (const auto& target : lookup.targets()) {
    if (target.name.empty())
      throw UsageError(fmt::format("{}: write KIND/NAME, like namespace/shop or deploy/web", text::quote(target.kind)));
    if (!target.isNamespace() && lookup.namespaces().size() != 1)
      throw UsageError("a workload's name needs one namespace; give it with -n");
    objects.push_back({.kind = &lookup.kindOf(target),
                       .ns = target.isNamespace() ? target.name : *lookup.namespaces().begin(),
                       .name = target.name});
  }
  return objects;
}

std::string patchFor(Key key, std::optional<Instant> end) {
  auto annotations = Node::object({{policy::annotationOf(key), toJson(end)}});
  if (end) annotations.set(policy::annotationOf(key == Key::WakeUntil ? Key::SleepUntil : Key::WakeUntil), {});
  return Node::object().setAt({"metadata", "annotations"}, annotations).dump();
}

void readQuietly(Settings& settings) { settings.options.mirror.quiet = true; }

/// The annotation is written either way, but it may not be what decides.
void warnIfOverruled(Lookup& lookup, Key key) {
  const auto now = kube::wallNow();
  for (const auto& [unit, settings] : lookup.read(readQuietly)) {
    const auto decision = settings->planner.decide(unit, now);
    const bool named = lookup.targets().empty() || !lookup.targets().front().isNamespace();
    const bool obeys = decision.state == (key == Key::WakeUntil ? plan::State::Up : plan::State::Down) ||
                       decision.state == plan::State::Hold;
    const bool upAnyway = key == Key::WakeUntil && !plan::isAsleep(unit);
    if (obeys || upAnyway || (!named && decision.state == plan::State::Excluded)) continue;
    log::warning(fmt::format("{} will not follow: {} (settings: {})", unit.subject().key.describe(), decision.reason,
                             lookup.origin()));
  }
}

int awaitReady(Lookup& lookup, Seconds timeout) {
  const auto deadline = kube::Steady::now() + timeout;
  const auto adjust = [&](Settings& settings) {
    readQuietly(settings);
    settings.options.mirror.podForceUptime = false;
    settings.options.mirror.alsoRead.insert("statefulsets");
  };
  Progress progress;
  for (unsigned round = 1;; ++round) {
    const auto choices = lookup.read(adjust);
    if (choices.empty() && lookup.incomplete())
      throw std::runtime_error("--wait needs the right to list the workloads");
    std::vector<std::string> pending;
    for (const auto& [unit, settings] : choices) {
      const auto decision = settings->planner.decide(unit, kube::wallNow());
      const bool left = decision.relevant && decision.state != plan::State::Up && decision.state != plan::State::Hold;
      const bool starting = plan::boundedCount(unit) > 0 && !plan::isReady(unit);
      if (!left && (plan::isAsleep(unit) || starting)) pending.push_back(unit.subject().key.describe());
    }
    if (pending.empty()) return exit_code::done;
    if (kube::Steady::now() >= deadline) {
      throw std::runtime_error(
          fmt::format("not ready after {}: {}", formatDuration(timeout), text::join(pending, ", ")));
    }
    progress.show(fmt::format("{} of {} ready; waiting for {}", choices.size() - pending.size(), choices.size(),
                              pending.front()));
    lookup.client()->loop().pause(kube::backoff(round, kube::Millis(400), Seconds(3)));
  }
}

int request(const Arguments& arguments, Key key) {
  const auto end = endOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  const auto timeout = arguments.read("timeout", parseDuration).value_or(std::chrono::minutes(10));
  if (arguments.operands.empty() && arguments.find("selector") == nullptr)
    throw UsageError("name namespace/NAME or a workload, like deploy/web");
  Lookup lookup(arguments, Lookup::Breadth::OwnNamespace);
  auto& client = *lookup.client();
  const auto outcome = end ? fmt::format("{} until {}", key == Key::WakeUntil ? "awake" : "asleep", formatLocal(*end))
                           : "back on its schedule";
  auto written = Node::array();
  bool failed = false;
  for (const auto& [kind, ns, name] : objectsOf(lookup, arguments)) {
    const auto resource = resourceOf(client, *kind);
    const auto response = client.fetch({.method = "PATCH",
                                        .path = resource.path(ns, name) + "?fieldManager=downscaler-cli",
                                        .contentType = "application/merge-patch+json",
                                        .body = patchFor(key, end)});
    const auto label = text::printable(fmt::format("{}/{}", text::lower(resource.kind), name));
    if (response.ok()) {
      written.push(Node::object({{"kind", resource.kind}, {"namespace", ns}, {"name", name}, {"until", toJson(end)}}));
      if (output != "json") print(fmt::format("{} is {}\n", label, outcome));
    } else {
      log::error(fmt::format("cannot annotate {}: {}", label, response.describe()));
      failed = true;
    }
  }
  if (output == "json") printJson(Node::object({{"items", written}}));
  if (failed) return exit_code::failed;
  if (end) warnIfOverruled(lookup, key);
  return arguments.isOn("wait") ? awaitReady(lookup, timeout) : exit_code::done;
}

}  // namespace

int runWake(const Arguments& arguments) { return request(arguments, Key::WakeUntil); }

int runSleep(const Arguments& arguments) { return request(arguments, Key::SleepUntil); }

}  // namespace downscaler::cli
