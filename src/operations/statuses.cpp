#include "downscaler/operations/statuses.hpp"

#include <fmt/core.h>

#include "downscaler/plan/replicas.hpp"
#include "downscaler/workload/kinds_file.hpp"

namespace downscaler::operations {
namespace {

using controller::PublishedStatus;
using controller::SharedDecision;

/// A wave may take that long to be told of.
constexpr Seconds usualDelayOfAStatus = std::chrono::minutes(1);

bool isOverdue(const plan::Verdict& verdict, Instant now) {
  return verdict.nextChange && *verdict.nextChange + usualDelayOfAStatus < now;
}

bool seemsAsleep(const SharedDecision& decision, const workload::Unit& unit, Instant now) {
  // Its saved state has vanished, and the daemon has yet to put it back.
  const bool isStillLowered = decision.asleep && decision.verdict.state == plan::State::Down &&
                              unit.workload != nullptr && unit.workload->count() == decision.verdict.downtimeReplicas &&
                              decision.verdict.nextChange.value_or(endOfTime) > now;
  return plan::isAsleep(unit) || isStillLowered || (decision.verdict.sleepsByAutoscaler && unit.autoscalers.empty());
}

/// What the daemon itself has said would come.
void moveOn(plan::Verdict& verdict, const plan::Details& details, bool wasAsleep, Instant now) {
  using Due = plan::Intent::Due;
  const auto present = std::ranges::find_if(details.week, [now](const auto& entry) { return now < entry.end; });
  if (present == details.week.end()) return;
  const auto differs = [&](const auto& entry) { return entry.state != present->state || entry.peak != present->peak; };
  const auto next = std::find_if(present, details.week.end(), differs);
  verdict = {{.state = present->state,
              .peak = present->peak,
              .wantsUp = present->state == plan::State::Up,
              .runsAtNight = verdict.runsAtNight,
              .downtimeReplicas = verdict.downtimeReplicas},
             present->reason,
             std::nullopt,
             next != details.week.end() ? std::optional(next->start) : std::nullopt,
             std::nullopt,
             verdict.warnings,
             verdict.limit,
             verdict.sleepsByAutoscaler};
  if (verdict.wantsUp && wasAsleep) verdict.due = Due::Wake;
  if (verdict.state == plan::State::Down && !wasAsleep) verdict.due = Due::Sleep;
}

}  // namespace

Statuses::Statuses(kube::Client& client, Options options) : client_(&client), options_(std::move(options)) {
  auto collection = controller::statusCollection();
  collection.pageSize = 20;
  for (const auto& ns : options_.namespaces.empty() ? Namespaces{""} : options_.namespaces) {
    collection.ns = ns;
    read(stores_, collection, false);
  }
}

Statuses::Statuses(const Manifests& manifests) {
  manifests.forEach([this](const Manifest& manifest) {
    const auto [ns, name] = kube::ObjectName::of(manifest.object);
    if (manifest.kind != "ConfigMap" || (name != controller::statusName && name != controller::settingsName)) return;
    const bool ofCluster = name == controller::settingsName;
    fromFiles_.emplace(ofCluster ? Symbol() : ns, decode(manifest.object, ofCluster));
  });
}

void Statuses::addDaemonIn(const std::string& ns) {
  if (client_ != nullptr && !ns.empty()) read(clusterStores_, controller::clusterStatusCollection(ns), true);
}

void Statuses::read(std::map<Symbol, kube::Store<Content>>& stores, const kube::Collection& collection,
                    bool ofCluster) {
  const kube::Store<Content>::Handlers handlers{
      .decode = [this, ofCluster](json::View configMap) { return decode(configMap, ofCluster); },
      .onChange =
          [this, ofCluster](const kube::ObjectName& name, const Content*, const Content*) {
            ++changes_;
            if (!ofCluster) options_.onChange(name.ns);
          },
      .onFailure =
          [this](const kube::ReadFailure& failure) {
            if (failure.final && !failure.forbidden()) failure_ = failure.response;
          }};
  const Symbol ns(collection.ns);
  stores.try_emplace(ns, *client_, collection, handlers,
                     kube::Reflector::Options{options_.live, Seconds(options_.live ? 60 : 1)});
}

Statuses::Content Statuses::decode(json::View configMap, bool ofCluster) const {
  const auto metadata = configMap["metadata"];
  Content content{metadata["resourceVersion"].str(),
                  PublishedStatus::readAll(configMap, Symbol(ofCluster ? "" : metadata["namespace"].text()))};
  std::erase_if(content.statuses, [this](const PublishedStatus& status) {
    return !options_.daemon.empty() && status.daemonsNamespace() != options_.daemon;
  });
  if (options_.withHistory) content.history = controller::historyIn(configMap);
  return content;
}

bool Statuses::loaded() const {
  if (failure_) throw controller::unreachable(*client_, *failure_);
  const auto isDone = [this](const auto& entry) {
    return options_.live ? entry.second.coverage() != kube::Coverage::Pending : entry.second.finished();
  };
  return std::ranges::all_of(stores_, isDone) && std::ranges::all_of(clusterStores_, isDone);
}

void Statuses::follow() {
  for (auto& entry : stores_) entry.second.follow();
  for (auto& entry : clusterStores_) entry.second.follow();
}

void Statuses::listAgain() {
  for (auto& entry : stores_) entry.second.read(entry.second.collection());
}

const kube::Store<Statuses::Content>* Statuses::storeOf(const Symbol& ns) const {
  const auto found = stores_.find(options_.namespaces.empty() ? Symbol() : ns);
  return found != stores_.end() ? &found->second : nullptr;
}

void Statuses::forEachIn(const Symbol& ns, const std::function<void(const Content&)>& visit) const {
  const auto each = [&](const kube::ObjectName& /*name*/, const Content& content) { visit(content); };
  for (auto [entry, end] = fromFiles_.equal_range(ns); entry != end; ++entry) visit(entry->second);
  if (ns.empty()) {
    for (const auto& entry : clusterStores_) entry.second.forEachIn({}, each);
  } else if (const auto* store = storeOf(ns)) {
    store->forEachIn(ns, each);
  }
}

std::vector<const PublishedStatus*> Statuses::in(const Symbol& ns) const {
  std::vector<const PublishedStatus*> all;
  forEachIn(ns, [&](const Content& content) {
    for (const auto& status : content.statuses) all.push_back(&status);
  });
  std::ranges::stable_sort(all, std::greater(), &PublishedStatus::updated);
  return all;
}

bool Statuses::mayRead(const Symbol& ns) const {
  if (ns.empty())
    return std::ranges::any_of(clusterStores_, [](const auto& entry) { return wasRead(entry.second.coverage()); });
  return storeOf(ns) != nullptr && wasRead(storeOf(ns)->coverage());
}

std::string Statuses::whyNoneIn(const Symbol& ns) const {
  if (!in(ns).empty()) return "";
  if (!mayRead(ns)) {
    return fmt::format(
        "you may not read the daemon's status in namespace {}; ask for the right to list and watch ConfigMap {} there",
        ns.view(), controller::statusName);
  }
  return fmt::format(
      "namespace {} has no status, so nothing there has a schedule, no daemon manages it, or the daemon cannot write "
      "one",
      ns.view());
}

std::map<Symbol, controller::History> Statuses::histories() const {
  std::map<Symbol, controller::History> all;
  for (const auto* stores : {&stores_, &clusterStores_}) {
    for (const auto& entry : *stores) {
      entry.second.forEachIn({}, [&](const kube::ObjectName& name, const Content& content) {
        std::ranges::copy(content.history, std::back_inserter(all[stores == &stores_ ? name.ns : Symbol()]));
      });
    }
  }
  return all;
}

const SharedDecision* Statuses::decisionOn(const workload::Unit& unit, Instant now) const {
  const SharedDecision* latest = nullptr;
  for (const auto* status : in(unit.key.ns)) {
    const auto* decision = status->find(unit.key);
    if (decision == nullptr) continue;
    // Where one daemon leaves it alone, another may manage it. But a daemon that is gone leaves its status behind.
    const bool isCurrent = !isOverdue(decision->verdict, now) && decision->asleep == seemsAsleep(*decision, unit, now);
    if (latest == nullptr || (latest->verdict.state == plan::State::Excluded && isCurrent)) latest = decision;
  }
  return latest;
}

plan::Verdict verdictNow(const SharedDecision& decision, const workload::Unit& unit, Instant now) {
  using Due = plan::Intent::Due;
  auto verdict = SharedDecision::named(decision.verdict, unit.key);
  const auto change = verdict.nextChange;
  if (change && change <= now && decision.details)
    moveOn(verdict, SharedDecision::named(*decision.details, unit.key), decision.asleep, now);

  const bool asleep = seemsAsleep(decision, unit, now);
  verdict.sleepsByAutoscaler = verdict.sleepsByAutoscaler || (asleep && !plan::isAsleep(unit));
  if (asleep != decision.asleep) {
    // A status is written after the scaling that it tells of.
    if (verdict.due != (asleep ? Due::Sleep : Due::Wake))
      verdict = plan::verdictByNotes(unit, "the daemon's status does not say why yet", now);
    verdict.due = Due::Nothing;
    verdict.obstacle.reset();
  }
  if (isOverdue(decision.verdict, now)) {
    const Notice silence{
        Code::SilentDaemon,
        fmt::format("the daemon has not {} since {}", asleep == decision.asleep ? "acted" : "updated its status",
                    formatTimestamp(*change)),
        "ask its operators to run `downscaler doctor`, and to look at its log", Severity::Error};
    verdict.warnings.push_back({silence, {unit.key.ns, Symbol("Namespace"), unit.key.namespaceOrCluster().str()}});
    if (verdict.due != Due::Nothing) verdict.obstacle = silence;
  } else if (change) {
    verdict.validUntil = change > now ? *change : *change + usualDelayOfAStatus + Seconds(1);
  }
  return verdict;
}

std::optional<SettingsInForce> settingsFrom(const Statuses& statuses, const Namespaces& namespaces) try {
  if (namespaces.empty()) return std::nullopt;
  workload::Kinds kinds;
  std::vector<kube::Resource> resources;
  std::set<std::string> daemons;
  std::set<std::string_view> kindsFiles{""};
  for (const auto& ns : namespaces) {
    const auto found = statuses.in(Symbol(ns));
    if (found.empty() || std::ranges::any_of(found, &PublishedStatus::isPartial)) return std::nullopt;
    for (const auto* status : found) {
      for (const auto name : text::items(status->kinds.includeResources)) kinds.include(name);
      if (kindsFiles.insert(status->kinds.kindsFile).second)
        workload::readKindsFile(status->kinds.kindsFile, "the status", kinds);
      std::ranges::copy(status->kinds.resources, std::back_inserter(resources));
      daemons.insert(text::printable(status->daemonsNamespace()));
    }
  }
  SettingsInForce inForce{.origin = "the status of the daemon in namespace " + text::join(daemons, ", "),
                          .state = survey::DaemonState::Unknown};
  auto& settings = inForce.daemons.emplace_back(plan::Planner({}), std::move(kinds));
  settings.known = Settings::Known::Kinds;
  settings.options.mirror = {.podForceUptime = false,
                             .backends = false,
                             .jobs = false,
                             .quiet = true,
                             .fewerRights = true,
                             .onlyThese = std::move(resources)};
  return inForce;
} catch (const InputError&) {
  return std::nullopt;  // It is of a later release, or was edited.
}

}  // namespace downscaler::operations
