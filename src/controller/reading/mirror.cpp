#include "downscaler/controller/mirror.hpp"

#include <algorithm>
#include <list>
#include <unordered_map>
#include <utility>

#include "backend_watcher.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"
#include "namespace_poller.hpp"

namespace downscaler::controller {

using workload::Kind;
using workload::ObjectKey;
using workload::Record;
using workload::Strategy;

class Mirror::Impl {
 public:
  Impl(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, MirrorOptions options,
       Listener listener)
      : options_(std::move(options)),
        cache_(
            client.loop(), kinds,
            {.deploymentTimeAnnotation = config.deploymentTimeAnnotation,
             .keepLabels = options_.keepLabels || config.ruleSet || !config.filters.matchingLabels.empty(),
             .keepPodLabels = options_.keepPodLabels},
            [this](const Record* before, const Record* after) { changed(before, after); }, listener.onStatus),
        reporter_(client, options_),
        config_(config),
        filters_(config.filters),
        namespaces_(options_.namespaces.empty() ? filters_.namespaces : options_.namespaces),
        listener_(std::move(listener)),
        discovery_(client),
        definitions_(client, options_.watch,
                     [this](std::string_view group) {
                       for (auto& feed : feeds_) feed.definitionsChanged(group);
                       if (scaledObjects_->has(Coverage::Failing)) listener_.onCoverage({});
                     }),
        context_{client,
                 discovery_,
                 definitions_,
                 reporter_,
                 cache_,
                 kinds,
                 options_,
                 [this](const Symbol& ns) { coverageChanged(ns); },
                 [this] { granted(); },
                 listener_.onConnection,
                 filters_.namespaces.empty()},
        poller_(context_, add(kinds.row("namespaces"), Need::Required)),
        hpas_(add(kinds.row("horizontalpodautoscalers"), Need::Required)),
        cleanUp_(client.loop()),
        discoveredChanged_(client.loop()) {
    // Anyone's HPAs may name hundreds of kinds, and each answer must not have every unit decided again.
    contextOfDiscovered_.onCoverage = [this](const Symbol&) {
      if (!discoveredChanged_.pending())
        discoveredChanged_.after(net::Millis(500), [this] { listener_.onCoverage({}); });
    };
    addFeeds(kinds, config);
    readWhatRulesNeed();
    if (options_.backends) backends_.emplace(context_, filters_, namespaces_);
  }

  [[nodiscard]] const Feed* feedOf(const Kind* kind) const {
    const auto found = feedsByKind_.find(kind);
    return found == feedsByKind_.end() ? nullptr : &*found->second;
  }

  [[nodiscard]] const Feed* volumeFeedOf(const Kind* kind) const {
    return kind == nullptr || kind->volumesHeldBy.empty() ? nullptr : feedOf(context_.kinds.find(kind->volumesHeldBy));
  }

  [[nodiscard]] const Feed* parentFeedOf(const Kind* kind) const {
    const auto* parent = kind == nullptr || kind->parentType.empty() ? nullptr : context_.kinds.find(kind->parentType);
    return parent != nullptr && parent->included ? feedOf(parent) : nullptr;
  }

  [[nodiscard]] const Informer* informerOf(const ObjectKey& key) const {
    const auto* feed = feedOf(context_.kinds.find(key.type));
    return feed != nullptr ? feed->informerOf(key.ns) : nullptr;
  }

  [[nodiscard]] bool isPending(const ObjectKey& key) const {
    const auto pending = [&](const Feed* feed) {
      return feed != nullptr && feed->coverage(key.ns) == Coverage::Pending;
    };
    const auto* kind = context_.kinds.find(key.type);
    if (pending(feedOf(kind)) || poller_.coverage(key.ns) == Coverage::Pending) return true;
    // A rule's `wake-after` may lead to any namespace.
    const auto pendingAnywhere = [this](const Feed& feed) { return &feed != pods_ && feed.has(Coverage::Pending); };
    if (!namespaces_.empty() && (std::ranges::any_of(feeds_, pendingAnywhere) || poller_.has(Coverage::Pending)) &&
        !wakeAfterOfRules().empty())
      return true;
    if (isScalable(kind) && (pending(&hpas_) || pending(scaledObjects_))) return true;
    if (pending(volumeFeedOf(kind)) || (control_ != nullptr && control_->has(Coverage::Pending))) return true;
    if (pending(parentFeedOf(kind)) || pending(cronJobs_)) return true;
    // The Deployments show whether the peer that put it down still runs.
    if (pending(deployments_) && std::ranges::any_of(cache_.inventory().unit(key).records(), &Record::hasPeersState))
      return true;
    // With `wake-after`, a neighbour of any kind may be one to wait for.
    return std::ranges::any_of(feeds_, [&](const Feed& feed) { return &feed != pods_ && pending(&feed); }) &&
           (cache_.inventory().hasWakeAfterIn(key.ns) || !wakeAfterOfRules().empty());
  }

  [[nodiscard]] std::vector<std::string_view> wakeAfterOfRules() const {
    return config_.ruleSet ? config_.ruleSet->valuesOf(policy::Key::WakeAfter) : std::vector<std::string_view>();
  }

  void readWhatRulesNeed() {
    for (const auto list : wakeAfterOfRules()) readDependencies(list);
    chooseTerminatingPods();
    const auto key = policy::Key::Overtime;
    if (config_.globals.contains(key) || (config_.ruleSet && !config_.ruleSet->valuesOf(key).empty())) readJobs();
  }

  [[nodiscard]] bool areJobsUnread(const Symbol& ns) const {
    const auto coverage = jobs_ != nullptr ? jobs_->coverage(ns) : Coverage::Absent;
    if (coverage == Coverage::Forbidden) return options_.fewerRights;
    return coverage != Coverage::Read && coverage != Coverage::Absent;
  }

  /// Without the right to read them, KEDA's HPA has to give them away. A paused one has none.
  [[nodiscard]] bool mayHideScaledObjects(const Symbol& ns) const {
    const auto coverage = scaledObjects_->coverage(ns);
    const bool undefined = definitions_.known() && !definitions_.has(scaledObjects_->kind().resource());
    return coverage == Coverage::Stale || (coverage == Coverage::Failing && !undefined);
  }

  [[nodiscard]] workload::Unread unreadOf(const workload::Unit& unit) const {
    const auto& ns = unit.key.ns;
    const auto* kind = unit.workload != nullptr ? unit.workload->kind : context_.kinds.find(unit.key.type);
    const auto* feed = feedOf(kind);
    const auto ofNamespace = poller_.coverage(ns);
    const auto ofTarget = feed != nullptr ? feed->coverage(ns) : Coverage::Absent;
    const auto ofHpas = isScalable(kind) ? hpas_.coverage(ns) : Coverage::Read;
    const auto neverRead = [](Coverage coverage) {
      return coverage == Coverage::Failing || coverage == Coverage::Forbidden;
    };

    if (unit.ns == nullptr && !ns.empty()) return {"its Namespace", true, ofNamespace != Coverage::Forbidden};
    if (unit.workload == nullptr && (neverRead(ofTarget) || ofTarget == Coverage::Stale))
      return {"its target", true, ofTarget != Coverage::Forbidden};
    if (neverRead(ofHpas)) return {"its HPAs", true};
    if (const auto* parents = parentFeedOf(kind); parents != nullptr && unit.parent == nullptr &&
                                                  parents->coverage(ns) != Coverage::Read &&
                                                  parents->coverage(ns) != Coverage::Forbidden)
      return {"its CronJob", true};
    if (ofNamespace != Coverage::Read && !ns.empty()) return {"changes to its Namespace"};
    if (ofTarget == Coverage::Stale && !unit.autoscalers.empty()) return {"changes to its target"};
    if (ofHpas == Coverage::Stale) return {"changes to its HPAs"};
    if (isScalable(kind) && mayHideScaledObjects(ns)) return {"its ScaledObjects"};
    if (isUnread(control_)) return {"the ConfigMap downscaler-control"};
    if (podsAreUnread_) return {"pods"};
    const auto ofCronJobs = cronJobs_ != nullptr ? cronJobs_->coverage(ns) : Coverage::Absent;
    if (ofCronJobs == Coverage::Failing) return {"its namespace's CronJobs"};
    if (const auto what = backends_ ? backends_->unreadIn(ns) : ""; !what.empty()) return {what};

    // Any neighbour may have been asked for, and want this one up.
    const auto anyIncludedIs = [&](Coverage coverage) {
      return std::ranges::any_of(included_, [&](const Feed* other) { return other->coverage(ns) == coverage; });
    };
    if (anyIncludedIs(Coverage::Pending)) return {"its neighbours"};
    return {.neighbours =
                anyIncludedIs(Coverage::Failing) || anyIncludedIs(Coverage::Stale) || ofCronJobs == Coverage::Stale,
            .otherNamespaces = !wakeAfterOfRules().empty() && mayMissWorkloads()};
  }

  /// Whether, in any namespace, a workload may be up without our knowing.
  [[nodiscard]] bool mayMissWorkloads() const {
    const auto fails = [](const auto* source) {
      return source != nullptr && (source->has(Coverage::Failing) || source->has(Coverage::Stale));
    };
    // Namespaces that were never listed are polled.
    const bool missesNamespaces = feeds_.front().has(Coverage::Stale) || fails(&poller_);
    // A 403 does not show that there are none: an API server that is starting may refuse a right that we have.
    const auto isRefused = [this](const Feed* feed) {
      return !options_.fewerRights && !feed->kind().optional && feed->has(Coverage::Forbidden);
    };
    return missesNamespaces || std::ranges::any_of(included_, isRefused) || std::ranges::any_of(included_, fails) ||
           fails(&hpas_) || fails(cronJobs_);
  }

 private:
  void addChosenKinds(workload::Kinds& kinds) {
    for (auto& kind : kinds.rows()) {
      if (kind.included) included_.push_back(&add(kind, kind.optional ? Need::Wanted : Need::Required));
      if (kind.included && !kind.volumesHeldBy.empty()) add(kinds.ofTarget(kind.volumesHeldBy), Need::Wanted);
      if (options_.alsoRead.contains(kind.plural) && kind.strategy != Strategy::ReadOnly)
        add(kind, options_.alsoReadQuietly ? Need::Quiet : Need::Wanted);
    }
  }

  void addFeeds(workload::Kinds& kinds, const policy::Config& config) {
    addChosenKinds(kinds);
    deployments_ = feedOf(&kinds.row("deployments"));
    scaledObjects_ = &add(kinds.row("scaledobjects"), Need::Wanted);
    // Any CronJob may ask for its Jobs to follow it.
    for (auto& kind : kinds.rows()) {
      if (parentFeedOf(&kind) != nullptr)
        add(kind, config.globals.contains(policy::Key::ScaleChildren) ? Need::Wanted : Need::Quiet);
    }
    if (options_.jobs) cronJobs_ = &add(kinds.row("cronjobs"), options_.watch ? Need::Optional : Need::Quiet);
    const bool nearby = options_.podsOfNamespacesOnly || config.podsForceOwnNamespaceOnly;
    if (options_.podForceUptime)
      pods_ = &add(kinds.row("pods"), Need::Wanted, nearby ? namespaces_ : filters_.namespaces);
    if (!options_.controlNamespace.empty())
      control_ = &add(kinds.row("configmaps"), options_.controlQuietly ? Need::Quiet : Need::Wanted, controlNamespace_);
  }

  // Until the lists have come, any workload may turn out to have `wake-after`.
  void chooseTerminatingPods() {
    const auto isPending = [](const Feed& feed) { return feed.has(Coverage::Pending); };
    cache_.keepAllTerminatingPods(std::ranges::any_of(feeds_, isPending) || !wakeAfterOfRules().empty());
  }

  void readJobs() {
    if (options_.jobs) jobs_ = &add(context_.kinds.row("jobs"), Need::Wanted);
  }

  friend class Mirror;

  static bool isScalable(const Kind* kind) {
    return kind == nullptr || (kind->strategy == Strategy::Count && kind->scaleIsOurs);
  }

  /// A right that was never granted means that there is nothing to read.
  static bool isUnread(const Feed* feed) {
    return feed != nullptr &&
           (feed->has(Coverage::Pending) || feed->has(Coverage::Failing) || feed->has(Coverage::Stale));
  }

  const Feed& add(Kind& kind, Need need) { return add(kind, need, namespaces_); }

  /// The only way to make a feed, so that every record's kind has one.
  const Feed& add(Kind& kind, Need need, const Namespaces& namespaces) {
    const auto [place, added] = feedsByKind_.try_emplace(&kind);
    if (added)
      place->second =
          feeds_.emplace(feeds_.end(), kind.plural.empty() ? contextOfDiscovered_ : context_, kind, namespaces, need);
    return *place->second;
  }

  [[nodiscard]] bool isInScope(const Record& record) const {
    return filters_.scopeOf(record.key.ns.view()) != policy::Scope::Outside;
  }

  void coverageChanged(const Symbol& ns) {
    const auto& namespaceFeed = feeds_.front();
    if (namespaceFeed.has(Coverage::Forbidden) || namespaceFeed.has(Coverage::Failing))
      cache_.inventory().forEachRecord(ns, [this](const Record& record) { wantNamespaceOf(record); });
    if (scaledObjects_->has(Coverage::Failing)) definitions_.start();
    // A rule's `wake-after` ties units to what is known of other namespaces.
    const bool concernsAll =
        podsAreUnread_ != isUnread(pods_) || ns == options_.controlNamespace || !wakeAfterOfRules().empty();
    podsAreUnread_ = isUnread(pods_);
    chooseTerminatingPods();
    listener_.onCoverage(concernsAll ? Symbol() : ns);
  }

  // Rights tend to be granted together, and acting on half of them would wake what the other half puts down.
  void granted() {
    for (auto& feed : feeds_) feed.forEachInformer(&Informer::retryIfForbidden);
    if (backends_) backends_->forEachReader(&kube::Reflector::retryIfForbidden);
  }

  void wantNamespaceOf(const Record& record) {
    if (record.kind->strategy != Strategy::ReadOnly && !record.key.ns.empty() &&
        feeds_.front().coverage(record.key.ns) != Coverage::Read && isInScope(record))
      poller_.want(record.key.ns);
  }

  void changed(const Record* before, const Record* after) {
    if (after != nullptr) {
      if (before == nullptr) wantNamespaceOf(*after);
      if (before == nullptr && after->managedByKeda) lookForKeda();
      if (needsTarget(*after)) readTargetsOf(after->targetType);
      if (after->is(workload::Role::Namespace) && lookup(after->settings, annotationOf(policy::Key::Overtime)) &&
          isInScope(*after))
        readJobs();
      if (const auto list = lookup(after->settings, workload::wakeAfterAnnotation); list && isInScope(*after))
        readDependencies(*list);
    }
    if (before != nullptr && needsTarget(*before)) releaseTargetsOf(before->targetType);
    listener_.onChange(before, after);
  }

  void lookForKeda() {
    if (definitions_.known()) return;
    for (auto& feed : feeds_) feed.definitionsChanged("keda.sh");
  }

  // The target may be excluded, so it is read even if its kind is not included.
  [[nodiscard]] bool needsTarget(const Record& record) const {
    return record.kind->isAutoscaler() && record.included && !record.managedByKeda &&
           (isInScope(record) || record.hasOriginals());
  }

  void readTargetsOf(const Symbol& type) {
    ++autoscalersByTargetType_[type];
    if (auto& kind = context_.kinds.ofTarget(type); kind.strategy != Strategy::ReadOnly) add(kind, Need::Wanted);
  }

  void releaseTargetsOf(const Symbol& type) {
    // Not at once, since the cache is in the middle of a change.
    if (--autoscalersByTargetType_.at(type) == 0) cleanUp_.after({}, [this] { forgetUnusedKinds(); });
  }

  void forgetUnusedKinds() {
    for (const auto& [type, count] : std::exchange(autoscalersByTargetType_, {})) {
      const auto discovered = context_.kinds.discovered().find(type);
      if (count > 0) autoscalersByTargetType_.emplace(type, count);
      if (count > 0 || discovered == context_.kinds.discovered().end()) continue;
      const auto feed = feedsByKind_.extract(&discovered->second).mapped();
      if (!feed->resource().version.empty()) cache_.sweep(discovered->second, {}, std::nullopt);
      feeds_.erase(feed);
      context_.kinds.forgetDiscovered(type);
    }
  }

  // What a unit waits for is read even if its kind is not included.
  void readDependencies(std::string_view list) {
    try {
      for (const auto& reference : policy::parseReferences(list)) {
        const auto* kind = context_.kinds.named(reference.kind);
        if (kind != nullptr && kind->strategy != Strategy::ReadOnly)
          add(context_.kinds.row(kind->plural), Need::Wanted);
      }
    } catch (const InputError&) {
      return;  // The decision reports it.
    }
  }

  MirrorOptions options_;
  Cache cache_;
  ReadReporter reporter_;
  const policy::Config& config_;
  const policy::Filters& filters_;
  Namespaces namespaces_;
  Namespaces controlNamespace_{options_.controlNamespace};
  Listener listener_;
  kube::Discovery discovery_;
  Definitions definitions_;
  FeedContext context_;
  FeedContext contextOfDiscovered_ = context_;
  std::unordered_map<const Kind*, std::list<Feed>::iterator> feedsByKind_;
  std::list<Feed> feeds_;  // Namespaces first.
  NamespacePoller poller_;
  const Feed& hpas_;
  std::vector<const Feed*> included_;
  const Feed* deployments_ = nullptr;
  const Feed* scaledObjects_ = nullptr;
  const Feed* cronJobs_ = nullptr;
  const Feed* jobs_ = nullptr;
  const Feed* pods_ = nullptr;
  const Feed* control_ = nullptr;
  std::optional<BackendWatcher> backends_;
  bool podsAreUnread_ = options_.podForceUptime;
  std::map<Symbol, std::size_t> autoscalersByTargetType_;
  net::Timer cleanUp_;
  net::Timer discoveredChanged_;
};

Mirror::Mirror(kube::Client& client, workload::Kinds& kinds, const policy::Config& config, const MirrorOptions& options,
               Listener listener)
    : impl_(std::make_unique<Impl>(client, kinds, config, options, std::move(listener))) {}
Mirror::~Mirror() = default;

void Mirror::follow() {
  for (auto& feed : impl_->feeds_) feed.forEachInformer(&Informer::follow);
  if (impl_->backends_) impl_->backends_->follow();
}

bool Mirror::isPending(const ObjectKey& unit) const { return impl_->isPending(unit); }

void Mirror::readWhatRulesNeed() { impl_->readWhatRulesNeed(); }

bool Mirror::isUpToDate(const workload::Unit& unit) const {
  return std::ranges::all_of(unit.records(), [this](const Record* record) {
    const auto* informer = impl_->feedOf(record->kind)->informerOf(record->key.ns);
    return informer != nullptr && informer->upToDate();
  });
}

bool Mirror::isAnythingUpToDate() const { return std::ranges::any_of(impl_->included_, &Feed::isUpToDateAnywhere); }

bool Mirror::synced() const {
  if (impl_->backends_ && impl_->backends_->pending()) return false;
  const auto& feeds = impl_->feeds_;
  const auto accountedFor = [](const Feed& feed) {
    return feed.kind().included && (feed.has(Coverage::Read) || !feed.has(Coverage::Failing));
  };
  return !impl_->poller_.has(Coverage::Pending) && std::ranges::any_of(feeds, accountedFor) &&
         std::ranges::none_of(feeds, [](const Feed& feed) { return feed.has(Coverage::Pending); });
}

std::vector<std::string> Mirror::failing() const {
  std::vector<std::string> names;
  for (const auto& feed : impl_->feeds_) {
    if (feed.has(Coverage::Failing)) names.push_back(feed.kind().resource());
  }
  return names;
}

std::vector<const Kind*> Mirror::unread() const {
  std::vector<const Kind*> kinds;
  for (const auto* feed : impl_->included_) {
    if (feed->has(Coverage::Failing) || feed->has(Coverage::Forbidden) || feed->has(Coverage::Stale))
      kinds.push_back(&feed->kind());
  }
  return kinds;
}

std::set<Symbol> Mirror::listedTypes() const {
  std::set<Symbol> types;
  for (const auto& feed : impl_->feeds_) {
    if (!feed.has(Coverage::Failing) && !feed.has(Coverage::Forbidden)) types.insert(feed.kind().type());
  }
  return types;
}

bool Mirror::mayLack(const Symbol& type, const Symbol& ns) const {
  const auto* feed = impl_->feedOf(impl_->context_.kinds.find(type));
  // A kind that is not included is read only once an HPA has named it.
  const auto coverage = (feed != nullptr ? *feed : impl_->hpas_).coverage(ns);
  return coverage != Coverage::Read && coverage != Coverage::Absent;
}

bool Mirror::stale() const {
  return std::ranges::any_of(impl_->feeds_, [](const Feed& feed) {
    return feed.has(Coverage::Stale) || (feed.kind().included && !feed.kind().optional && feed.has(Coverage::Failing));
  });
}

bool Mirror::finished() const {
  if (const auto& outage = impl_->reporter_.outage()) throw ClusterError(*outage);
  if (impl_->backends_ && !impl_->backends_->finished()) return false;
  return !impl_->discoveredChanged_.pending() && impl_->poller_.finished() &&
         std::ranges::all_of(impl_->feeds_, &Feed::finished);
}

bool Mirror::incomplete() const { return impl_->reporter_.incomplete(); }
const Cache& Mirror::cache() const { return impl_->cache_; }
const kube::Resource& Mirror::resourceOf(const Kind& kind) const { return impl_->feedOf(&kind)->resource(); }

workload::Unit Mirror::unit(const ObjectKey& key) const {
  auto unit = inventory().unit(key);
  unit.unread = impl_->unreadOf(unit);
  unit.unread.jobs = impl_->areJobsUnread(key.ns);
  const auto* volumes = unit.workload != nullptr ? impl_->volumeFeedOf(unit.workload->kind) : nullptr;
  unit.volumeHolderUnread = volumes != nullptr && volumes->coverage(key.ns) != Coverage::Read;
  return unit;
}

workload::Observations& Mirror::observe(const Symbol& ns) { return impl_->cache_.observe(ns); }

void Mirror::noteStandingDown(const ObjectKey& unit, bool standsDown) {
  impl_->cache_.noteStandingDown(unit, standsDown);
}

void Mirror::noteVisit(const ObjectKey& unit, std::string visitor) {
  impl_->cache_.noteVisit(unit, std::move(visitor));
}

Mirror::CachedVersion Mirror::cachedVersionOf(const Record& record) const {
  return {record.key, record.resourceVersion, impl_->feedOf(record.kind)->informerOf(record.key.ns)->listing()};
}

void Mirror::replied(const CachedVersion& cached, std::optional<Record> record) {
  // A list that began since is the truth, and the watch after it brings anything newer.
  const auto* informer = impl_->informerOf(cached.key);
  if (informer == nullptr || informer->listing() != cached.listing.value_or(informer->listing())) return;
  if (!record) return impl_->cache_.listedMissing(cached.key, cached.version);
  impl_->cache_.replied(std::move(*record), cached.version, informer->listing());
}

}  // namespace downscaler::controller
