#include "explaining.hpp"

#include "downscaler/operations/json.hpp"

namespace downscaler::portal {

void explainInTurns(kube::Pipeline& steps, const ClusterWatcher& cluster, plan::Evidence evidence, const Symbol& ns,
                    const json::Node& condition, std::string& answer) {
  constexpr std::size_t unitsInATurn = 100;
  const auto at = steps.client().loop().instant();
  const auto& known = steps.keep<plan::Evidence>(std::move(evidence));
  auto& items = steps.keep<json::PackedArray>();
  auto& keys = steps.keep<std::vector<workload::ObjectKey>>();
  for (const auto& choice : cluster.lookup()->choices(ns)) keys.push_back(choice.unit.key);

  for (std::size_t first = 0; first < keys.size(); first += unitsInATurn) {
    if (first > 0) steps.pause({});
    steps.then([&, at, turn = std::span(keys).subspan(first, std::min(unitsInATurn, keys.size() - first))] {
      const auto& lookup = *cluster.lookup();
      for (const auto& item : operations::explanationAt(lookup, known, at, lookup.choicesOf(turn)).items)
        items.push(json::Packed(operations::toJson(item)));
    });
  }
  steps.then([&, at, ns, condition] {
    const auto& origin = cluster.lookup()->settings().origin;
    auto root = json::Node::object({{"at", formatTimestamp(at)}, {"cluster", condition}});
    if (!origin.empty()) root.set("settingsFrom", origin);
    const auto overrides = operations::overridesReaching(*cluster.lookup(), cluster.lookup()->choices(ns), at);
    if (!overrides.empty()) root.set("overrides", operations::toJson(overrides));
    answer = items.dumpIn(std::move(root), "items");
  });
}

}  // namespace downscaler::portal
