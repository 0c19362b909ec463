#include "downscaler/operations/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/plan/savings.hpp"
#include "downscaler/survey/census.hpp"

namespace downscaler::operations {
namespace {

using plan::State;
using policy::Direction;
using policy::Key;
using workload::ObjectKey;

/// The objects whose requests reach the unit, but for the control ConfigMap.
std::vector<ObjectKey> reachedThrough(const workload::Unit& unit) {
  std::vector<ObjectKey> keys{unit.key, {unit.key.ns, Symbol("Namespace"), unit.key.ns.str()}};
  for (const auto* autoscaler : unit.autoscalers) keys.push_back(autoscaler->key);
  return keys;
}

Readiness readinessOf(const Lookup& lookup, Instant now) {
  Readiness readiness;
  for (const auto& [unit, settings] : lookup.choices()) {
    const auto decision = settings->planner.decide(unit, now);
    const bool left =
        decision.relevant && (decision.state == State::Excluded || !follows(Key::WakeUntil, unit, decision));
    if (left || (unit.subject().kind->optional && !unit.subject().kind->reportsReady && !plan::isAsleep(unit)))
      continue;
    ++readiness.units;
    if (auto why = whyNotReady(unit, decision)) readiness.notReady.push_back(std::move(*why));
  }
  return readiness;
}

std::string inWords(json::View state) {
  const auto message = text::prefix(state["message"].text(), 300);
  return message.empty() ? state["reason"].str() : fmt::format("{}: {}", state["reason"].text(), message);
}

/// With no words for a pod that is ready.
PodTrouble troubleIn(json::View pod) {
  const auto status = pod["status"];
  for (const auto condition : status["conditions"].items()) {
    if (condition["type"].text() == "Ready" && condition["status"].text() == "True") return {};
    if (condition["type"].text() == "PodScheduled" && condition["status"].text() == "False")
      return {.words = inWords(condition)};
  }
  for (const auto* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const auto container : status[list].items()) {
      if (container["ready"].boolean() == true) continue;
      const auto state = container["state"];
      const auto stopped = state[state["waiting"].exists() ? "waiting" : "terminated"];
      const auto reason = stopped["reason"].text();
      return {.words = fmt::format("container {}: {}", container["name"].text(),
                                   stopped.exists() ? inWords(stopped) : "running, but not ready"),
              .isFailure = stopped.exists() && reason != "ContainerCreating" && reason != "PodInitializing"};
    }
  }
  return {.words = pod["spec"]["nodeName"].exists() ? status["phase"].str() : "Pending, on no node"};
}

void explainByPods(kube::Client& client, std::vector<UnitReason>& units) {
  std::map<ObjectKey, std::string> troubles;
  std::map<Symbol, std::string> unreadable;
  std::set<Symbol> namespaces;
  for (const auto& unit : units) {
    if (unit.reason.empty()) namespaces.insert(unit.key.ns);
  }
  const auto notePod = [&](json::View pod) {
    if (const auto trouble = troubleOf(pod)) troubles.try_emplace(trouble->workload, trouble->words);
  };
  std::vector<kube::Listing> listings;
  listings.reserve(namespaces.size());
  for (const auto& ns : namespaces) {
    listings.push_back(
        {{.resource = {.plural = "pods"}, .ns = ns.str()}, notePod, [&, ns](const kube::Response& failure) {
           unreadable[ns] = "its pods cannot be read: " + failure.describe();
         }});
  }
  kube::listAll(client, listings);
  for (auto& [key, reason] : units) {
    if (reason.empty()) reason = unreadable.contains(key.ns) ? unreadable[key.ns] : troubles[key];
    if (reason.empty()) reason = "not all of its pods have been created; look at its Events and the namespace's quota";
  }
}

}  // namespace

bool follows(Key request, const workload::Unit& unit, const plan::Decision& decision) {
  if (request == Key::PausedUntil) return decision.paused;
  if (request == Key::SleepUntil)
    return decision.state == State::Down || (decision.requested == Direction::Down && !decision.refused);
  if (decision.requested == Direction::Down || decision.state == State::Down) return false;
  return !plan::isAsleep(unit) || (!decision.paused && decision.state != State::Excluded);
}

std::optional<UnitReason> whyNotReady(const workload::Unit& unit, const plan::Decision& decision) {
  const auto& key = unit.subject().key;
  if (plan::isAsleep(unit))
    return UnitReason{key, decision.waitsUntil ? decision.reason : "the daemon has not woken it yet"};
  if (plan::boundedCount(unit) > 0 && !plan::isReady(unit)) return UnitReason{key, ""};
  return std::nullopt;
}

std::optional<PodTrouble> troubleOf(json::View pod) {
  auto trouble = troubleIn(pod);
  survey::Census census;
  if (!trouble.words.empty()) census.add("", "Pod", pod);
  if (census.pods.empty()) return std::nullopt;
  const auto& [key, known] = *census.pods.begin();
  return PodTrouble{census.workloadOf(known), fmt::format("pod {}: {}", key.name, trouble.words), trouble.isFailure};
}

std::vector<UnitReason> findHoldouts(Lookup& lookup, const Override& request, std::vector<Annotated>& objects) {
  readForOverride(lookup, request);
  const auto now = lookup.source().client->loop().instant();
  const bool named = lookup.selection().selector || lookup.selection().namesWorkloads();
  std::vector<UnitReason> holdouts;
  std::vector<UnitReason> excluded;
  std::map<ObjectKey, bool> isFollowed;
  for (const auto& [unit, settings] : lookup.choices()) {
    const auto decision = settings->planner.decide(unit, now);
    if (!decision.relevant && !lookup.selection().namesWorkloads() && !plan::isAsleep(unit)) continue;
    const bool obeys = request.until ? follows(request.key, unit, decision) : !decision.paused;
    // What may not even be included says nothing about whether anything will happen.
    if (obeys && unit.subject().kind->optional && unit.subject().kind->strategy != workload::Strategy::Count &&
        !plan::isAsleep(unit))
      continue;
    for (const auto& key : request.wholeCluster ? std::vector{objects.front().key} : reachedThrough(unit))
      isFollowed[key] |= obeys;
    if (!obeys)
      (decision.state == State::Excluded && !named && !plan::isAsleep(unit) ? excluded : holdouts)
          .push_back({unit.subject().key, decision.reason});
  }
  const bool unattended = lookup.settings().state == survey::DaemonState::Stopped && request.key != Key::PausedUntil;
  for (auto& object : objects) {
    const auto found = isFollowed.find(object.key);
    object.inVain = unattended || (found != isFollowed.end() && !found->second);
  }
  // An exclusion is worth a word only where it is why nothing happens.
  for (auto& one : excluded) {
    const auto found = isFollowed.find(
        request.wholeCluster ? objects.front().key : ObjectKey{one.key.ns, Symbol("Namespace"), one.key.ns.str()});
    if (!found->second) holdouts.push_back(std::move(one));
  }
  return holdouts;
}

Readiness awaitReady(Lookup& lookup, Seconds timeout, const std::function<void(const Readiness&)>& onProgress) {
  auto& client = *lookup.source().client;
  auto& loop = client.loop();
  const auto deadline = loop.now() + timeout;
  auto readiness = readinessOf(lookup, loop.instant());
  if (readiness.units == 0 && lookup.incomplete())
    throw std::runtime_error("--wait needs the right to list the workloads");
  while (!readiness.notReady.empty() && loop.now() < deadline) {
    lookup.follow();
    onProgress(readiness);
    loop.runFor(net::Millis(200));  // A look at the cache costs no request.
    readiness = readinessOf(lookup, loop.instant());
  }
  explainByPods(client, readiness.notReady);
  return readiness;
}

}  // namespace downscaler::operations
