#include "status_update.hpp"

namespace downscaler::controller {
namespace {

constexpr Seconds timeToCatchUp{20};
static_assert(timeToCatchUp < longestLagOfAWeek, "the update that follows a lag drops the copies that nothing needs");

}  // namespace

StatusUpdate::StatusUpdate(const Context& context, const Symbol& ns, StatusMemory& memory, Exists exists)
    : context_(context),
      memory_(memory),
      exists_(exists),
      place_(ns.empty() ? clusterStatusCollection(context.options.mirror.controlNamespace) : statusCollection()),
      progress_{.ns = ns},
      steps_(&context.client) {
  if (!ns.empty()) place_.ns = ns.str();
  const bool hasNews = !memory.news.empty() || !memory.sent.empty();
  if (exists == Exists::No && memory.stored.version.empty()) {
    progress_.inherited.isFirst = !memory.isKnown;
  } else if (!memory.isVerified || hasNews || memory.carriesSizes) {
    steps_.fetch({.path = pathOfOnly(place_)}, std::bind_front(&StatusUpdate::read, this));
  }
  steps_.then([this] {
    if (failure_) return;
    progress_.draft.emplace(context_.mirror, context_.planner, context_.weeks, *context_.options.status, progress_.ns,
                            context_.client.loop().instant());
    gatherInTurns();
    steps_.then([this] { write(); });
  });
}

void StatusUpdate::start(net::Task done) {
  steps_.start([done = std::move(done)](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
    done();
  });
}

void StatusUpdate::read(const kube::Response& response) {
  const auto configMap = context_.client.bodyOf(response);
  // One 404 proves nothing.
  if (!configMap["metadata"].isObject() && (response.status != net::status::notFound || exists_ == Exists::Yes)) {
    failure_ = response.ok() ? kube::unreadable("it is not the ConfigMap") : response;
    return;
  }
  const auto& daemon = context_.options.status->daemon;
  memory_.stored = StoredStatus::of(configMap, daemon);
  memory_.isVerified = configMap.exists();
  if (memory_.stored.historyPrint == memory_.sentPrint) memory_.sent.clear();
  if (configMap.exists()) history_ = historyIn(configMap, daemon);

  auto& inherited = progress_.inherited;
  inherited.isFirst = !memory_.isKnown;
  const auto now = context_.client.loop().now();
  if (inherited.isFirst) memory_.inheritedAt = now;
  if (now < memory_.inheritedAt + timeToCatchUp) inherited.unconfirmed = memory_.unconfirmed;
  if (inherited.isFirst || memory_.carriesSizes) {
    // A daemon that has been renamed has left its copies under another key.
    for (auto& copy : sizesIn(configMap)) inherited.sizes.emplace(copy.uid, copy);
  }
  for (auto& status :
       inherited.isFirst ? PublishedStatus::readAll(configMap, progress_.ns) : std::vector<PublishedStatus>()) {
    if (status.daemon == daemon) inherited.status = std::move(status);
  }
}

void StatusUpdate::gatherInTurns() {
  steps_.then([this] {
    if (!context_.gather(progress_)) return;
    steps_.pause({});
    gatherInTurns();
  });
}

bool StatusUpdate::isInScope() const {
  const auto& ns = progress_.ns;
  return ns.empty() || context_.planner.resolver().config().filters.scopeOf(ns.view()) == policy::Scope::Inside;
}

void StatusUpdate::carrySizes() {
  auto& sizes = progress_.draft->sizes;
  auto& inherited = progress_.inherited;
  // A status that we remove has nothing to wait for.
  const auto mayBeAhead = [&, waits = isInScope()](std::string_view uid) { return waits && inherited.mayBeAhead(uid); };
  std::erase_if(inherited.sizes, [&](const auto& entry) {
    return !mayBeAhead(entry.first) && !progress_.missesUnits &&
           !context_.mirror.mayLack(entry.second.type, progress_.ns);
  });
  memory_.carriesSizes = !inherited.sizes.empty() || (memory_.carriesSizes && !memory_.isVerified);
  memory_.unconfirmed.clear();
  for (const auto& uid : inherited.sizes | std::views::keys) {
    if (mayBeAhead(uid)) memory_.unconfirmed.insert(uid);
  }
  if (!memory_.unconfirmed.empty()) progress_.draft->lags = true;

  // A copy for the sleep that we are about to write is the later one. The next update holds that against the object.
  for (const auto& own : sizes) {
    const auto [first, last] = inherited.sizes.equal_range(own.uid);
    const auto earlier = std::find_if(first, last, [&own](const auto& entry) {
      return entry.second.orphaned.has_value() == own.orphaned.has_value();
    });
    if (earlier != last) inherited.sizes.erase(earlier);
  }
  std::ranges::copy(inherited.sizes | std::views::values, std::back_inserter(sizes));
}

std::optional<StatusTexts> StatusUpdate::textsToStore() {
  const auto& ns = progress_.ns;
  auto& draft = *progress_.draft;
  const auto* record = context_.mirror.inventory().findNamespace(ns);
  // The settings' own writer makes that ConfigMap.
  if (context_.options.status->onlyReads ||
      (ns.empty() ? memory_.stored.version.empty() : record != nullptr && record->finished))
    return std::nullopt;
  if (!isInScope()) return memory_.wasRemoved ? std::nullopt : std::optional(StatusTexts());
  if (!draft.isWanted && memory_.stored.print == 0) return std::nullopt;
  memory_.nextChange = draft.status.nextChange();
  memory_.lags = draft.lags;
  draft.status.updated = context_.client.loop().instant();
  return encodeStatus(draft.status, draft.sizes, memory_.stored.room(), !ns.empty());
}

std::optional<std::string> StatusUpdate::historyToStore(std::size_t room) {
  if (!history_) return std::nullopt;
  // A write may have landed without a reply, and another daemon may have written since.
  std::erase_if(memory_.sent, std::bind_front(hasEntry, std::cref(*history_)));
  std::ranges::move(std::exchange(memory_.news, {}), std::back_inserter(memory_.sent));
  if (memory_.sent.empty() && memory_.stored.historyBytes <= room) return std::nullopt;
  for (const auto& entry : memory_.sent) addEntry(*history_, entry);
  auto encoded = encodeHistory(*history_, context_.client.loop().instant(), room);
  memory_.sentPrint = printOfHistory(encoded);
  return encoded;
}

void StatusUpdate::write() {
  carrySizes();
  auto& stored = memory_.stored;
  // Where none was found, a later read may yet show what was there all along.
  memory_.isKnown = memory_.isKnown || memory_.isVerified;
  memory_.nextChange.reset();
  const auto texts = textsToStore();
  if (!texts || texts->bytes() == 0) memory_.news = memory_.sent = {};
  if (!texts || !context_.mayWrite()) return;
  const auto room = stored.room() - std::min(stored.room(), texts->bytes());
  // A decision is stored together with its news, so that a later leader can tell what is missing.
  if (!history_ && !stored.version.empty() && (stored.historyBytes > room || !memory_.news.empty())) {
    failure_ = kube::Response{.status = net::status::conflict};  // It is tried again, with a read.
    return;
  }
  const auto history = texts->bytes() > 0 ? historyToStore(room) : std::nullopt;
  if (texts->print() == stored.print && !history) return;

  auto after = stored;
  after.print = texts->print();
  if (history) after.historyBytes = history->size();
  steps_.fetch(statusWrite(place_, context_.options.status->daemon, stored, *texts, history),
               [this, after, hasHistory = history.has_value()](const kube::Response& response) {
                 const auto version = context_.client.bodyOf(response)["metadata"]["resourceVersion"].str();
                 if (version.empty()) {
                   failure_ = response.ok() ? kube::unreadable("it is not the ConfigMap") : response;
                   return;
                 }
                 hasRepaired_ = std::exchange(memory_.writtenPrint, after.print) == after.print &&
                                memory_.stored.print != after.print;
                 memory_.stored = after;
                 memory_.stored.version = version;
                 memory_.isVerified = memory_.isKnown = hasWritten_ = true;
                 memory_.wasRemoved = after.print == 0;
                 if (hasHistory) memory_.sent.clear();
               });
  progress_.draft.reset();
}

}  // namespace downscaler::controller
