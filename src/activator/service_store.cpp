#include "service_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/controller/sleep_hook.hpp"
#include "downscaler/support/log.hpp"
#include "downscaler/support/selector.hpp"

namespace downscaler::activator {
namespace {

namespace slices = controller::slices;

constexpr std::string_view clusterManager = "endpointslice-controller.k8s.io";

Name nameOf(json::View object) {
  return {Symbol(object["metadata"]["namespace"].text()), Symbol(object["metadata"]["name"].text())};
}

bool isTcp(json::View port) { return port["protocol"].text().empty() || port["protocol"].text() == "TCP"; }

std::optional<Service> serviceOf(json::View object) {
  const auto spec = object["spec"];
  Service service{.uid = object["metadata"]["uid"].str(),
                  .selector = tagsOf(spec["selector"]),
                  .headless = spec["clusterIP"].text() == "None"};
  if (service.selector.empty() || spec["type"].text() == "ExternalName") return std::nullopt;
  std::vector<std::string> others;
  for (const auto port : spec["ports"].items()) {
    if (isTcp(port)) {
      service.ports.push_back({Symbol(port["name"].text()), Symbol(port["appProtocol"].text())});
    } else {
      others.push_back(fmt::format("{}/{}", port["port"].scalar(), port["protocol"].text()));
    }
  }
  service.otherPorts = Symbol(text::join(others, ", "));
  for (const auto family : spec["ipFamilies"].items()) service.families.emplace_back(family.text());
  return service;
}

/// With `publishNotReadyAddresses` all are called ready, and only `serving` tells.
bool isReadyPodOf(std::string_view ns, json::View endpoint) {
  const auto conditions = endpoint["conditions"];
  return endpoint["targetRef"]["kind"].text() == "Pod" && endpoint["targetRef"]["namespace"].text() == ns &&
         conditions["ready"].boolean() != false && conditions["serving"].boolean() != false;
}

}  // namespace

bool Service::selects(const Tags& podLabels) const {
  return std::ranges::all_of(selector, [&](const Tag& tag) { return std::ranges::count(podLabels, tag) > 0; });
}

EndpointSlice EndpointSlice::of(json::View object) {
  const auto metadata = object["metadata"];
  const bool isOurs = metadata["labels"][slices::managerLabel].text() == workload::ownManager;
  EndpointSlice slice{.service = Symbol(metadata["labels"][slices::serviceLabel].text()),
                      .family = Symbol(object["addressType"].text())};
  text::Fingerprint print;
  print.add(slice.service.view());
  for (const auto owner : metadata["ownerReferences"].items()) print.add(owner["uid"].text());

  for (const auto endpoint : object["endpoints"].items()) {
    const auto addresses = endpoint["addresses"].items();
    if (addresses.empty() || (!isOurs && !isReadyPodOf(metadata["namespace"].text(), endpoint))) continue;
    print.add(slice.addresses.emplace_back(addresses.front().text()));
    for (const auto part : {endpoint["conditions"]["ready"], endpoint["nodeName"], endpoint["targetRef"]["name"]})
      print.add(part.scalar());
  }
  for (const auto port : object["ports"].items()) {
    if (!isTcp(port)) continue;
    slice.ports.emplace_back(port["name"].text(), port["port"].integer().value_or(0));
    for (const auto* key : {"name", "port", "appProtocol"}) print.add(port[key].scalar());
  }
  if (!isOurs) return slice;

  const auto instance = metadata["labels"][slices::instanceLabel].text();
  slice.instance = Symbol(instance.empty() ? "?" : instance);
  slice.version = metadata["resourceVersion"].text();
  slice.print = print.value();
  return slice;
}

ServiceStore::ServiceStore(kube::Client& client, const controller::Namespaces& namespaces, Listener listener)
    : listener_(std::move(listener)) {
  const auto managers = fmt::format("{} in ({},{})", slices::managerLabel, workload::ownManager, clusterManager);
  for (const auto& ns : namespaces.empty() ? controller::Namespaces{""} : namespaces) {
    follow(client, {.resource = {.plural = "services"}, .ns = ns}, services_, &ServiceStore::takeService);
    follow(client, {.resource = slices::resource(), .ns = ns, .labelSelector = managers}, slices_,
           &ServiceStore::takeSlice);
  }
}

template <typename Object>
void ServiceStore::follow(kube::Client& client, kube::Collection collection, const std::map<Name, Object>& known,
                          void (ServiceStore::*take)(const Name&, json::View)) {
  auto& source = sources_.emplace_back();
  source.ns = Symbol(collection.ns);
  const auto become = [this, &source](State state) {
    if (source.state != State::Read && std::exchange(source.state, state) != state) listener_.onState();
  };
  const auto onListBegin = [&source, &known] {
    for (const auto& entry : known) {
      if (source.ns.empty() || entry.first.ns == source.ns) source.unlisted.insert(entry.first);
    }
  };
  const auto onObject = [this, &source, take](json::View object) {
    source.unlisted.erase(nameOf(object));
    (this->*take)(nameOf(object), object);
  };
  const auto onListEnd = [this, &source, take, become] {
    for (const auto& name : std::exchange(source.unlisted, {})) (this->*take)(name, {});
    become(State::Read);
  };
  const auto onFailure = [become, plural = collection.resource.plural](kube::Verb, const kube::Response& response,
                                                                       unsigned failures) {
    const bool forbidden = response.status == net::status::forbidden;
    if (failures == (forbidden ? 1 : 3)) {
      log::warning(
          fmt::format("the activator cannot read {}, so requests may wake nothing: {}", plural, response.describe()),
          {{"code", downscaler::nameOf(forbidden ? Code::MissingPermission : Code::ReadFailed)}});
    }
    if (kube::isFinal(response, failures)) become(State::Unreadable);
  };
  source.reflector.emplace(
      client, std::move(collection),
      kube::Reflector::Handlers{.onListBegin = onListBegin,
                                .onObject = onObject,
                                .onDelete = [this, take](json::View object) { (this->*take)(nameOf(object), {}); },
                                .onListEnd = onListEnd,
                                .onFailure = onFailure},
      kube::Reflector::Options{});
}

ServiceStore::State ServiceStore::stateIn(const Symbol& ns) const {
  auto state = State::Read;
  for (const auto& source : sources_) {
    if ((source.ns.empty() || source.ns == ns) && source.state != State::Read && state != State::Unreadable)
      state = source.state;
  }
  return state;
}

const Service* ServiceStore::service(const Name& name) const {
  const auto found = services_.find(name);
  return found != services_.end() ? &found->second : nullptr;
}

Name ServiceStore::ownSliceName(const Name& service) {
  return {service.ns, Symbol(service.name.str() + "-downscaler")};
}

const EndpointSlice* ServiceStore::ownSlice(const Name& service) const {
  const auto found = slices_.find(ownSliceName(service));
  return found != slices_.end() && !found->second.instance.empty() ? &found->second : nullptr;
}

std::vector<const EndpointSlice*> ServiceStore::podSlices(const Name& service) const {
  std::vector<const EndpointSlice*> found;
  for (auto [entry, end] = podSlices_.equal_range(service); entry != end; ++entry) found.push_back(entry->second);
  return found;
}

void ServiceStore::wrote(const Name& service, std::optional<EndpointSlice> slice) {
  putSlice(ownSliceName(service), std::move(slice));
}

void ServiceStore::takeService(const Name& name, json::View object) {
  auto after = serviceOf(object);
  const auto* before = service(name);
  if (before != nullptr ? after == *before : !after) return;
  if (before != nullptr) listener_.onService(name, *before);
  after ? listener_.onService(name, services_[name] = std::move(*after)) : void(services_.erase(name));
  listener_.onChange(name);
}

void ServiceStore::takeSlice(const Name& name, json::View object) {
  putSlice(name, object.exists() ? std::optional(EndpointSlice::of(object)) : std::nullopt);
}

void ServiceStore::putSlice(const Name& name, std::optional<EndpointSlice> slice) {
  // Whatever its label says, one of ours belongs to the Service in its name.
  constexpr std::string_view suffix = "-downscaler";
  const auto serviceOf = [&](const EndpointSlice& one) {
    const auto text = name.name.view();
    const bool byName = !one.instance.empty() && text.ends_with(suffix);
    return Name{name.ns, byName ? Symbol(text.substr(0, text.size() - suffix.size())) : one.service};
  };

  std::set<Name> changed;
  if (const auto found = slices_.find(name); found != slices_.end()) {
    const auto [first, last] = podSlices_.equal_range(*changed.insert(serviceOf(found->second)).first);
    const auto entry = std::find_if(first, last, [&](const auto& one) { return one.second == &found->second; });
    if (entry != last) podSlices_.erase(entry);
    slices_.erase(found);
  }
  if (slice) changed.insert(serviceOf(*slice));
  if (slice && (!slice->instance.empty() || !slice->addresses.empty())) {
    const auto& stored = slices_[name] = std::move(*slice);
    if (stored.instance.empty()) podSlices_.emplace(serviceOf(stored), &stored);
  }
  std::ranges::for_each(changed, listener_.onChange);
}

}  // namespace downscaler::activator
