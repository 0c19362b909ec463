#include "traffic.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

namespace downscaler::simulator {
namespace {

constexpr std::string_view podAddress = "198.18.128.1";

Id beside(const Id& workload, std::string_view resource, std::string_view suffix = "") {
  return fmt::format("{}{}{}", resource, workload.substr(workload.find('/')), suffix);
}

bool hasReadyPod(const Store& store, const Id& workload) {
  return store.find(workload)->object.number(field::ready) > 0;
}

class VirtualStream final : public net::Stream {
 public:
  VirtualStream(VirtualLoop& loop, const Store& store, std::shared_ptr<Connection> connection)
      : store_(store), connection_(std::move(connection)), unread_(connection_->request), step_(loop) {}
  ~VirtualStream() override { end(Connection::End::Broken, ""); }

  [[nodiscard]] ClientState clientState() const override {
    return connection_->clientHasLeft ? ClientState::Closed : ClientState::Open;
  }
  [[nodiscard]] std::uint64_t relayedBytes() const override { return 0; }
  [[nodiscard]] std::string peer() const override { return "198.18.1.1"; }

  void read(std::function<void(std::string_view)> done) override {
    step_.cancel();
    if (unread_.empty()) return;
    // In pieces, so that a head has to be put together.
    step_.after(Millis(1), [this, done] {
      const auto piece = unread_.substr(0, 30);
      unread_.erase(0, piece.size());
      done(piece);
    });
  }

  void writeAndClose(std::string bytes, net::Task done) override {
    end(Connection::End::Answered, std::move(bytes));
    step_.after(Millis(1), std::move(done));
  }

  void connect(const std::string& address, std::uint16_t /*port*/, std::function<void(bool)> done) override {
    step_.after(Millis(1),
                [this, address, done] { done(address == podAddress && hasReadyPod(store_, connection_->workload)); });
  }

  void relay(std::string first, net::Task done) override {
    end(Connection::End::Served, first + unread_);
    step_.after(Millis(1), std::move(done));
  }

 private:
  void end(Connection::End how, std::string received) {
    if (connection_->end != Connection::End::None) return;
    connection_->end = how;
    connection_->received = std::move(received);
  }

  const Store& store_;
  std::shared_ptr<Connection> connection_;
  std::string unread_;
  net::Timer step_;
};

}  // namespace

class Traffic::Listener final : public net::Pending {
 public:
  Listener(Traffic& traffic, Endpoint endpoint) : traffic_(traffic), endpoint_(std::move(endpoint)) {}
  ~Listener() override { traffic_.listeners_.erase(endpoint_); }

 private:
  Traffic& traffic_;
  Endpoint endpoint_;
};

Traffic::Traffic(VirtualLoop& loop, Store& store) : loop_(loop), store_(store) {
  store.observe([this](const Store::Event& event) {
    const auto id = event.after->id;
    if (exposed_.contains(id)) loop_.spawn(loop_.upTo(Millis(300)), [this, id] { syncPodSlice(id); });
    if (id.starts_with("endpointslices/")) loop_.spawn(loop_.upTo(Seconds(1)), [this, id] { syncProxy(id); });
  });
}

void Traffic::expose(const Id& workload) {
  const auto label = fmt::format(R"("{}")", store_.find(workload)->object.text("metadata|name"));
  exposed_.insert(workload);
  store_.change(workload, [&](Object& object) { object.set("spec|template|metadata|labels|app", label); });
  Object service;
  service.set("spec|selector|app", label);
  service.set("spec|ports", R"([{"name":"http","port":80}])");
  store_.put(beside(workload, "services"), std::move(service));
}

void Traffic::syncPodSlice(const Id& workload) {
  const auto stored = store_.find(workload);
  const auto id = beside(workload, "endpointslices", "-pods");
  const auto present = store_.find(id);
  auto slice = present != nullptr ? present->object : Object();
  slice.set("metadata|labels|kubernetes.io/service-name", std::string(stored->object.get("metadata|name")));
  slice.set("addressType", R"("IPv4")");
  slice.set("ports", R"([{"name":"http","port":8080}])");
  const auto pod = fmt::format(R"([{{"addresses":["{}"],"targetRef":{{"kind":"Pod","namespace":{}}}}}])", podAddress,
                               stored->object.get("metadata|namespace"));
  slice.set("endpoints", hasReadyPod(store_, workload) ? pod : "[]");
  store_.put(id, std::move(slice));
}

std::optional<Traffic::Endpoint> Traffic::endpointIn(const Id& slice) const {
  const auto stored = store_.find(slice);
  if (stored == nullptr) return std::nullopt;
  json::Parser parser;
  const auto object = parser.parse(stored->json);
  const auto endpoints = object["endpoints"].items();
  if (endpoints.empty()) return std::nullopt;
  return Endpoint(endpoints.front()["addresses"].texts().front(),
                  object["ports"].items().front()["port"].integer().value_or(0));
}

void Traffic::syncProxy(const Id& slice) {
  // It hears of a Service's slices in the order of their changes.
  for (const auto* suffix : {"-pods", "-downscaler"}) {
    const auto id = slice.substr(0, slice.rfind('-')) + suffix;
    proxied_.erase(id);
    if (const auto endpoint = endpointIn(id)) proxied_[id] = *endpoint;
  }
}

std::shared_ptr<Connection> Traffic::connect(const Id& workload, std::string request) {
  auto connection = std::make_shared<Connection>();
  connection->workload = workload;
  connection->request = std::move(request);
  std::vector<Endpoint> endpoints;
  for (const auto* suffix : {"-pods", "-downscaler"}) {
    if (const auto found = proxied_.find(beside(workload, "endpointslices", suffix)); found != proxied_.end())
      endpoints.push_back(found->second);
  }
  const auto chosen = endpoints.empty() ? Endpoint() : endpoints[loop_.randomBelow(endpoints.size())];
  if (listeners_.contains(chosen)) {
    listeners_.at(chosen)(std::make_unique<VirtualStream>(loop_, store_, connection));
  } else if (chosen.first == podAddress && hasReadyPod(store_, workload)) {
    connection->end = Connection::End::Served;
    connection->received = connection->request;
  } else {
    connection->end = Connection::End::Broken;
  }
  return connection;
}

std::string Traffic::activatorOf(const Id& workload) const {
  const auto endpoint = endpointIn(beside(workload, "endpointslices", "-downscaler"));
  if (!endpoint) return "";
  return listeners_.contains(*endpoint) ? endpoint->first : "nobody";
}

net::Handle Traffic::listen(const std::string& address, std::uint16_t port, OnStream onStream) {
  const Endpoint endpoint(address, port);
  if (!listeners_.try_emplace(endpoint, std::move(onStream)).second)
    throw std::system_error(std::make_error_code(std::errc::address_in_use));
  return std::make_unique<Listener>(*this, endpoint);
}

}  // namespace downscaler::simulator
