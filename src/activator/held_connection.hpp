#pragma once

#include "service_proxy.hpp"

namespace downscaler::activator {

/// One connection, from its first byte to its last. Nothing that it sends chooses where we connect.
class ServiceProxy::HeldConnection {
 public:
  HeldConnection(ServiceProxy& proxy, std::unique_ptr<net::Stream> stream, Symbol portName);
  HeldConnection(const HeldConnection&) = delete;
  HeldConnection& operator=(const HeldConnection&) = delete;
  ~HeldConnection();

  /// `place` is where the proxy keeps it.
  void start(std::list<HeldConnection>::iterator place);
  /// The proxy's backend has changed.
  void reconsider();
  /// It is its turn.
  void connect();
  /// Once a second: it drops a client that has left, and asks again for what the others need.
  void check();
  void reject(std::string_view why);

 private:
  enum class Stage : std::uint8_t { Screening, Reading, Held, Queued, Connecting, Proxying, Closing };

  void enter(Stage stage);
  /// Goes on only with a caller that the NetworkPolicies admit. It is null until it has been looked up.
  void screen(const std::shared_ptr<const Caller>& caller);
  void screenAgain();
  void admit();
  void readMore();
  void received(std::string_view more);
  void firstByteTimedOut();
  void decide(const FirstBytes& firstBytes);
  void extendStayIfBusy();
  void identifyCaller(const FirstBytes& firstBytes);
  [[nodiscard]] bool mayWake(FirstBytes::Sort sort) const;
  [[nodiscard]] bool clientHasLeft() const;
  void timedOut();
  void hold();
  void queue();
  void connected(bool succeeded);
  void answer(const Reply& reply);
  void writeAndClose(std::string bytes);
  void close();
  [[nodiscard]] bool hasPod() const { return proxy_.podsFor(portName_) != nullptr; }
  std::string takeBytes();

  ServiceProxy& proxy_;
  ProxyContext& context_;
  std::unique_ptr<net::Stream> stream_;
  Symbol portName_;
  net::Timer timer_;
  net::TimePoint acceptedAt_;
  std::string bytes_;
  Visitor visitor_;  // It has a caller once it is known to be user traffic.
  std::shared_ptr<Callers::OnIdentified> onIdentified_;
  std::uint64_t relayedAtLastCheck_ = 0;
  std::list<HeldConnection>::iterator place_;
  std::list<HeldConnection*>::iterator placeInQueue_;
  Stage stage_ = Stage::Screening;
  bool isHttp_ = false;
  bool isForm_ = false;
  bool wantsBody_ = true;
};

}  // namespace downscaler::activator
