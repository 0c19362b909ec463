#pragma once

#include "service_proxy.hpp"

namespace downscaler::activator {

/// One connection, from its first byte to its last. Nothing that it sends chooses where we connect.
class ServiceProxy::HeldConnection {
 public:
  HeldConnection(ServiceProxy& proxy, net::Stream stream, Symbol portName);
  HeldConnection(const HeldConnection&) = delete;
  HeldConnection& operator=(const HeldConnection&) = delete;
  ~HeldConnection();

  /// `place` is where the proxy keeps it.
  void start(std::list<HeldConnection>::iterator place);
  /// The proxy's backend has changed.
  void reconsider();
  /// It is its turn.
  void connect();
  void reject();

 private:
  enum class Stage : std::uint8_t { Reading, Held, Queued, Connecting, Proxying, Closing };

  void enter(Stage stage);
  void readMore();
  void received(std::string_view more);
  void firstByteTimedOut();
  void decide(const FirstBytes& firstBytes);
  void hold();
  void queue();
  void connected(bool succeeded);
  void answer(const Reply& reply);
  void writeAndClose(std::string bytes);
  void close();
  [[nodiscard]] bool hasPod() const { return proxy_.backend_.pods.contains(portName_); }
  std::string takeBytes();

  ServiceProxy& proxy_;
  ProxyContext& context_;
  net::Stream stream_;
  Symbol portName_;
  net::Timer timer_;
  net::TimePoint acceptedAt_;
  std::string bytes_;
  std::list<HeldConnection>::iterator place_;
  std::list<HeldConnection*>::iterator placeInQueue_;
  Stage stage_ = Stage::Reading;
  bool isHttp_ = false;
  bool wantsBody_ = true;
};

}  // namespace downscaler::activator
