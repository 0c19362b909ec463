#pragma once

#include <deque>

#include "downscaler/controller/mirror.hpp"
#include "downscaler/kube/reflector.hpp"

namespace downscaler::activator {

/// Of a Service or a slice.
struct Name {
  Symbol ns;
  Symbol name;

  auto operator<=>(const Name&) const = default;
};

struct Service {
  struct Port {
    Symbol name;
    Symbol appProtocol;
    bool operator==(const Port&) const = default;
  };

  std::string uid;
  Tags selector;
  std::vector<Port> ports;  ///< Those of TCP.
  Symbol otherPorts;        ///< Like `53/UDP`.
  std::vector<Symbol> families;
  bool headless = false;

  [[nodiscard]] bool selects(const Tags& podLabels) const;
  bool operator==(const Service&) const = default;
};

struct EndpointSlice {
  Symbol service;
  Symbol instance;  ///< Set if a downscaler wrote it.
  Symbol family;
  std::string version;
  std::uint64_t print = 0;             ///< Of all that we would write.
  std::vector<std::string> addresses;  ///< The daemon's, or those of the ready pods.
  std::vector<std::pair<Symbol, std::uint16_t>> ports;

  static EndpointSlice of(json::View object);
};

/// The Services that have a selector, with their slices: the cluster's own, and those of downscalers.
class ServiceStore {
 public:
  struct Listener {
    /// A Service has come, changed or gone. It runs with what it was, and then with what it is.
    std::function<void(const Name&, const Service&)> onService;
    /// After that, and when one of its slices has changed.
    std::function<void(const Name& service)> onChange;
    net::Task onState;
  };
  enum class State : std::uint8_t { Reading, Read, Unreadable };

  ServiceStore(kube::Client& client, const controller::Namespaces& namespaces, Listener listener);

  /// It stays read once it has been.
  [[nodiscard]] State stateIn(const Symbol& ns) const;
  [[nodiscard]] const std::map<Name, Service>& services() const { return services_; }
  [[nodiscard]] const Service* service(const Name& name) const;
  [[nodiscard]] static Name ownSliceName(const Name& service);
  /// The one that has our name for it, if a downscaler wrote it.
  [[nodiscard]] const EndpointSlice* ownSlice(const Name& service) const;
  [[nodiscard]] std::vector<const EndpointSlice*> podSlices(const Name& service) const;
  /// From the reply to a write; unset if it is gone.
  void wrote(const Name& service, std::optional<EndpointSlice> slice);

 private:
  struct Source {
    Symbol ns;
    State state = State::Reading;
    std::set<Name> unlisted;  // Known before the list that is under way, and not yet in it.
    std::optional<kube::Reflector> reflector;
  };

  template <typename Object>
  void follow(kube::Client& client, kube::Collection collection, const std::map<Name, Object>& known,
              void (ServiceStore::*take)(const Name&, json::View));
  /// An empty view is for one that is gone.
  void takeService(const Name& name, json::View object);
  void takeSlice(const Name& name, json::View object);
  void putSlice(const Name& name, std::optional<EndpointSlice> slice);

  Listener listener_;
  std::map<Name, Service> services_;
  std::map<Name, EndpointSlice> slices_;
  std::multimap<Name, const EndpointSlice*> podSlices_;  // By Service.
  std::deque<Source> sources_;
};

}  // namespace downscaler::activator
