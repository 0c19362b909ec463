#include "cluster_watcher.hpp"

#include <fmt/core.h>

#include "downscaler/operations/overview.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::portal {
namespace {

using net::Millis;

constexpr Millis soon{200};
constexpr Seconds settingsRetry{10};
constexpr Seconds betweenPings{5};

std::string firstRejectionIn(const operations::SettingsInForce& settings) {
  for (const auto& daemon : settings.daemons) {
    if (!daemon.rejected.empty()) return daemon.rejected.front().describe();
  }
  return {};
}

std::string_view daemonStateOf(const operations::Installations& found) {
  if (found.daemons.empty()) return found.complete ? "absent" : "unknown";
  if (std::ranges::all_of(found.daemons, &operations::Installed::stopped)) return "stopped";
  return found.anyReady ? "running" : "not-ready";
}

}  // namespace

void ClusterWatcher::Chore::doIn(Millis delay) {
  if (queued_) return;
  timer_.after(delay, [this] {
    queued_ = true;
    errands_.emplace_back([this] {
      queued_ = false;
      task_();
    });
  });
}

ClusterWatcher::ClusterWatcher(kube::Client& client, const Options& options, Errands& errands,
                               std::function<void(const Symbol&)> onChange)
    : client_(client),
      options_(options),
      onChange_(std::move(onChange)),
      settingsChore_(client.loop(), errands, [this] { readSettingsAgain(); }),
      ledgersChore_(client.loop(), errands, [this] { readLedgers(); }) {}

void ClusterWatcher::start() {
  readSettings();
  readLedgers();
  ping();
}

void ClusterWatcher::readSettings() {
  found_ = options_.daemons.find();
  watchDaemons();
  const bool complete = found_.complete && std::ranges::all_of(found_.daemons, &operations::Installed::complete);
  if (everComplete_ && !complete) settingsChore_.doIn(settingsRetry);
  everComplete_ = everComplete_ || complete;

  if (lookup_ != nullptr && found_.daemons == inUse_.daemons) settingsError_.clear();
  std::optional<operations::SettingsInForce> settings;
  try {
    if (lookup_ == nullptr || found_.daemons != inUse_.daemons) {
      settings = options_.daemons.settingsOf(found_);
      inUse_ = found_;
      settingsError_.clear();
    }
  } catch (const std::runtime_error& error) {
    // As the daemon does with a broken policy.
    if (lookup_ == nullptr) throw;
    if (std::exchange(settingsError_, error.what()) != error.what())
      log::warning(settingsError_ + "; keeping the last good settings");
  }
  const bool recovering = cutOff_ && silentPings_ == 0;
  if (!settings && !recovering) return;

  auto fresh = std::make_unique<operations::Lookup>(
      operations::Source{
          .client = &client_, .ownNamespace = options_.ownNamespace, .live = true, .onChange = onChange_},
      operations::Selection{.namespaces = options_.namespaces},
      settings ? std::move(*settings) : options_.daemons.settingsOf(inUse_));
  operations::readForStatus(*fresh);
  lookup_ = std::move(fresh);
  log::info("read the cluster, with the settings of " + lookup_->settings().origin);
  if (recovering) {
    cutOff_ = silentPings_ > 0;
    versions_.clear();
    watchDaemons();
  }
  ledgersChore_.doIn(soon);
  onChange_({});
}

void ClusterWatcher::readSettingsAgain() {
  try {
    readSettings();
  } catch (const std::runtime_error& error) {
    log::warning(fmt::format("{}; trying again", error.what()));
    settingsChore_.doIn(settingsRetry);
  }
}

void ClusterWatcher::readLedgers() { ledgers_ = operations::readLedgers(*lookup_, std::nullopt); }

// Only versions are watched. A change has the daemons looked for again, as a command would.
void ClusterWatcher::watchDaemons() {
  const auto watch = [this](kube::Collection collection, Chore& chore) {
    collection.metadataOnly = true;
    versions_.try_emplace(
        collection.resource.path(collection.ns) + collection.labelSelector + collection.fieldSelector, client_,
        collection, [](json::View object) { return object["metadata"]["resourceVersion"].str(); },
        [&chore](const std::string&) { chore.doIn(soon); });
  };
  const kube::Resource deployments{.group = "apps", .plural = "deployments"};
  const kube::Resource configMaps{.plural = "configmaps"};
  const std::string ledgers(controller::Ledger::label);
  watch({.resource = deployments, .labelSelector = "app.kubernetes.io/component=downscaler"}, settingsChore_);
  if (found_.daemons.empty()) watch({.resource = configMaps, .labelSelector = ledgers}, ledgersChore_);
  for (const auto& daemon : found_.daemons) {
    const auto ns = daemon.name.substr(0, daemon.name.find('/'));
    watch({deployments, ns, "metadata.name=" + daemon.name.substr(ns.size() + 1)}, settingsChore_);
    watch({.resource = configMaps, .ns = ns, .labelSelector = "!" + ledgers}, settingsChore_);
    watch({.resource = configMaps, .ns = ns, .labelSelector = ledgers}, ledgersChore_);
  }
}

// A watch whose packets vanish takes minutes to fail, and may have missed anything when they pass again.
void ClusterWatcher::ping() {
  const auto done = [this](const kube::Response& response) {
    const bool answered = response.status != 0 && response.status < net::status::serverError;
    if (answered && cutOff_ && silentPings_ > 0) settingsChore_.doIn(soon);
    silentPings_ = answered ? 0 : silentPings_ + 1;
    cutOff_ = cutOff_ || silentPings_ > 1;
    ping_ = client_.loop().after(answered ? betweenPings : Seconds(1), [this] { ping(); });
  };
  ping_ = client_.send({.path = "/version"}, done, {.urgent = true});
}

operations::Lookup ClusterWatcher::lookupFor(const Symbol& ns) const {
  auto settings = options_.daemons.settingsOf(inUse_);
  // We know better than to list every pod for nothing.
  for (auto& daemon : settings.daemons) daemon.options.mirror.podForceUptime &= lookup_->hasForcingPod();
  return {{.client = &client_, .ownNamespace = options_.ownNamespace},
          {.targets = {{"namespace", ns.str()}}, .namespaces = {ns.str()}},
          std::move(settings)};
}

bool ClusterWatcher::lost() const { return cutOff_ || lookup_->stale(); }

json::Node ClusterWatcher::condition() const {
  auto node = json::Node::object(
      {{"daemon", daemonStateOf(found_)},
       {"pausedUntil", {}},
       {"settingsKnown", lookup_->settings().complete()},
       {"settingsError", settingsError_.empty() ? firstRejectionIn(lookup_->settings()) : settingsError_}});
  if (const auto until = operations::clusterPausedUntil(*lookup_, client_.loop().instant()))
    node.set("pausedUntil", operations::formatEnd(*until));
  return node;
}

}  // namespace downscaler::portal
