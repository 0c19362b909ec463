#pragma once

#include <memory>

#include "downscaler/kube/access.hpp"
#include "downscaler/kube/http.hpp"

namespace boost::asio::ssl {
class context;
}

namespace downscaler::kube {

using TlsContext = std::shared_ptr<boost::asio::ssl::context>;

/// Throws InputError if a certificate or key is unusable.
TlsContext makeTlsContext(const Access& access, const ClientCertificate& certificate);

/// One HTTP/1.1 connection, which opens on first use and carries one exchange at a time.
class Connection {
 public:
  struct Exchange {
    std::string bytes;
    std::function<bool(std::string_view)> onBytes;
    Seconds timeout{};       ///< For each step, until the reply begins.
    Seconds silenceLimit{};  ///< Between parts of the reply.
    std::function<void(Response)> done;
  };

  Connection(Loop& loop, const Endpoint& endpoint, TlsContext tls);

  /// The exchange holds on to the socket until `done` has run, which is never at once.
  void start(Exchange exchange);
  [[nodiscard]] bool reusable() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace downscaler::kube
