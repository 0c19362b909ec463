#include "downscaler/operations/ledgers.hpp"

#include <fmt/core.h>

#include "downscaler/kube/reflector.hpp"

namespace downscaler::operations {
namespace {

using controller::Ledger;

class LedgerReader {
 public:
  LedgerReader(const Lookup& lookup, std::optional<controller::Month> month) : lookup_(lookup), month_(month) {
    if (!lookup.settings().found()) return;
    for (const auto& daemon : lookup.settings().daemons) places_.insert(daemon.options.mirror.controlNamespace);
  }

  LedgerSet run() && {
    const auto& source = lookup_.source();
    if (source.manifests != nullptr) {
      source.manifests->forEach([this](const Manifest& manifest) {
        if (manifest.kind == "ConfigMap") take(manifest.object);
      });
    } else if (!places_.empty() || list("").status == net::status::forbidden) {
      if (places_.empty()) ledgers_.failures.clear();
      for (const auto& ns : places_.empty() ? Namespaces{source.ownNamespace} : places_)
        month_ ? get(ns) : void(list(ns));
    }
    return std::move(ledgers_);
  }

 private:
  void fail(const std::string& ns, const kube::Response& response) {
    ledgers_.failures.push_back(
        fmt::format("the ledger in {}: {}", ns.empty() ? "any namespace" : "namespace " + ns, response.describe()));
  }

  void get(const std::string& ns) {
    auto& client = *lookup_.source().client;
    const auto response = client.fetch({.path = configMaps_.path(ns, Ledger::nameOf(*month_))});
    if (response.status == net::status::notFound) return;
    const auto object = client.bodyOf(response);
    object.exists() ? take(object) : fail(ns, response);
  }

  kube::Response list(const std::string& ns) {
    kube::Response failure;
    kube::Collection collection{.resource = configMaps_, .ns = ns, .pageSize = 10};
    month_ ? collection.fieldSelector = "metadata.name=" + Ledger::nameOf(*month_)
           : collection.labelSelector = Ledger::label;
    kube::listAll(*lookup_.source().client, {{collection, [this](json::View object) { take(object); },
                                              [&](const kube::Response& response) { fail(ns, failure = response); }}});
    return failure;
  }

  void take(json::View object) {
    const auto ns = object["metadata"]["namespace"].str();
    const auto name = object["metadata"]["name"].str();
    const auto month = Ledger::monthNamed(name);
    // Anyone may make a ConfigMap of that name in a namespace of their own.
    const bool isDaemons = places_.empty() || places_.contains(ns);
    if (!month || (month_ && month != month_) || !isDaemons || !seen_.emplace(ns, name).second) return;
    try {
      join(Ledger::read(object));
      ledgers_.sources.insert(ns);
    } catch (const InputError& error) {
      ledgers_.failures.push_back(fmt::format("ConfigMap {}/{}: {}", ns, name, error.what()));
    }
  }

  void join(Ledger ledger) {
    const auto& selection = lookup_.selection();
    auto namespaces = std::exchange(ledger.namespaces, {});
    auto& whole = ledgers_.months.try_emplace(ledger.month, ledger).first->second;
    whole.covered = std::min(whole.covered, ledger.covered);
    whole.countedUntil = std::min(whole.countedUntil, ledger.countedUntil);
    whole.droppedLabels.merge(ledger.droppedLabels);
    for (auto& [name, entry] : namespaces) {
      entry.labels.push_back({Symbol("kubernetes.io/metadata.name"), Symbol(name)});
      if ((!selection.namespaces.empty() && !selection.namespaces.contains(name)) ||
          (selection.selector && !selection.selector->matches(entry.labels)))
        continue;
      auto& sum = whole.namespaces[name];
      sum.labels = std::move(entry.labels);
      sum.usage += entry.usage;
    }
  }

  const Lookup& lookup_;
  std::optional<controller::Month> month_;
  const kube::Resource configMaps_{.plural = "configmaps"};
  Namespaces places_;
  std::set<std::pair<std::string, std::string>> seen_;
  LedgerSet ledgers_;
};

}  // namespace

LedgerSet readLedgers(const Lookup& lookup, std::optional<controller::Month> month) {
  return LedgerReader(lookup, month).run();
}

}  // namespace downscaler::operations
