#include "evidence_watcher.hpp"

#include "downscaler/operations/load.hpp"

namespace downscaler::portal {

void EvidenceWatcher::need(const Symbol& ns, Instant from) {
  auto& earliest = neededFrom_.try_emplace(ns, from).first->second;
  earliest = std::min(earliest, from);
  if (from == endOfTime) neededFrom_.erase(ns);
}

void EvidenceWatcher::follow(Instant now) {
  constexpr std::size_t mostWatches = 50;
  std::set<std::pair<Instant, Symbol>> wanted;
  for (const auto& [ns, from] : neededFrom_) {
    if (from <= now) wanted.emplace(from, ns);
  }
  const kube::Store<plan::Evidence>::Handlers handlers{
      .decode = std::bind_front(operations::evidenceIn, collection_.resource.kind),
      .onChange = [this](const kube::ObjectName& name, const plan::Evidence*, const plan::Evidence*) {
        onChange_(name.ns);
      }};
  auto earlier = std::exchange(stores_, {});
  for (const auto& ns : wanted | std::views::take(mostWatches) | std::views::values) {
    collection_.ns = ns.str();
    stores_.insert(earlier.extract(ns));
    stores_.try_emplace(ns, client_, collection_, handlers, optionalWatch);
  }
  for (const auto& dropped : earlier) onChange_(dropped.first);
}

void EvidenceWatcher::addTo(plan::Evidence& evidence, const Symbol& ns) const {
  if (const auto store = stores_.find(ns); store != stores_.end())
    store->second.forEachIn(ns, [&](const kube::ObjectName&, const plan::Evidence& one) { evidence.add(one); });
}

}  // namespace downscaler::portal
