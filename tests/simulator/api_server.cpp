#include "api_server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/text.hpp"

namespace downscaler::simulator {
namespace {

namespace status = net::status;

struct Served {
  std::string_view group;
  std::string_view version;
  std::string_view plural;
  std::string_view kind;
};

constexpr auto served = std::to_array<Served>({
    {"", "v1", "namespaces", "Namespace"},
    {"", "v1", "nodes", "Node"},
    {"", "v1", "pods", "Pod"},
    {"", "v1", "configmaps", "ConfigMap"},
    {"", "v1", "events", "Event"},
    {"", "v1", "services", "Service"},
    {"admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration"},
    {"apiregistration.k8s.io", "v1", "apiservices", "APIService"},
    {"apps", "v1", "deployments", "Deployment"},
    {"apps", "v1", "statefulsets", "StatefulSet"},
    {"apps", "v1", "daemonsets", "DaemonSet"},
    {"autoscaling", "v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"},
    {"batch", "v1", "cronjobs", "CronJob"},
    {"batch", "v1", "jobs", "Job"},
    {"coordination.k8s.io", "v1", "leases", "Lease"},
    {"apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition"},
    {"keda.sh", "v1alpha1", "scaledobjects", "ScaledObject"},
    {"keda.sh", "v1alpha1", "scaledjobs", "ScaledJob"},
    {"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget"},
    {"networking.k8s.io", "v1", "ingresses", "Ingress"},
    {"networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy"},
    {"discovery.k8s.io", "v1", "endpointslices", "EndpointSlice"},
    {"argoproj.io", "v1alpha1", "rollouts", "Rollout"},
    {"monitoring.coreos.com", "v1", "prometheuses", "Prometheus"},
    {"postgresql.cnpg.io", "v1", "clusters", "Cluster"},
    {"acid.zalan.do", "v1", "postgresqls", "postgresql"},
    {"example.com", "v1", "databases", "Database"},
});

net::Response refusal(int code, std::string_view message) {
  return {.status = code, .body = fmt::format(R"({{"kind":"Status","message":"{}"}})", message)};
}

bool isValid(const Object& object) {
  const auto max = object.number(field::max);
  return object.number(field::replicas).value_or(0) >= 0 && (!max || (*max >= 1 && object.number(field::min) <= max));
}

}  // namespace

struct ApiServer::Route {
  bool served = false;
  std::string_view group;
  std::string_view version;
  std::string_view ns;
  std::string_view resource;
  std::string_view name;
  bool scale = false;
  std::string_view query;

  [[nodiscard]] std::string_view parameter(std::string_view key) const {
    for (const auto pair : text::split(query, '&')) {
      if (pair.substr(0, pair.find('=')) == key) return pair.substr(key.size() + 1);
    }
    return "";
  }
  [[nodiscard]] std::uint64_t number(std::string_view key) const {
    return static_cast<std::uint64_t>(text::parseInteger(parameter(key)).value_or(0));
  }
  [[nodiscard]] std::string selectedName() const {
    constexpr std::string_view byName = "metadata.name%3D";
    return std::string(parameter("fieldSelector").starts_with(byName) ? parameter("fieldSelector").substr(byName.size())
                                                                      : "");
  }
  [[nodiscard]] Id prefix() const { return ns.empty() ? std::string(resource) + '/' : idOf(resource, ns, ""); }
  [[nodiscard]] Manager manager() const { return {Symbol(parameter("fieldManager")), scale}; }
};

ApiServer::ApiServer(Store& store) : store_(store) {
  store.observe([this](const Store::Event& event) {
    std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
    for (const auto& watch : watches_) notify(*watch.lock(), event);
  });
}

ApiServer::Route ApiServer::routeOf(std::string_view target) const {
  const auto mark = std::min(target.find('?'), target.size());
  auto parts = text::split(target.substr(0, mark), '/');
  if (parts.front() == "api") parts.insert(parts.begin() + 1, "");
  if (parts.size() < 6 || parts[3] != "namespaces")
    parts.insert(parts.begin() + std::min<std::ptrdiff_t>(3, std::ssize(parts)), 2, "");
  parts.resize(8);
  const auto group = parts[1];
  const bool defined = group != "keda.sh" || store_.find("customresourcedefinitions//scaledobjects.keda.sh") != nullptr;
  return {.served = defined && std::ranges::find(served, group, &Served::group) != served.end(),
          .group = group,
          .version = parts[2],
          .ns = parts[4],
          .resource = parts[5],
          .name = parts[6],
          .scale = parts[7] == "scale",
          .query = target.substr(std::min(mark + 1, target.size()))};
}

net::Response ApiServer::discover(const Route& route) {
  std::vector<std::string> items;
  for (const auto& row : served) {
    if (row.group != route.group) continue;
    if (route.version.empty())
      return {.status = 200, .body = fmt::format(R"({{"versions":[{{"version":"{}"}}]}})", row.version)};
    items.push_back(fmt::format(R"({{"name":"{}","kind":"{}","namespaced":{}}})", row.plural, row.kind,
                                row.plural != "namespaces" && row.plural != "nodes" && row.plural != "databases"));
  }
  return {.status = 200, .body = fmt::format(R"({{"resources":[{}]}})", text::join(items, ","))};
}

net::Response ApiServer::answer(const net::Request& request, std::uint64_t lag) {
  const auto route = routeOf(request.path);
  if (!route.served) return refusal(status::notFound, "the server could not find the requested resource");
  if (route.resource.empty()) return discover(route);
  if (request.method == "POST") return create(route, parser_.parse(request.body));
  if (route.name.empty()) return list(route, lag);
  const auto present = store_.find(idOf(route.resource, route.ns, route.name));
  if (request.contentType == "application/apply-patch+yaml") return apply(route, request, present.get());
  if (present == nullptr) return refusal(status::notFound, fmt::format("{} not found", route.name));
  if (request.method == "DELETE") {
    const auto version = parser_.tryParse(request.body)["preconditions"]["resourceVersion"].text();
    if (!version.empty() && version != std::to_string(present->version))
      return refusal(status::conflict, "the object has been modified");
    store_.erase(present->id);
    return {.status = 200, .body = R"({"kind":"Status","status":"Success"})"};
  }
  if (request.method == "PATCH" || request.method == "PUT") return update(route, request, *present);
  return {.status = 200, .body = present->json};
}

net::Response ApiServer::list(const Route& route, std::uint64_t lag) {
  const auto token = text::split(route.parameter("continue"), '-');
  const auto asOf = token.empty() ? std::max(store_.version() - std::min(lag, store_.version()), store_.compactedAt())
                                  : std::stoull(std::string(token[0]));
  if (asOf < store_.compactedAt() || asOf > store_.version()) return refusal(status::gone, "the token has expired");
  auto items = store_.list(route.prefix(), asOf);
  if (const auto name = route.selectedName(); !name.empty())
    std::erase_if(items, [&](const Revision& item) { return item->object.text("metadata|name") != name; });
  const auto first = token.empty() ? 0 : std::stoul(std::string(token[1]));
  const auto end = std::min(items.size(), first + pageSize);
  auto body = fmt::format(R"({{"kind":"List","metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[)", asOf,
                          end < items.size() ? fmt::format("{}-{}", asOf, end) : "");
  for (auto index = first; index < end; ++index) body.append(index > first ? "," : "").append(items[index]->json);
  return {.status = 200, .body = std::move(body.append("]}"))};
}

net::Response ApiServer::create(const Route& route, json::View body) {
  constexpr int created = 201;
  if (route.resource == "events") return {.status = created, .body = "{}"};
  const auto id = idOf(route.resource, route.ns, body["metadata"]["name"].text());
  if (store_.find(id) != nullptr) return refusal(status::conflict, "it already exists");
  Object object;
  object.merge(body, route.manager());
  return {.status = created, .body = store_.put(id, std::move(object))->json};
}

// It is not forced. Fields have no managers here but in `spec`, so each key that is there counts as another's.
net::Response ApiServer::apply(const Route& route, const net::Request& request, const Stored* present) {
  const auto body = parser_.parse(request.body);
  if (present == nullptr)
    return isOverQuota && isOverQuota(route.ns) ? refusal(status::forbidden, "exceeded quota") : create(route, body);
  bool conflicts = false;
  body["data"].forEachMember([&](std::string_view key, json::View value) {
    const auto stored = present->object.get(fmt::format("data|{}", key));
    conflicts = conflicts || (!stored.empty() && stored != value.dump());
  });
  return conflicts ? refusal(status::conflict, "Apply failed with a conflict") : update(route, request, *present);
}

net::Response ApiServer::update(const Route& route, const net::Request& request, const Stored& present) {
  const auto body = parser_.parse(request.body);
  const auto manager = route.manager();
  auto object = present.object;
  if (body.isArray()) {
    if (!object.applyOperations(body, manager)) return refusal(status::unprocessable, "a test failed");
  } else {
    const auto version = body["metadata"]["resourceVersion"].text();
    if (!version.empty() && version != std::to_string(present.version))
      return refusal(status::conflict, "the object has been modified");
    object.merge(body, manager);
  }
  const bool ours = manager.name == "downscaler" && request.method == "PATCH";
  bool altered = false;
  if (ours && admit) {
    const auto asked = object;
    admit(present, object);
    altered = object != asked;
  }
  if (!isValid(object)) return refusal(status::unprocessable, "it is invalid");
  const auto result = store_.put(present.id, std::move(object));
  if (ours && onOurPatch) onOurPatch(present, *result, altered);
  return {.status = 200, .body = result->json};
}

std::shared_ptr<ApiServer::Watch> ApiServer::watch(const net::Request& request, std::function<void(std::string)> send) {
  const auto route = routeOf(request.path);
  if (!route.served) return nullptr;
  auto watch = std::make_shared<Watch>(Watch{route.prefix(), route.selectedName(), route.number("resourceVersion"),
                                             Seconds(route.number("timeoutSeconds")), std::move(send)});
  const auto& history = store_.history();
  if (watch->after < store_.compactedAt()) {
    watch->send(R"({"type":"ERROR","object":{"code":410}})"
                "\n");
    return watch;
  }
  for (auto index = watch->after - store_.compactedAt(); index < history.size(); ++index)
    notify(*watch, history[index]);
  if (watch->after < store_.version())
    watch->send(fmt::format(R"({{"type":"BOOKMARK","object":{{"metadata":{{"resourceVersion":"{}"}}}}}})"
                            "\n",
                            store_.version()));
  watches_.push_back(watch);
  return watch;
}

void ApiServer::notify(const Watch& watch, const Store::Event& event) {
  const auto& stored = *event.after;
  if (stored.version <= watch.after || !stored.id.starts_with(watch.prefix)) return;
  if (!watch.name.empty() && stored.object.text("metadata|name") != watch.name) return;
  const auto* present = event.before == nullptr ? "ADDED" : "MODIFIED";
  watch.send(fmt::format(R"({{"type":"{}","object":{}}})"
                         "\n",
                         event.deleted ? "DELETED" : present, stored.json));
}

}  // namespace downscaler::simulator
