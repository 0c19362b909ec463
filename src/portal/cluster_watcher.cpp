#include "cluster_watcher.hpp"

#include <fmt/core.h>

#include "downscaler/operations/load.hpp"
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
  if (!found.daemons.front().podSpec) return found.complete ? "absent" : "unknown";
  if (std::ranges::all_of(found.daemons, [](const auto& daemon) { return daemon.podSpec->stopped; })) return "stopped";
  return found.anyReady ? "running" : "not-ready";
}

}  // namespace

void ClusterWatcher::Reloading::startIn(Millis delay) {
  timer_.after(delay, [this] { start(); });
}

void ClusterWatcher::Reloading::start() {
  if (steps_) return startIn(soon);
  auto& steps = steps_.emplace(&client_);
  steps.then([this, &steps] { addSteps_(steps); });
  steps.start([this](const std::exception_ptr& failure) {
    steps_.reset();
    if (failure) onFailure_(failure);
  });
}

ClusterWatcher::ClusterWatcher(kube::Client& client, const Options& options,
                               std::function<void(const Symbol&)> onChange)
    : client_(client),
      options_(options),
      onChange_(std::move(onChange)),
      statuses_(std::make_unique<operations::Statuses>(
          client,
          operations::Statuses::Options{
              .namespaces = options.namespaces, .daemon = options.daemon, .live = true, .onChange = onChange_})),
      settingsReloading_(client, std::bind_front(&ClusterWatcher::loadSettings, this),
                         std::bind_front(&ClusterWatcher::failed, this)),
      ledgersReloading_(
          client,
          [this](kube::Pipeline& steps) {
            if (lookup_ != nullptr) loadLedgers(steps, *lookup_);
          },
          std::bind_front(&ClusterWatcher::failed, this)) {
  settingsReloading_.startIn({});
  ping();
}

void ClusterWatcher::loadSettings(kube::Pipeline& steps) {
  auto& found = steps.keep<operations::Installations>();
  options_.daemons.load(steps, found);
  steps.then([this, &steps, &found] {
    found_ = std::move(found);
    watchDaemons();
    const auto isWhole = [](const operations::Installed& daemon) {
      return !daemon.podSpec || daemon.podSpec->unreadConfigMaps.empty();
    };
    const bool complete = found_.complete && std::ranges::all_of(found_.daemons, isWhole);
    if (everComplete_ && !complete) settingsReloading_.startIn(settingsRetry);
    everComplete_ = everComplete_ || complete;

    if (auto settings = newSettings()) return loadCluster(steps, std::move(*settings));
    if (cutOff_ && silentPings_ == 0) loadCluster(steps, options_.daemons.settingsOf(inUse_));
  });
}

std::optional<operations::SettingsInForce> ClusterWatcher::newSettings() {
  if (lookup_ != nullptr && found_.daemons == inUse_.daemons) {
    settingsError_.clear();
    return std::nullopt;
  }
  auto settings = options_.daemons.settingsOf(found_);
  const bool keepsLastGood = lookup_ != nullptr && !settings.unusable.empty() && lookup_->settings().unusable.empty();
  if (keepsLastGood && settingsError_ != settings.unusable) log::warning("keeping the last good settings");
  settingsError_ = settings.unusable;
  if (keepsLastGood) return std::nullopt;
  inUse_ = found_;
  return settings;
}

void ClusterWatcher::loadCluster(kube::Pipeline& steps, operations::SettingsInForce settings) {
  const bool recovering = cutOff_ && silentPings_ == 0;
  const operations::Source source{.client = &client_,
                                  .statuses = options_.isWhatIf ? nullptr : statuses_.get(),
                                  .ownNamespace = options_.ownNamespace,
                                  .live = true,
                                  .onChange = onChange_};
  if (recovering) statuses_->listAgain();
  auto& fresh = steps.keep<std::unique_ptr<operations::Lookup>>(std::make_unique<operations::Lookup>(
      source, operations::Selection{.namespaces = options_.namespaces}, std::move(settings)));
  operations::loadNamespaces(steps, *fresh);
  steps.waitUntil([this] { return statuses_->loaded(); });
  if (lookup_ == nullptr) loadLedgers(steps, *fresh);
  steps.then([this, &fresh, recovering] {
    lookup_ = std::move(fresh);
    log::info("read the cluster, with the settings of " + lookup_->settings().origin);
    if (recovering) {
      cutOff_ = silentPings_ > 0;
      versions_.clear();
      watchDaemons();
    }
    ledgersReloading_.startIn(soon);
    onChange_({});
  });
}

void ClusterWatcher::loadLedgers(kube::Pipeline& steps, const operations::Lookup& lookup) {
  auto& ledgers = steps.keep<operations::LedgerSet>();
  operations::loadLedgers(steps, lookup, std::nullopt, ledgers);
  steps.then([this, &ledgers] { ledgers_ = std::move(ledgers); });
}

void ClusterWatcher::failed(const std::exception_ptr& failure) {
  if (lookup_ == nullptr) {
    failureAtStart_ = failure;
    return;
  }
  try {
    std::rethrow_exception(failure);
  } catch (const std::runtime_error& error) {
    log::warning(fmt::format("{}; trying again", error.what()));
    settingsReloading_.startIn(settingsRetry);
  }
}

// Only versions are watched. A change has the daemons looked for again, as a command would.
void ClusterWatcher::watchDaemons() {
  const auto watch = [this](kube::Collection collection, Reloading& reloading) {
    collection.metadataOnly = true;
    const kube::Store<std::string>::Handlers handlers{
        .decode = [](json::View object) { return object["metadata"]["resourceVersion"].str(); },
        .onChange = [&reloading](const kube::ObjectName&, const std::string*,
                                 const std::string*) { reloading.startIn(soon); }};
    versions_.try_emplace(collection.resource.path(collection.ns) + collection.labelSelector + collection.fieldSelector,
                          client_, collection, handlers, optionalWatch);
  };
  const kube::Resource deployments{.group = "apps", .plural = "deployments"};
  const kube::Resource configMaps{.plural = "configmaps"};
  const std::string ledgers(controller::Ledger::label);
  watch({.resource = deployments, .labelSelector = "app.kubernetes.io/component=downscaler"}, settingsReloading_);
  if (found_.daemons.empty() || !found_.daemons.front().podSpec)
    watch({.resource = configMaps, .labelSelector = ledgers}, ledgersReloading_);
  for (const auto& daemon : found_.daemons) {
    if (daemon.podSpec) {
      watch({deployments, daemon.ns, "metadata.name=" + daemon.deployment}, settingsReloading_);
      watch({.resource = configMaps, .ns = daemon.ns, .labelSelector = "!" + ledgers}, settingsReloading_);
    }
    // A user may have the right to this one alone.
    watch({configMaps, daemon.ns, fmt::format("metadata.name={}", controller::settingsName)}, settingsReloading_);
    watch({.resource = configMaps, .ns = daemon.ns, .labelSelector = ledgers}, ledgersReloading_);
  }
}

// A watch whose packets vanish takes minutes to fail, and may have missed anything when they pass again.
void ClusterWatcher::ping() {
  const auto done = [this](const kube::Response& response) {
    const bool answered = response.status != 0 && response.status < net::status::serverError;
    if (answered && cutOff_ && silentPings_ > 0) settingsReloading_.startIn(soon);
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
  return {{.client = &client_, .statuses = statuses_.get(), .ownNamespace = options_.ownNamespace},
          {.targets = {{"namespace", ns.str()}}, .namespaces = {ns.str()}},
          std::move(settings)};
}

bool ClusterWatcher::mayHaveADaemon() const { return daemonStateOf(found_) != "not-ready"; }

bool ClusterWatcher::lost() const { return cutOff_ || lookup_->stale(); }

json::Node ClusterWatcher::condition() const {
  auto node = json::Node::object(
      {{"daemon", daemonStateOf(found_)},
       {"pausedUntil", {}},
       {"dryRun", lookup_->settings().dryRun},
       {"settingsKnown", lookup_->settings().complete()},
       {"settingsError", settingsError_.empty() ? firstRejectionIn(lookup_->settings()) : settingsError_}});
  if (const auto until = operations::clusterPausedUntil(*lookup_, client_.loop().instant()))
    node.set("pausedUntil", policy::formatEnd(*until));
  return node;
}

}  // namespace downscaler::portal
