#include "namespace_list.hpp"

#include <ranges>

#include "listing.hpp"

namespace downscaler::portal {
namespace {

using net::Millis;

constexpr Millis timeToGather{100};
constexpr Millis longestTurn{10};
constexpr Seconds timeToTellOfRemovals{120};

// Every wave passes through the phases that evidence could explain, so it is watched only where one lasts.
constexpr Seconds usualTimeToStart{60};
constexpr Seconds usualTimeToCreate{10};

}  // namespace

NamespaceList::NamespaceList(kube::Client& client, const ClusterWatcher& cluster,
                             const controller::Namespaces& namespaces)
    : client_(client),
      cluster_(cluster),
      work_(client.loop()),
      tick_(client.loop()),
      links_(client, namespaces, [this](const Symbol& ns) { reconsider(ns); }),
      evidence_(client, [this](const Symbol& ns) { reconsider(ns); }) {
  tick();
}

void NamespaceList::reconsider(const Symbol& ns) {
  if (cluster_.lookup() == nullptr) return;
  allDue_ = allDue_ || ns.empty();
  if (!ns.empty()) due_.insert(ns);
  if (!work_.pending()) work_.after(timeToGather, [this] { work(); });
}

void NamespaceList::work() {
  if (allDue_) {
    allDue_ = false;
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
  const auto overview = operations::overviewOf(*cluster_.lookup(), evidenceIn(ns), ns, now);
  noteNeeds(ns, overview, earlier == nullptr, now);
  if (!overview && earlier == nullptr) return;

  auto& entry = entries_[ns];
  byRevision_.erase(entry.revision);
  byRevision_.emplace(++revision_, &entry);
  if (!overview) {
    entry = {.name = ns, .revision = revision_, .since = now};
    return;
  }
  const auto phase = overview->status.phase;
  const Listed listed{*overview, earlier != nullptr && earlier->phase == phase ? earlier->since : now, links_.in(ns)};
  entry = {ns, revision_, itemOf(listed), phase, listed.since, overview->validUntil};
}

void NamespaceList::noteNeeds(const Symbol& ns, const std::optional<operations::Overview>& overview, bool firstSeen,
                              Instant now) {
  const auto from = [&](bool operations::Overview::* isNeeded, Seconds usualTime) {
    if (!overview || !((*overview).*isNeeded)) return endOfTime;
    // What someone has asked for comes first. What was already so may have been for long.
    if (overview->request) return Instant();
    return firstSeen ? now : now + usualTime;
  };
  evidence_.needPods(ns, from(&operations::Overview::needsPods, usualTimeToStart));
  evidence_.needEvents(ns, from(&operations::Overview::needsEvents, usualTimeToCreate));
}

void NamespaceList::tick() {
  const auto wallTime = client_.loop().wallTime();
  const auto now = std::chrono::floor<Seconds>(wallTime);
  tick_.after(now + Seconds(1) - wallTime, [this] { tick(); });
  if (lastTick_ > now) reconsider({});
  lastTick_ = now;

  std::erase_if(entries_, [&](const auto& one) {
    const auto& entry = one.second;
    if (entry.validUntil <= now) reconsider(entry.name);
    return !entry.item && entry.since + timeToTellOfRemovals < now && byRevision_.erase(entry.revision) > 0;
  });
  evidence_.follow(now);
  announce();
}

const NamespaceList::Entry* NamespaceList::find(const Symbol& ns) const {
  const auto found = entries_.find(ns);
  return found == entries_.end() || !found->second.item ? nullptr : &found->second;
}

std::vector<Symbol> NamespaceList::names() const {
  std::vector<Symbol> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.item) names.push_back(name);
  }
  return names;
}

const NamespaceList::Entry* NamespaceList::changedAfter(std::uint64_t revision) const {
  const auto next = byRevision_.upper_bound(revision);
  return next == byRevision_.end() ? nullptr : next->second;
}

}  // namespace downscaler::portal
