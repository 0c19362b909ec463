#include "downscaler/controller/mirror.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/policy/resolver.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"
#include "namespace_poller.hpp"

namespace downscaler::controller {

using workload::Kind;
using workload::Record;
using workload::Strategy;

ClusterError unreachable(const kube::Client& client, const kube::Response& response) {
  return ClusterError{
      fmt::format("cannot read from the API server at {}: {}", client.access().endpoint.url(), response.describe())};
}

class Mirror::Impl final : public FeedHost {
 public:
  Impl(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, const MirrorOptions& options,
       Listener listener)
      : cache(
            kinds,
            {.deploymentTimeAnnotation = config.deploymentTimeAnnotation,
             .keepLabels = options.keepLabels || !config.filters.matchingLabels.empty()},
            [this](const Record* before, const Record* after) { changed(before, after); }, listener.onReadiness),
        quiet_(options.quiet),
        filters_(config.filters),
        namespaces_(options.namespaces.empty() ? config.filters.namespaces : options.namespaces),
        listener_(std::move(listener)),
        context_{.host = *this,
                 .client = client,
                 .cache = cache,
                 .kinds = kinds,
                 .namespaces = namespaces_,
                 .watch = options.watch},
        poller_(context_, add(kinds.row("namespaces"), Need::Required), options.namespacePollInterval) {
    add(kinds.row("horizontalpodautoscalers"), Need::Required);
    for (auto& kind : kinds.rows()) {
      if (kind.included) add(kind, kind.optional ? Need::Wanted : Need::Required);
      if (options.alsoRead.contains(kind.plural) && kind.strategy != Strategy::ReadOnly)
        add(kind, options.alsoReadQuietly ? Need::Quiet : Need::Wanted);
    }
    add(kinds.row("scaledobjects"), Need::Wanted);
    // Any CronJob may ask for its Jobs to follow it.
    if (kinds.row("cronjobs").included)
      add(kinds.row("jobs"), config.globals.contains(policy::Key::ScaleChildren) ? Need::Wanted : Need::Quiet);
    if (!options.podForceUptime) return;
    // A pod anywhere in the daemon's view counts, also when a command looks at one namespace.
    auto everywhere = FeedContext{.host = *this,
                                  .client = client,
                                  .cache = cache,
                                  .kinds = kinds,
                                  .namespaces = filters_.namespaces,
                                  .watch = options.watch};
    feeds_.emplace_back(everywhere, kinds.row("pods"), Need::Wanted);
  }

  [[nodiscard]] bool settled() const { return !poller_.pending() && std::ranges::none_of(feeds_, &Feed::pending); }

  [[nodiscard]] const Feed* feedOf(const Kind* kind) const {
    const auto found = std::ranges::find(feeds_, kind, [](const Feed& feed) { return &feed.kind(); });
    return found == feeds_.end() ? nullptr : &*found;
  }

  [[nodiscard]] workload::Unit unit(const workload::ObjectKey& key) const {
    auto unit = cache.inventory().unit(key);
    const auto hidden = [&](const Kind* kind) {
      const auto* feed = feedOf(kind);
      return feed != nullptr && feed->coverage(key.ns.view()) == Coverage::Unreadable;
    };
    const bool counted = unit.workload == nullptr || unit.workload->kind->strategy == Strategy::Count;
    if (unit.ns == nullptr) {
      unit.unread = "its Namespace";
    } else if (counted && hidden(&context_.kinds.row("horizontalpodautoscalers"))) {
      unit.unread = "its HPAs";
    } else if (unit.workload == nullptr && hidden(context_.kinds.find(key.type))) {
      unit.unread = "its target";
    }
    return unit;
  }

  void coverageChanged(bool recovered) override {
    // Rights tend to be granted together, and acting on half of them would wake what the other half puts down.
    if (recovered) std::ranges::for_each(feeds_, &Feed::retryUnreadable);
    if (recovered) log::info("access to the cluster has widened; reading it again");
    if (namespaces_.empty() && feeds_.front().coverage("") == Coverage::Unreadable) {
      cache.inventory().forEachRecord({}, [&](const Record& record) { wantNamespace(record); });
    }
    for (const auto& ns : namespaces_) poller_.want(Symbol(ns));
    if (context_.watch && definitions_ == nullptr && std::ranges::any_of(feeds_, &Feed::absent)) watchDefinitions();
    listener_.onCoverage();
  }

  [[nodiscard]] bool serverAnswers() const override { return !feeds_.front().pending(); }
  [[nodiscard]] bool watchesDefinitions() const override { return definitionsListed_; }

  void report(const std::string& message, bool counts) override {
    if (!quiet_) log::warning(message);
    incomplete = incomplete || counts;
  }

  void reportOutage(const kube::Response& response, bool final) override {
    if (final) throw unreachable(context_.client, response);
    std::string message = unreachable(context_.client, response).what();
    const auto now = kube::Steady::now();
    if (!context_.watch || (message == lastOutage_ && now < lastOutageAt_ + std::chrono::minutes(5))) return;
    log::warning(message + "; trying again");
    lastOutage_ = std::move(message);
    lastOutageAt_ = now;
  }

  Cache cache;
  bool incomplete = false;

 private:
  const Feed& add(Kind& kind, Need need) {
    const auto* feed = feedOf(&kind);
    return feed != nullptr ? *feed : feeds_.emplace_back(context_, kind, need);
  }

  void wantNamespace(const Record& record) {
    if (record.kind->strategy != Strategy::ReadOnly && filters_.scopeOf(record.key.ns.view()) != policy::Scope::Outside)
      poller_.want(record.key.ns);
  }

  void changed(const Record* before, const Record* after) {
    if (after != nullptr && before == nullptr) wantNamespace(*after);
    if (after != nullptr && after->managedByKeda) {
      if (before == nullptr) lookAgainIn("keda.sh");
    } else if (after != nullptr && after->kind->isAutoscaler() && after->included &&
               filters_.scopeOf(after->key.ns.view()) != policy::Scope::Outside) {
      // The target may be excluded, so it is read even if its kind is not included.
      add(context_.kinds.rowForTarget(after->targetType), Need::Wanted);
    }
    if (after != nullptr) readDependenciesOf(*after);
    listener_.onChange(before, after);
  }

  // What a unit waits for is read even if its kind is not included.
  void readDependenciesOf(const Record& record) {
    const auto list = lookup(record.settings, workload::wakeAfterAnnotation);
    if (!list || filters_.scopeOf(record.key.ns.view()) == policy::Scope::Outside) return;
    try {
      for (const auto& reference : policy::parseReferences(*list)) {
        const auto* kind = context_.kinds.named(reference.kind);
        if (kind != nullptr && kind->strategy != Strategy::ReadOnly)
          add(context_.kinds.row(kind->plural), Need::Wanted);
      }
    } catch (const InputError&) {
      return;  // The decision reports it.
    }
  }

  void lookAgainIn(std::string_view group) {
    for (auto& feed : feeds_) {
      if (feed.kind().group == group) feed.lookAgain();
    }
  }

  void watchDefinitions() {
    kube::Reflector::Handlers handlers{
        .onObject =
            [this](json::View definition) {
              lookAgainIn(workload::groupOf(Symbol(definition["metadata"]["name"].text())));
            },
        .onListEnd = [this] { definitionsListed_ = true; },
        .onFailure =
            [this](kube::Verb, const kube::Response& response, unsigned) {
              if (response.status != kube::status::forbidden) return;
              definitionsListed_ = false;  // The feeds then ask discovery from time to time.
              definitions_->stop();
            }};
    const kube::Collection collection{.path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                                      .metadataOnly = true};
    definitions_ =
        std::make_unique<kube::Reflector>(context_.client, collection, std::move(handlers), kube::Reflector::Options{});
    definitions_->start();
  }

  bool quiet_;
  const policy::Filters& filters_;
  std::set<std::string, std::less<>> namespaces_;
  Listener listener_;
  FeedContext context_;
  std::deque<Feed> feeds_;  // Namespaces first.
  NamespacePoller poller_;
  std::unique_ptr<kube::Reflector> definitions_;
  bool definitionsListed_ = false;
  std::string lastOutage_;
  kube::Steady::time_point lastOutageAt_;
};

Mirror::Mirror(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, const MirrorOptions& options,
               Listener listener)
    : impl_(std::make_unique<Impl>(client, kinds, config, options, std::move(listener))) {}
Mirror::~Mirror() = default;

bool Mirror::settled() const { return impl_->settled(); }
bool Mirror::incomplete() const { return impl_->incomplete; }
Cache& Mirror::cache() { return impl_->cache; }
const workload::Inventory& Mirror::inventory() const { return impl_->cache.inventory(); }
workload::Unit Mirror::unit(const workload::ObjectKey& key) const { return impl_->unit(key); }
const kube::Resource& Mirror::resourceOf(const Kind& kind) const { return impl_->feedOf(&kind)->resource(); }

}  // namespace downscaler::controller
