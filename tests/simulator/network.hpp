#pragma once

#include "api_server.hpp"
#include "virtual_loop.hpp"

namespace downscaler::simulator {

/// What befalls one request.
struct Fault {
  enum class Kind : std::uint8_t {
    None,
    Refused,     ///< With `status`, before the server sees it.
    FailsAfter,  ///< With `status`, though the server has carried it out.
    Garbled,     ///< The same, with a 200 that is not what was asked for.
    RequestLost,
    ReplyLost,
    RequestLate,  ///< It may reach the server after the client has given up.
    ReplyLate,    ///< A watch lags throughout.
    StaleList,
  };
  Kind kind = Kind::None;
  int status = 0;
  std::optional<Duration> delay;  ///< Of a late request, unless that is left to chance.

  [[nodiscard]] std::string describe() const;
};

/// The way from the daemons to the API server.
class Network final : public net::Transport {
 public:
  Network(VirtualLoop& loop, ApiServer& server) : loop_(loop), server_(server) {}

  [[nodiscard]] net::Handle send(const net::Request& request, Done done) override;

  /// Breaks every watch.
  void cut();
  /// The watches that are open deliver nothing more, and stay open.
  void silence();
  /// While it is down, connections are refused, and requests that are still on their way are lost.
  void setDown(bool down);

  /// Those that deliver on time, without the watch of definitions, which comes and goes.
  [[nodiscard]] std::size_t healthyWatches() const;

  /// Sees every request.
  std::function<Fault(const net::Request&)> rule;

 private:
  struct Exchange;
  class Call;
  using ExchangePtr = std::shared_ptr<Exchange>;

  Duration latency() { return Millis(1) + loop_.upTo(Millis(20)); }
  void arrive(const ExchangePtr& exchange, Fault fault);
  void openWatch(const ExchangePtr& exchange);
  /// In order, behind whatever else is on its way to that client.
  void deliver(const ExchangePtr& exchange, net::Task task);
  void reply(const ExchangePtr& exchange, net::Response response);
  void timeOut(const ExchangePtr& exchange, Seconds after);

  VirtualLoop& loop_;
  ApiServer& server_;
  bool down_ = false;
  unsigned outages_ = 0;
  std::list<std::weak_ptr<Exchange>> watches_;
};

}  // namespace downscaler::simulator
