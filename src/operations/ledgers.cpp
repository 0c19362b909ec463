#include "downscaler/operations/ledgers.hpp"

#include <fmt/core.h>

#include "downscaler/support/log.hpp"

namespace downscaler::operations {
namespace {

using controller::Ledger;

class LedgerReader {
 public:
  LedgerReader(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month, LedgerSet& ledgers)
      : steps_(steps), month_(month), ledgers_(ledgers) {
    ledgers.selection = lookup.selection();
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
      for (auto& [identity, ledger] : found_) {
        const auto month = ledger.month;
        ledgers_.books.emplace(month, LedgerSet::Book{.ns = identity.front(), .ledger = std::move(ledger)});
      }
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
      const auto identity = uid.empty() ? std::to_string(object["binaryData"].fingerprint("")) : uid;
      auto& known = found_.try_emplace({ns, name, identity}, Ledger{.month = *month}).first->second;
      if (ledger.end() >= known.end()) known = std::move(ledger);
    } catch (const InputError& error) {
      ledgers_.failures.push_back(fmt::format("ConfigMap {}/{}: {}", ns, name, error.what()));
    }
  }

  kube::Pipeline& steps_;
  std::optional<controller::Month> month_;
  const kube::Resource configMaps_{.plural = "configmaps"};
  Namespaces places_;
  bool forbidden_ = false;
  std::map<std::array<std::string, 3>, Ledger> found_;  // By namespace, name and uid.
  LedgerSet& ledgers_;
};

}  // namespace

std::optional<Tags> LedgerSet::labelsIfSelected(const Book& book, const std::string& name, Tags labels) const {
  if (!selection.namespaces.empty() && !selection.namespaces.contains(name)) return std::nullopt;
  labels.push_back({Symbol("kubernetes.io/metadata.name"), Symbol(name)});
  if (!book.cluster.empty()) {
    std::erase_if(labels, [](const Tag& tag) { return tag.key == "cluster"; });
    labels.push_back({Symbol("cluster"), Symbol(book.cluster)});
  }
  if (selection.selector && !selection.selector->matches(labels)) return std::nullopt;
  return labels;
}

std::set<controller::Month> LedgerSet::months() const {
  std::set<controller::Month> all;
  for (const auto& entry : books) all.insert(entry.first);
  return all;
}

std::string LedgerSet::sources() const {
  std::set<std::string> places;
  for (const auto& [month, book] : books) places.insert(book.ns + (book.cluster.empty() ? "" : " in " + book.cluster));
  return text::join(places, ", ");
}

void LedgerSet::addCluster(const std::string& name, LedgerSet its) {
  for (const auto& failure : its.failures) failures.push_back(fmt::format("cluster {}: {}", name, failure));
  if (its.books.empty()) return;
  for (auto& entry : its.books) entry.second.cluster = name;
  books.merge(its.books);
  clusters.insert(name);
  selection = std::move(its.selection);
}

void loadLedgers(kube::Pipeline& steps, const Lookup& lookup, std::optional<controller::Month> month,
                 LedgerSet& ledgers) {
  steps.keep<LedgerReader>(steps, lookup, month, ledgers).addSteps(lookup.source());
}

}  // namespace downscaler::operations
