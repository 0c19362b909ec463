#include "evidence.hpp"

#include "downscaler/operations/load.hpp"

namespace downscaler::portal {
namespace {

void noteNeed(std::map<Symbol, Instant>& needs, const Symbol& ns, Instant from) {
  auto& earliest = needs.try_emplace(ns, from).first->second;
  earliest = std::min(earliest, from);
  if (from == endOfTime) needs.erase(ns);
}

}  // namespace

void EvidenceReader::needPods(const Symbol& ns, Instant from) { noteNeed(podsNeededFrom_, ns, from); }

void EvidenceReader::needEvents(const Symbol& ns, Instant from) {
  if (from == endOfTime) events_.erase(ns);
  if (!events_.contains(ns)) noteNeed(eventsDueAt_, ns, from);
}

void EvidenceReader::follow(Instant now) {
  watchPods(now);
  listEvents(now);
}

void EvidenceReader::watchPods(Instant now) {
  constexpr std::size_t mostWatches = 50;
  std::set<std::pair<Instant, Symbol>> wanted;
  for (const auto& [ns, from] : podsNeededFrom_) {
    if (from <= now) wanted.emplace(from, ns);
  }
  auto collection = operations::podsAsEvidence();
  const kube::Store<plan::Evidence>::Handlers handlers{
      .decode = std::bind_front(operations::evidenceIn, collection.resource.kind),
      .onChange = [this](const kube::ObjectName& name, const plan::Evidence*, const plan::Evidence*) {
        onChange_(name.ns);
      }};
  auto earlier = std::exchange(pods_, {});
  for (const auto& ns : wanted | std::views::take(mostWatches) | std::views::values) {
    collection.ns = ns.str();
    pods_.insert(earlier.extract(ns));
    pods_.try_emplace(ns, client_, collection, handlers, optionalWatch);
  }
  for (const auto& dropped : earlier) onChange_(dropped.first);
}

// In a wave every namespace lacks pods, so they take turns and none gets a watch.
void EvidenceReader::listEvents(Instant now) {
  const auto next = std::ranges::min_element(eventsDueAt_, {}, [](const auto& entry) { return entry.second; });
  if (listing_ || next == eventsDueAt_.end() || next->second > now) return;
  auto& found = listing_.emplace(&client_).keep<plan::Evidence>();
  auto collection = operations::eventsAsEvidence();
  collection.ns = next->first.str();
  listing_->list({{collection, [&found](json::View event) {
                     found.add(operations::evidenceIn("Event", event).value_or(plan::Evidence()));
                   }}});
  listing_->start([this, &found, ns = next->first, now](const std::exception_ptr&) {
    if (const auto due = eventsDueAt_.find(ns); due != eventsDueAt_.end()) {
      due->second = now + Seconds(found.empty() ? 10 : 60);
      if (events_[ns] != found) onChange_(ns);
      events_[ns] = found;
    }
    listing_.reset();
  });
}

plan::Evidence EvidenceReader::in(const Symbol& ns) const {
  auto evidence = events_.contains(ns) ? events_.at(ns) : plan::Evidence();
  if (const auto pods = pods_.find(ns); pods != pods_.end())
    pods->second.forEachIn(ns, [&](const kube::ObjectName&, const plan::Evidence& one) { evidence.add(one); });
  return evidence;
}

}  // namespace downscaler::portal
