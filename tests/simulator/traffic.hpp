#pragma once

#include "downscaler/net/tcp.hpp"
#include "store.hpp"
#include "virtual_loop.hpp"

namespace downscaler::simulator {

/// One connection to a Service, as its client knows it.
struct Connection {
  enum class End : std::uint8_t { None, Served, Answered, Broken };

  Id workload;
  std::string request;
  bool clientHasLeft = false;
  End end = End::None;
  std::string received;  ///< By the pod if it was served, or by the client if the activator answered.
};

/// What lies between a client and the pods: the EndpointSlice controller, a proxy that lags, and the daemons' sockets.
class Traffic final : public net::Sockets {
 public:
  Traffic(VirtualLoop& loop, Store& store);

  /// Gives a Deployment a Service of its name.
  void expose(const Id& workload);
  std::shared_ptr<Connection> connect(const Id& workload, std::string request);
  /// The address that the activator's slice leads to; empty with no slice, and `nobody` if nothing listens there.
  [[nodiscard]] std::string activatorOf(const Id& workload) const;

  net::Handle listen(const std::string& address, std::uint16_t port, OnStream onStream) override;
  std::size_t allowMostOpenFiles() override { return 100'000; }

 private:
  using Endpoint = std::pair<std::string, std::uint16_t>;
  class Listener;

  [[nodiscard]] std::optional<Endpoint> endpointIn(const Id& slice) const;
  void syncPodSlice(const Id& workload);
  void syncProxy(const Id& slice);

  VirtualLoop& loop_;
  Store& store_;
  std::set<Id> exposed_;
  std::map<Id, Endpoint> proxied_;  // By slice.
  std::map<Endpoint, OnStream> listeners_;
};

}  // namespace downscaler::simulator
