#include "namespace_list.hpp"

#include <ranges>

#include "listing.hpp"

namespace downscaler::portal {
namespace {

using net::Millis;
using operations::Phase;

constexpr Millis timeToGather{100};
constexpr Millis longestTurn{10};
constexpr Seconds timeToTellOfRemovals{120};

// Pods are many and large, so they are watched only where someone is likely to wonder.
constexpr std::size_t mostNamespacesWithPods = 50;
constexpr Seconds usualTimeToStart{60};

}  // namespace

NamespaceList::NamespaceList(kube::Client& client, const ClusterWatcher& cluster,
                             const controller::Namespaces& namespaces)
    : client_(client), cluster_(cluster), work_(client.loop()), tick_(client.loop()) {
  for (const auto& ns : namespaces.empty() ? controller::Namespaces{""} : namespaces) {
    links_.emplace_back(client, kube::Collection{{.group = "networking.k8s.io", .plural = "ingresses"}, ns}, linksOf,
                        [this](const std::string& changed) { reconsider(Symbol(changed)); });
  }
  tick();
}

void NamespaceList::reconsider(const Symbol& ns) {
  if (cluster_.lookup() == nullptr) return;
  ns.empty() ? void(allDue_ = true) : void(due_.insert(ns));
  if (!work_.pending()) work_.after(timeToGather, [this] { work(); });
}

void NamespaceList::work() {
  if (std::exchange(allDue_, false)) {
    due_.merge(cluster_.lookup()->namespaces());
    for (const auto& entry : entries_) due_.insert(entry.first);
  }
  auto& loop = client_.loop();
  for (const auto end = loop.now() + longestTurn; !due_.empty() && loop.now() < end;)
    update(due_.extract(due_.begin()).value(), loop.instant());
  ready_ = ready_ || due_.empty();
  if (!due_.empty()) work_.after({}, [this] { work(); });
  announce();
}

// When the cluster is back, the entries are still old until they have been worked out again.
void NamespaceList::announce() {
  behind_ = ready_ && (cluster_.lost() || (behind_ && work_.pending()));
  listeners_.notify(true);
}

void NamespaceList::update(const Symbol& ns, Instant now) {
  const auto* earlier = find(ns);
  const auto overview =
      operations::overviewOf(*cluster_.lookup(), ns, now, earlier != nullptr ? earlier->phase : Phase::Awake);
  if (!overview && earlier == nullptr) return;

  auto& entry = entries_[ns];
  byRevision_.erase(entry.revision);
  byRevision_.emplace(++revision_, &entry);
  if (!overview) {
    entry = {.name = ns, .revision = revision_, .since = now};
    return;
  }
  Listed listed{.overview = *overview,
                .since = earlier != nullptr && earlier->phase == overview->phase ? earlier->since : now};
  for (const auto& watched : links_)
    watched.forEachIn(ns.view(), [&](const auto& links) { listed.links.insert(links.begin(), links.end()); });
  if (const auto pods = troubles_.find(ns); pods != troubles_.end())
    pods->second.forEachIn(ns.view(), [&](const auto& trouble) { listed.troubles.push_back(trouble); });

  auto needsPodsFrom = endOfTime;
  if (!overview->notReady.empty())
    needsPodsFrom = overview->request ? Instant() : std::min(entry.needsPodsFrom, now + usualTimeToStart);
  entry = {ns, revision_, toJson(listed).dump(), overview->phase, listed.since, overview->validUntil, needsPodsFrom};
}

void NamespaceList::tick() {
  const auto wallTime = client_.loop().wallTime();
  const auto now = std::chrono::floor<Seconds>(wallTime);
  tick_.after(now + Seconds(1) - wallTime, [this] { tick(); });
  if (std::exchange(lastTick_, now) > now) reconsider({});

  std::erase_if(entries_, [&](const auto& one) {
    const auto& entry = one.second;
    if (entry.validUntil <= now) reconsider(entry.name);
    return entry.json.empty() && entry.since + timeToTellOfRemovals < now && byRevision_.erase(entry.revision) > 0;
  });
  followPods(now);
  announce();
}

void NamespaceList::followPods(Instant now) {
  // What someone has asked for comes first.
  std::set<std::pair<Instant, Symbol>> wanted;
  for (const auto& [ns, entry] : entries_) {
    if (entry.needsPodsFrom <= now) wanted.emplace(entry.needsPodsFrom, ns);
  }
  auto earlier = std::exchange(troubles_, {});
  for (const auto& one : wanted | std::views::take(mostNamespacesWithPods)) {
    const auto& ns = one.second;
    troubles_.insert(earlier.extract(ns));
    troubles_.try_emplace(ns, client_, kube::Collection{{.plural = "pods"}, ns.str()}, operations::troubleOf,
                          [this, ns](const std::string&) { reconsider(ns); });
  }
  for (const auto& dropped : earlier) reconsider(dropped.first);
}

const NamespaceList::Entry* NamespaceList::find(const Symbol& ns) const {
  const auto found = entries_.find(ns);
  return found == entries_.end() || found->second.json.empty() ? nullptr : &found->second;
}

std::vector<Symbol> NamespaceList::names() const {
  std::vector<Symbol> names;
  for (const auto& [name, entry] : entries_) {
    if (!entry.json.empty()) names.push_back(name);
  }
  return names;
}

const NamespaceList::Entry* NamespaceList::changedAfter(std::uint64_t revision) const {
  const auto next = byRevision_.upper_bound(revision);
  return next == byRevision_.end() ? nullptr : next->second;
}

}  // namespace downscaler::portal
