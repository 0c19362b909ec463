#pragma once

#include <memory>

#include "downscaler/net/http_client.hpp"

namespace boost::asio::ssl {
class context;
}

namespace downscaler::net {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

/// Throws InputError if a certificate or key is unusable.
TlsContext makeTlsContext(const TlsSettings& settings);

/// One HTTP/1.1 connection, which opens on first use and carries one exchange at a time.
class Connection {
 public:
  struct Exchange {
    std::string bytes;
    std::function<bool(std::string_view)> onBytes;
    Seconds timeout{};       ///< For each step, until the reply begins.
    Seconds silenceLimit{};  ///< Between parts of the reply.
    std::size_t bodyLimit = maxBodyBytes;
    std::function<void(const Response&)> done;
  };

  Connection(SystemLoop& loop, const Endpoint& endpoint, TlsContext tls);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Ends any exchange, with no call of `done`.
  ~Connection();

  /// `done` never runs at once.
  void start(Exchange exchange);
  [[nodiscard]] bool reusable() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace downscaler::net
