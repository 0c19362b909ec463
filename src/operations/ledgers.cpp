#include "downscaler/operations/ledgers.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

using controller::Ledger;

/// Of ledgers that were kept side by side, so that the sum is only as whole as the least.
void addAlongside(controller::Capacity& sum, const controller::Capacity& one) {
  sum.covered = std::min(sum.covered, one.covered);
  sum.nodeSeconds += one.nodeSeconds;
  sum.removed += one.removed;
}

void addCoverageAlongside(Ledger& sum, const Ledger& one) {
  // The same share of the time must lack its costs as in whichever lacks the most.
  const auto lacking = std::max(sum.covered - sum.costsCovered, one.covered - one.costsCovered);
  const bool hasCosts = sum.costsCovered + one.costsCovered > Seconds(0);
  sum.covered = std::min(sum.covered, one.covered);
  sum.costsCovered = hasCosts ? std::max(sum.covered - lacking, Seconds(1)) : Seconds(0);
  sum.countedUntil = std::min(sum.countedUntil, one.countedUntil);
  sum.droppedLabels.insert(one.droppedLabels.begin(), one.droppedLabels.end());
}

void addCluster(Ledger& sum, const std::string& cluster, const Ledger& one) {
  for (auto [name, entry] : one.namespaces) {
    std::erase_if(entry.labels, [](const Tag& tag) { return tag.key == "cluster"; });
    entry.labels.push_back({Symbol("cluster"), Symbol(cluster)});
    sum.namespaces[fmt::format("{}/{}", cluster, name)] = std::move(entry);
  }
  for (const auto& [name, mornings] : one.mornings) sum.mornings[fmt::format("{}/{}", cluster, name)] = mornings;
}

class LedgerReader {
 public:
  LedgerReader(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month, LedgerSet& ledgers)
      : steps_(steps), selection_(lookup.selection()), month_(month), ledgers_(ledgers) {
    if (!lookup.settings().found()) return;
    for (const auto& daemon : lookup.settings().daemons) places_.insert(daemon.options.mirror.controlNamespace);
  }

  void addSteps(const Source& source) {
    if (source.manifests != nullptr) {
      source.manifests->forEach([this](const Manifest& manifest) {
        if (manifest.kind == "ConfigMap") take(manifest.object);
      });
    } else if (places_.empty()) {
      list("", [this](const kube::Response& response) {
        forbidden_ = response.status == net::status::forbidden;
        if (!forbidden_) fail("", response);
      });
      steps_.then([this, own = source.ownNamespace] {
        if (forbidden_) readIn(own);
      });
    } else {
      for (const auto& ns : places_) readIn(ns);
    }
    steps_.then([this] {
      const auto capacities = capacityByMonth();
      for (auto& entry : found_) join(std::move(entry.second));
      for (auto& [month, ledger] : ledgers_.months)
        ledger.capacity = capacities.contains(month) ? capacities.at(month) : controller::Capacity();
    });
  }

 private:
  void fail(const std::string& ns, const kube::Response& response) {
    ledgers_.failures.push_back(
        fmt::format("the ledger in {}: {}", ns.empty() ? "any namespace" : "namespace " + ns, response.describe()));
  }

  void readIn(const std::string& ns) {
    if (!month_) return list(ns, std::bind_front(&LedgerReader::fail, this, ns));
    steps_.fetch({.path = configMaps_.path(ns, Ledger::nameOf(*month_))}, [this, ns](const kube::Response& response) {
      if (const auto object = steps_.client().bodyOf(response); object.exists()) return take(object);
      if (response.status != net::status::notFound) fail(ns, response);
    });
  }

  void list(const std::string& ns, kube::Pipeline::OnReply onGiveUp) {
    const kube::Collection collection{.resource = configMaps_,
                                      .ns = ns,
                                      .fieldSelector = month_ ? "metadata.name=" + Ledger::nameOf(*month_) : "",
                                      .labelSelector = std::string(month_ ? "" : Ledger::label),
                                      .pageSize = 10};
    steps_.list({{collection, [this](json::View object) { take(object); }, std::move(onGiveUp)}});
  }

  void take(json::View object) {
    const auto ns = object["metadata"]["namespace"].str();
    const auto name = object["metadata"]["name"].str();
    const auto month = Ledger::monthNamed(name);
    if (!month || (month_ && month != month_)) return;
    // Anyone may make a ConfigMap of that name in a namespace of their own.
    if (!places_.empty() && !places_.contains(ns))
      return log::warning(fmt::format(
          "ConfigMap {}/{} is left out, since no daemon was found in its namespace; --daemon=none counts it", ns,
          name));
    try {
      // The ledgers of two clusters have the same name. Of two dumps of one ledger, the later counts.
      auto ledger = Ledger::read(object);
      const auto uid = object["metadata"]["uid"].str();
      auto& known = found_[{ns, name, uid.empty() ? std::to_string(object["binaryData"].fingerprint("")) : uid}];
      if (ledger.countedUntil >= known.countedUntil) known = std::move(ledger);
      ledgers_.sources.insert(ns);
    } catch (const InputError& error) {
      ledgers_.failures.push_back(fmt::format("ConfigMap {}/{}: {}", ns, name, error.what()));
    }
  }

  [[nodiscard]] bool isChosen(const std::string& ns, const Tags& labels) const {
    return (selection_.namespaces.empty() || selection_.namespaces.contains(ns)) &&
           (!selection_.selector || selection_.selector->matches(labels));
  }

  /// Ledgers of one name in one namespace are of several clusters, and add up. Those in other namespaces are of
  /// instances that saw the same nodes go, so only one counts.
  [[nodiscard]] std::map<controller::Month, controller::Capacity> capacityByMonth() const {
    std::map<controller::Month, controller::Capacity> most;
    if (!selection_.namespaces.empty() || selection_.selector) return most;
    std::map<std::pair<controller::Month, std::string>, controller::Capacity> byPlace;
    for (const auto& [identity, ledger] : found_) {
      if (const auto [sum, added] = byPlace.try_emplace({ledger.month, identity.front()}, ledger.capacity); !added)
        addAlongside(sum->second, ledger.capacity);
    }
    for (const auto& [place, capacity] : byPlace) {
      auto& known = most[place.first];
      if (std::pair(capacity.removed.cores, capacity.covered) > std::pair(known.removed.cores, known.covered))
        known = capacity;
    }
    return most;
  }

  void join(Ledger ledger) {
    auto namespaces = std::exchange(ledger.namespaces, {});
    const auto mornings = std::exchange(ledger.mornings, {});
    auto& whole = ledgers_.months.try_emplace(ledger.month, ledger).first->second;
    addCoverageAlongside(whole, ledger);
    for (const auto& [name, its] : mornings) {
      if (!isChosen(name, namespaces.contains(name) ? namespaces.at(name).labels : Tags())) continue;
      for (const auto& morning : its) plan::addMorning(whole.mornings[name], morning);
    }
    for (auto& [name, entry] : namespaces) {
      entry.labels.push_back({Symbol("kubernetes.io/metadata.name"), Symbol(name)});
      if (!isChosen(name, entry.labels)) continue;
      auto& sum = whole.namespaces[name];
      sum.labels = std::move(entry.labels);
      // Hours overlap, so a namespace of that name in two clusters has the longer.
      const auto longest = std::max(sum.usage.secondsAsleep, entry.usage.secondsAsleep);
      sum.usage += entry.usage;
      sum.usage.secondsAsleep = longest;
    }
  }

  kube::Pipeline& steps_;
  Selection selection_;
  std::optional<controller::Month> month_;
  const kube::Resource configMaps_{.plural = "configmaps"};
  Namespaces places_;
  bool forbidden_ = false;
  std::map<std::array<std::string, 3>, Ledger> found_;  // By namespace, name and uid.
  LedgerSet& ledgers_;
};

}  // namespace

std::optional<Ledger> LedgerSet::sumOf(controller::Month first, controller::Month last) const {
  std::optional<Ledger> sum;
  for (auto found = months.lower_bound(first); found != months.upper_bound(last); ++found) {
    const auto& one = found->second;
    if (!sum) sum = Ledger{.month = first, .length = (last - first) + std::chrono::months(1)};
    sum->countedUntil = one.countedUntil;
    sum->covered += one.covered;
    sum->costsCovered += one.costsCovered;
    sum->droppedLabels.insert(one.droppedLabels.begin(), one.droppedLabels.end());
    sum->capacity.covered += one.capacity.covered;
    sum->capacity.nodeSeconds += one.capacity.nodeSeconds;
    sum->capacity.removed += one.capacity.removed;
    for (const auto& [name, entry] : one.namespaces) {
      sum->namespaces[name].labels = entry.labels;
      sum->namespaces[name].usage += entry.usage;
    }
  }
  return sum;
}

LedgerSet LedgerSet::ofClusters(const std::map<std::string, LedgerSet>& byCluster) {
  LedgerSet all;
  for (const auto& [cluster, its] : byCluster) {
    for (const auto& source : its.sources) all.sources.insert(fmt::format("{} in {}", source, cluster));
    for (const auto& failure : its.failures) all.failures.push_back(fmt::format("cluster {}: {}", cluster, failure));
    for (const auto& [month, one] : its.months) {
      const Ledger first{.month = month,
                         .countedUntil = one.countedUntil,
                         .covered = one.covered,
                         .costsCovered = one.costsCovered,
                         .capacity = one.capacity};
      const auto [sum, added] = all.months.try_emplace(month, first);
      if (!added) addAlongside(sum->second.capacity, one.capacity);
      addCoverageAlongside(sum->second, one);
      addCluster(sum->second, cluster, one);
    }
  }
  return all;
}

void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers) {
  steps.keep<LedgerReader>(steps, lookup, month, ledgers).addSteps(lookup.source());
}

}  // namespace downscaler::operations
