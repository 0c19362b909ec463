#include "status_keeper.hpp"

#include <fmt/core.h>

namespace downscaler::controller {
namespace {

constexpr Seconds longestWaitForACopy{2};
constexpr Seconds longestWaitForAWave{30};
constexpr Seconds betweenNewTimes = std::chrono::minutes(5);
/// An update decides every unit again. Resting so long for each keeps that to a hundredth of a core.
constexpr net::Millis restForAUnit{2};
constexpr Seconds longestRest{15};
constexpr Seconds longestStepOfAClock = std::chrono::minutes(10);
constexpr std::size_t mostAwaitedCopies = 4;
/// Each may hold a whole history.
constexpr std::size_t mostUpdatesAtOnce = 2;
/// A conflict, or a ConfigMap that has just gone, is tried again at once so many times.
constexpr unsigned quickTries = 2;

kube::Collection versionsOf(kube::Collection collection) {
  collection.metadataOnly = true;
  return collection;
}

}  // namespace

StatusKeeper::StatusKeeper(kube::Client& client, const Mirror& mirror, const plan::Planner& planner,
                           const Options& options, Hooks hooks)
    : loop_(client.loop()),
      hooks_(std::move(hooks)),
      context_{client, mirror, planner, options, weeks_, hooks_.mayWrite, hooks_.gather},
      working_(loop_),
      checking_(loop_),
      sweeping_(loop_),
      versions_(client, planner.resolver().config().filters.namespaces, versionsOf(statusCollection()),
                handlersFor(false), {.watch = options.mirror.watch, .longestWaitWhenForbidden = Seconds(60)}) {
  if (options.mirror.controlNamespace.empty()) return;
  clusterVersion_.emplace(
      client, versionsOf(clusterStatusCollection(options.mirror.controlNamespace)), handlersFor(true),
      kube::Reflector::Options{.watch = options.mirror.watch, .longestWaitWhenForbidden = Seconds(60)});
}

kube::Store<std::string>::Handlers StatusKeeper::handlersFor(bool ofCluster) {
  const auto onFailure = [this, ofCluster](const kube::ReadFailure& failure) {
    // The settings' own writer speaks of those.
    if (!failure.forbidden() || ofCluster || context_.options.status->onlyReads || readLog_.hasSpoken()) return;
    readLog_.notice({Code::MissingPermission, "missing permission to " + failure.what,
                     failure.ofList ? "no status, history or second copy of the sizes is kept there"
                                    : "they are listed again from time to time",
                     Severity::Info});
  };
  return {.decode = [](json::View object) { return object["metadata"]["resourceVersion"].str(); },
          .onChange = [this, ofCluster](const kube::ObjectName& name, const std::string*,
                                        const std::string*) { watched(ofCluster ? Symbol() : name.ns); },
          .onFailure = onFailure,
          .onCoverage = [this] { changedEverywhere(); }};
}

kube::Coverage StatusKeeper::coverage(const Symbol& ns) const {
  if (!ns.empty()) return versions_.coverage(ns);
  return clusterVersion_ ? clusterVersion_->coverage() : Coverage::Forbidden;
}

const std::string* StatusKeeper::watchedVersion(const Symbol& ns) const {
  if (!ns.empty()) return versions_.find({ns, Symbol(statusName)});
  const std::string* version = nullptr;
  if (clusterVersion_) clusterVersion_->forEachIn({}, [&](const auto&, const std::string& found) { version = &found; });
  return version;
}

StatusKeeper::Place* StatusKeeper::placeOf(const Symbol& ns, bool makesOne) {
  if (const auto found = places_.find(ns); found != places_.end()) return &found->second;
  const bool isManaged =
      ns.empty() || context_.planner.resolver().config().filters.scopeOf(ns.view()) == policy::Scope::Inside;
  return makesOne && isManaged && !context_.options.status->onlyReads ? &places_[ns] : nullptr;
}

void StatusKeeper::enqueue(const Symbol& ns, Place& place, Queue queue, net::TimePoint time) {
  if (place.due) {
    // Only its own pause brings a failed one back, but a try that is under way may succeed.
    if (place.failures > quickTries && !updates_.contains(ns)) return;
    queue = std::min(queue, place.due->first);
    time = std::min(time, place.due->second);
    if (*place.due == std::pair(queue, time)) return;
    dequeue(ns, place);
  }
  place.due = {queue, time};
  queues_.at(static_cast<std::size_t>(queue)).emplace(time, ns);
  pump();
}

void StatusKeeper::dequeue(const Symbol& ns, Place& place) {
  if (place.due) queues_.at(static_cast<std::size_t>(place.due->first)).erase({place.due->second, ns});
  place.due.reset();
}

void StatusKeeper::changed(const Symbol& ns, Change change, bool makesOne) {
  auto* place = placeOf(ns, makesOne);
  if (place == nullptr || context_.options.status->onlyReads) return;
  const auto now = loop_.now();
  const auto after = [&](net::Millis least) { return std::max<net::TimePoint>(place->writes.nextTry(), now + least); };
  if (change == Change::Override) place->urgentUntil = now + Seconds(10);
  // Copies that were kept while something could not be read may be due to go, though no decision has changed.
  if (change == Change::Times && !place->memory.carriesSizes) {
    auto time = std::max(place->updatedAt + betweenNewTimes, now + Seconds(1));
    // A reader would take the change that it names for made.
    if (const auto next = place->memory.nextChange) time = std::min(time, now + (*next - loop_.instant()));
    if (time <= now + Seconds(1)) return enqueue(ns, *place, Queue::Usual, after(Seconds(1)));
    enqueue(ns, *place, Queue::Later, time);
  } else if (now < place->urgentUntil) {
    const auto atTheLatest = std::max<net::TimePoint>(place->updatedAt + Seconds(1), now + net::Millis(30));
    enqueue(ns, *place, Queue::Urgent, std::min(after(net::Millis(30)), atTheLatest));
  } else {
    enqueue(ns, *place, Queue::Usual, std::max(after(net::Millis(200)), place->updatedAt + place->rest));
  }
}

void StatusKeeper::changedEverywhere() {
  // In an outage, each read that fails or recovers is such a change.
  if (sweeps_.areAFight() && loop_.now() < sweeps_.nextTry()) {
    sweeping_.after(sweeps_.nextTry() - loop_.now(), [this] { changedEverywhere(); });
    return pump();
  }
  sweeps_.wrote(loop_.now());
  for (const auto& entry : places_) changed(entry.first, Change::Decision, false);
  pump();
}

void StatusKeeper::note(const Symbol& ns, HistoryEntry entry, bool canWait) {
  auto* place = placeOf(ns, true);
  if (place == nullptr) return;
  auto& memory = place->memory;
  // A clock that is set back must not change the order of what happened.
  if (entry.at == loop_.instant()) {
    if (entry.at < latestNews_ && latestNews_ < entry.at + longestStepOfAClock) entry.at = latestNews_;
    latestNews_ = entry.at;
  }
  addNews(memory.news, std::move(entry));
  // Where a status cannot be written for good, its news must not pile up.
  const std::ptrdiff_t most = place->failures > 10 || coverage(ns) == Coverage::Forbidden ? 10 : mostHistoryEntries;
  for (auto* entries : {&memory.sent, &memory.news}) {
    if (std::ssize(*entries) > most) entries->erase(entries->begin(), entries->end() - most);
  }
  // An update that is under way takes it along, or is followed by another.
  if (!updates_.contains(ns)) changed(ns, canWait ? Change::Times : Change::Decision, true);
}

bool StatusKeeper::knows(const Symbol& ns) const {
  const auto found = places_.find(ns);
  return found != places_.end() && found->second.memory.isKnown;
}

bool StatusKeeper::holdsBack(const Symbol& ns, bool isGathered) {
  auto* place = placeOf(ns, true);
  if (place == nullptr || coverage(ns) == Coverage::Forbidden) return false;
  if (!isGathered) enqueue(ns, *place, Queue::Urgent, loop_.now());
  const auto update = updates_.find(ns);
  const bool isOnItsWay = (update != updates_.end() && update->second.hasNewSizes()) || awaitedCopies_.contains(ns);
  if (isTooSlow_ || place->failures > quickTries || (isGathered && !isOnItsWay)) return false;
  if (auto& deadline = awaitedCopies_[ns]; deadline == nullptr) {
    deadline = loop_.after(longestWaitForACopy, [this] {
      isTooSlow_ = true;
      while (!awaitedCopies_.empty()) release(Symbol(awaitedCopies_.begin()->first));
    });
  }
  return true;
}

bool StatusKeeper::hasRoomForACopy() const { return awaitedCopies_.size() < mostAwaitedCopies; }

void StatusKeeper::release(const Symbol& ns) {
  if (awaitedCopies_.erase(ns) > 0) hooks_.release(ns);
}

void StatusKeeper::beganToLead() {
  updates_.clear();
  sweeps_.reset();
  for (auto& entry : places_) {
    entry.second.failures = 0;
    auto& memory = entry.second.memory;
    memory = {.wasRemoved = memory.wasRemoved,
              .news = std::move(memory.news),
              .sent = std::move(memory.sent),
              .sentPrint = memory.sentPrint};
  }
  changedEverywhere();
}

void StatusKeeper::hurry() {
  hurries_ = true;
  pump();
}

void StatusKeeper::forget(const Symbol& ns) {
  const auto found = places_.find(ns);
  if (found == places_.end() || ns.empty()) return;
  updates_.erase(ns);
  dequeue(ns, found->second);
  places_.erase(found);
  failing_.erase(ns);
  release(ns);
  pump();
}

// Our own writes come back too, and perhaps before their replies.
void StatusKeeper::watched(const Symbol& ns) {
  if (watchedVersion(ns) == nullptr && !places_.contains(ns)) return;
  if (const auto [place, isNew] = places_.try_emplace(ns); isNew)
    return enqueue(ns, place->second, Queue::Usual, loop_.now());
  toCheck_.insert(ns);
  if (!checking_.pending()) checking_.after(Seconds(1), [this] { checkVersions(); });
}

void StatusKeeper::checkVersions() {
  for (const auto& ns : std::exchange(toCheck_, {})) {
    auto* place = placeOf(ns, false);
    if (place == nullptr) continue;
    if (updates_.contains(ns)) {
      watched(ns);
      continue;
    }
    const auto* version = watchedVersion(ns);
    if ((version != nullptr ? *version : "") == place->memory.stored.version) continue;
    place->memory.isVerified = false;
    const auto now = loop_.now();
    const auto time = std::max(place->repairs.nextTry(), now);
    enqueue(ns, *place, time == now ? Queue::Usual : Queue::Later, time);
  }
}

void StatusKeeper::pump() {
  auto nextLook = net::TimePoint::max();
  if (nextDue(nextLook)) nextLook = loop_.now();
  if (nextLook == net::TimePoint::max() || (working_.pending() && workAt_ <= nextLook)) return;
  workAt_ = nextLook;
  working_.after(nextLook - loop_.now(), [this] { work(); });
}

std::optional<Symbol> StatusKeeper::nextDue(net::TimePoint& nextLook) const {
  if (updates_.size() >= std::max(mostUpdatesAtOnce, awaitedCopies_.size()) || !hooks_.mayWork()) return std::nullopt;
  for (const auto queue : {Queue::Urgent, Queue::Usual, Queue::Later}) {
    const auto patience = queue == Queue::Urgent || hooks_.isQuiet() ? Seconds(0) : longestWaitForAWave;
    for (const auto& [time, ns] : queues_.at(static_cast<std::size_t>(queue))) {
      if (updates_.contains(ns)) continue;
      if (coverage(ns) == Coverage::Pending) break;
      if (time + patience <= loop_.now() || (hurries_ && queue != Queue::Later)) return ns;
      nextLook = std::min(nextLook, time + patience);
      break;
    }
  }
  return std::nullopt;
}

// One at a time, so that the loop gets its turns.
void StatusKeeper::work() {
  auto nextLook = net::TimePoint::max();
  if (const auto ns = nextDue(nextLook)) {
    auto& place = places_.at(*ns);
    dequeue(*ns, place);
    place.updatedAt = loop_.now();
    using Exists = StatusUpdate::Exists;
    const bool isAbsent = coverage(*ns) == Coverage::Read && place.failures == 0;
    // A silent watch misses a deletion, so repeated 404s count for more than what it last showed.
    const bool isGone = place.memory.isKnown && place.timesNotFound >= quickTries;
    const auto exists = watchedVersion(*ns) != nullptr && !isGone ? Exists::Yes
                        : isAbsent                                ? Exists::No
                                                                  : Exists::Perhaps;
    if (coverage(*ns) == Coverage::Forbidden) {
      release(*ns);
    } else {
      updates_.try_emplace(*ns, context_, *ns, place.memory, exists).first->second.start([this, ns] { ended(*ns); });
    }
  }
  pump();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's goes with the update.
void StatusKeeper::ended(Symbol ns) {
  const auto update = updates_.extract(ns);
  auto& place = places_.at(ns);
  const auto now = place.updatedAt = loop_.now();
  place.rest = std::min<net::Millis>(restForAUnit * update.mapped().unitsDecided(), longestRest);
  if (update.mapped().hasWritten()) place.writes.wrote(now);
  if (update.mapped().hasRepaired()) place.repairs.wrote(now);
  const auto& failure = update.mapped().failure();
  place.timesNotFound = failure && failure->status == net::status::notFound ? place.timesNotFound + 1 : 0;
  if (failure) {
    failed(ns, place, *failure);
  } else {
    place.failures = 0;
    failing_.erase(ns);
    isTooSlow_ = isTooSlow_ && !hooks_.isQuiet();
    if (!place.memory.news.empty()) changed(ns, Change::Decision, false);
    if (std::exchange(place.memory.lags, false)) enqueue(ns, place, Queue::Later, now + longestLagOfAWeek);
    // Nothing may be decided again at the time that the status names.
    if (const auto next = place.memory.nextChange)
      enqueue(ns, place, Queue::Later, now + std::max(*next - loop_.instant(), Seconds(0)) + Seconds(5));
    release(ns);
  }
  if (updates_.empty()) context_.client.releaseParser();
  pump();
}

void StatusKeeper::failed(const Symbol& ns, Place& place, const kube::Response& response) {
  place.memory.isVerified = false;
  const bool isRace = response.status == net::status::conflict || response.status == net::status::notFound;
  place.failures = isRace ? place.failures + 1 : std::max(place.failures, quickTries) + 1;
  dequeue(ns, place);
  if (place.failures <= quickTries) return enqueue(ns, place, Queue::Urgent, loop_.now());
  release(ns);
  if (context_.options.status->onlyReads) return;
  const bool lasts = response.status == net::status::forbidden || response.status == net::status::unprocessable;
  const auto pause = loop_.backoff(place.failures - quickTries, Seconds(1), Seconds(lasts ? 600 : 20));
  enqueue(ns, place, Queue::Later, loop_.now() + std::max<net::Millis>(response.retryAfter, pause));
  // A Namespace that is being deleted may refuse it before we have heard of that.
  if (place.failures - quickTries < (lasts ? 2U : 5U) || response.status == 0) return;
  if (failing_.empty()) {
    log::notice({Code::WriteFailed,
                 fmt::format("cannot write the status of {}: {}", ns.empty() ? "the cluster" : "namespace " + ns.str(),
                             response.describe()),
                 "scaling goes on, but wherever this happens there is no status, history or second copy of the sizes"});
  }
  failing_.insert(ns);
}

bool StatusKeeper::idle() const {
  const auto& namespaces = context_.planner.resolver().config().filters.namespaces;
  const auto isPending = [this](const auto& ns) { return versions_.coverage(Symbol(ns)) == Coverage::Pending; };
  const auto isEmpty = [this](Queue queue) { return queues_.at(static_cast<std::size_t>(queue)).empty(); };
  const bool isListed = namespaces.empty() ? !isPending("") : std::ranges::none_of(namespaces, isPending);
  return isListed && coverage({}) != Coverage::Pending && updates_.empty() && isEmpty(Queue::Urgent) &&
         isEmpty(Queue::Usual);
}

}  // namespace downscaler::controller
