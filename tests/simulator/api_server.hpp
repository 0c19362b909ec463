#pragma once

#include <list>

#include "downscaler/net/http.hpp"
#include "store.hpp"

namespace downscaler::simulator {

/// The part of the Kubernetes API that the downscaler and the scripted nights use.
class ApiServer {
 public:
  struct Watch {
    Id prefix;
    std::string name;  ///< Empty for any.
    std::uint64_t after = 0;
    Seconds timeout{};
    std::function<void(std::string)> send;
  };

  explicit ApiServer(Store& store);
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;

  /// A list is answered as of so many versions ago.
  net::Response answer(const net::Request& request, std::uint64_t lag = 0);
  /// It sends lines for as long as it is held. One from a version that is yet to come stays silent until then.
  /// Null if the resource is not served.
  std::shared_ptr<Watch> watch(const net::Request& request, std::function<void(std::string)> send);

  /// A mutating webhook, for the downscaler's writes.
  std::function<void(const Stored& before, Object& after)> admit;
  /// After each patch of the downscaler's that was accepted.
  std::function<void(const Stored& before, const Stored& after, bool altered)> onOurPatch;
  /// Whether a namespace has no room for another ConfigMap.
  std::function<bool(std::string_view)> isOverQuota;
  std::size_t pageSize = 100;

 private:
  struct Route;

  [[nodiscard]] Route routeOf(std::string_view target) const;
  static net::Response discover(const Route& route);
  net::Response list(const Route& route, std::uint64_t lag);
  net::Response create(const Route& route, json::View body);
  net::Response apply(const Route& route, const net::Request& request, const Stored* present);
  net::Response update(const Route& route, const net::Request& request, const Stored& present);
  static void notify(const Watch& watch, const Store::Event& event);

  Store& store_;
  json::Parser parser_;
  std::list<std::weak_ptr<Watch>> watches_;
};

}  // namespace downscaler::simulator
