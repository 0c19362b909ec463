#include "backend_watcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

kube::Resource clusterScoped(const char* group, const char* plural, const char* kind) {
  return {.group = group, .plural = plural, .kind = kind, .namespaced = false};
}

/// A right that was never granted means that there is nothing to read.
bool hidesObjects(Coverage coverage) { return coverage != Coverage::Read && coverage != Coverage::Forbidden; }

}  // namespace

BackendWatcher::Reader::Reader(BackendWatcher& owner, const kube::Collection& itsCollection,
                               std::string_view itsDescription)
    : collection(itsCollection),
      description(itsDescription),
      gate(owner.context_.client, [&owner, this] { owner.context_.onCoverage(Symbol(collection.ns)); }),
      keys(owner.context_.client, itsCollection, owner.handlersFor(*this),
           {.watch = owner.watch_, .longestWaitWhenForbidden = Seconds(owner.context_.options.watch ? 300 : 3)}) {}

BackendWatcher::BackendWatcher(const FeedContext& context, const policy::Filters& filters, const Namespaces& namespaces)
    : context_(context), filters_(filters), namespaces_(namespaces), watch_(context.options.watch) {
  const auto read = [this](const kube::Collection& collection, std::string_view description) {
    callers_.emplace_back(*this, collection, description);
  };
  constexpr const char* admission = "admissionregistration.k8s.io";
  read({clusterScoped(admission, "validatingwebhookconfigurations", "ValidatingWebhookConfiguration")},
       "the webhook configurations");
  read({clusterScoped(admission, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration")},
       "the webhook configurations");
  // The API server labels its own with this.
  read({.resource = clusterScoped("apiregistration.k8s.io", "apiservices", "APIService"),
        .labelSelector = "!kube-aggregator.kubernetes.io/automanaged"},
       "the APIServices");

  for (const auto& kind : context.kinds.rows()) {
    if (!kind.included || kind.optional || kube::isBuiltInGroup(kind.group)) continue;
    read({.resource = clusterScoped("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition"),
          .fieldSelector = "metadata.name=" + kind.resource()},
         "the definition of an included kind");
  }
}

BackendWatcher::Keys::Handlers BackendWatcher::handlersFor(Reader& reader) {
  const auto decode = [this, &reader](json::View object) {
    const auto& kind = reader.collection.resource.kind;
    if (context_.cache.backends().put(kind, object)) changed(reader);
    return workload::Backends::keyOf(kind, object);
  };
  const auto onChange = [this, &reader](const kube::ObjectName&, const auto* before, const auto* after) {
    if (after == nullptr && context_.cache.backends().erase(*before)) changed(reader);
  };
  const auto onListEnd = [&reader] {
    reader.source.lastWarning.clear();
    reader.gate.succeeded();
  };
  return {.decode = decode,
          .onChange = onChange,
          .onListBegin = [&reader] { reader.gate.began(); },
          .onPage = [&reader] { reader.gate.progressed(); },
          .onListEnd = onListEnd,
          .onFailure = std::bind_front(&BackendWatcher::failed, this, std::ref(reader))};
}

void BackendWatcher::changed(const Reader& reader) {
  if (!reader.collection.ns.empty()) return context_.onCoverage(Symbol(reader.collection.ns));

  dropUnusedServices();
  for (const auto& ns : context_.cache.backends().namespaces()) {
    const bool isRead = namespaces_.empty() || namespaces_.contains(ns.view());
    if (!isRead || filters_.scopeOf(ns.view()) == policy::Scope::Outside) continue;
    const kube::Collection services{.resource = {.plural = "services", .kind = "Service"}, .ns = ns.str()};
    services_.try_emplace(ns, *this, services, "the Services of its namespace");
  }
  context_.onCoverage({});
}

void BackendWatcher::dropUnusedServices() {
  auto& backends = context_.cache.backends();
  const auto wanted = backends.namespaces();
  std::erase_if(services_, [&](const auto& entry) {
    if (wanted.contains(entry.first)) return false;
    entry.second.keys.forEachIn({},
                                [&](const kube::ObjectName&, const workload::ObjectKey& key) { backends.erase(key); });
    return true;
  });
}

void BackendWatcher::failed(Reader& reader, kube::Verb verb, const kube::Response& response, unsigned failures) {
  const bool listing = verb == kube::Verb::List;
  if (listing) reader.gate.failed(response);

  bool final = !context_.options.watch;
  if (response.status != net::status::forbidden) {
    const auto what = fmt::format("{} {}", listing ? "list" : "watch", reader.collection.resource.plural);
    final = context_.reporter.failed(reader.source, what, response, failures);
  } else if (listing) {
    refused(reader);
  }
  if (!final || !listing) return;
  reader.gaveUp = true;
  reader.keys.reflector().stop();
  reader.gate.giveUp();
}

void BackendWatcher::refused(Reader& reader) {
  const auto& plural = reader.collection.resource.plural;
  if (reader.gate.coverage() != Coverage::Forbidden) {
    return context_.reporter.warn(
        reader.source,
        {Code::MissingPermission, "missing permission to list " + plural, "what depends on them is not put down"},
        false);
  }
  if (toldOfRefusal_ || context_.options.quiet) return;
  toldOfRefusal_ = true;
  // An instance for some namespaces has only Roles, as a rule, and so has a team that runs a command.
  (namespaces_.empty() ? log::warning : log::info)(
      fmt::format("missing permission to list {}, so the backends of webhooks and APIs may be put down; essential "
                  "workloads are still recognised by their labels",
                  plural),
      {{"code", nameOf(Code::MissingPermission)}});
}

bool BackendWatcher::anyReader(const std::function<bool(const Reader&)>& holds) const {
  return std::ranges::any_of(callers_, holds) ||
         std::ranges::any_of(services_, [&](const auto& entry) { return holds(entry.second); });
}

void BackendWatcher::forEachReader(const std::function<void(Reader&)>& visit) {
  for (auto& reader : callers_) visit(reader);
  for (auto& entry : services_) visit(entry.second);
}

void BackendWatcher::follow() {
  watch_ = true;
  forEachReader([](Reader& reader) {
    if (!reader.gaveUp) reader.keys.reflector().follow();
  });
}

void BackendWatcher::retryIfForbidden() {
  forEachReader([](Reader& reader) {
    if (reader.gate.coverage() != Coverage::Forbidden || reader.gaveUp) return;
    reader.gate.reopen();
    reader.keys.reflector().list();
  });
}

std::string_view BackendWatcher::unreadIn(const Symbol& ns) const {
  for (const auto& reader : callers_) {
    if (hidesObjects(reader.gate.coverage())) return reader.description;
  }
  const auto services = services_.find(ns);
  return services != services_.end() && hidesObjects(services->second.gate.coverage()) ? services->second.description
                                                                                       : "";
}

bool BackendWatcher::pending() const {
  return anyReader([](const Reader& reader) { return reader.gate.coverage() == Coverage::Pending; });
}

bool BackendWatcher::finished() const {
  return !anyReader([](const Reader& reader) { return !reader.gaveUp && reader.gate.coverage() != Coverage::Read; });
}

}  // namespace downscaler::controller
