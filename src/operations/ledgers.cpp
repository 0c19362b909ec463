#include "downscaler/operations/ledgers.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

using controller::Ledger;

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
      for (auto& entry : found_) join(std::move(entry.second));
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

  void join(Ledger ledger) {
    auto namespaces = std::exchange(ledger.namespaces, {});
    const auto mornings = std::exchange(ledger.mornings, {});
    auto& whole = ledgers_.months.try_emplace(ledger.month, ledger).first->second;
    whole.covered = std::min(whole.covered, ledger.covered);
    whole.countedUntil = std::min(whole.countedUntil, ledger.countedUntil);
    whole.droppedLabels.merge(ledger.droppedLabels);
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

void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers) {
  steps.keep<LedgerReader>(steps, lookup, month, ledgers).addSteps(lookup.source());
}

}  // namespace downscaler::operations
