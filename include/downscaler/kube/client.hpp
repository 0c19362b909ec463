#pragma once

#include <map>
#include <memory>

#include "downscaler/kube/access.hpp"
#include "downscaler/kube/http.hpp"
#include "downscaler/kube/pacing.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::kube {

struct ClientOptions {
  std::string userAgent = "downscaler";
  Seconds timeout{10};
  /// The server ends each watch after this long, or up to twice as long.
  Seconds watchTimeout{300};
  double qps = 0;
  double burst = 0;
};

/// Sends requests to one API server over kept-alive connections.
class Client {
 public:
  using Done = std::function<void(const Response&)>;

  /// Throws InputError if a certificate or key is unusable.
  Client(Loop& loop, Access access, ClientOptions options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// `done` runs once, and never before this returns. The request is repeated only after a 401 that fresh
  /// credentials may cure, or if a kept connection turns out to be closed; so it must be safe to repeat.
  void send(Request request, Done done);
  /// For commands: runs the loop until the reply is there, and tries a few times if the server is overloaded.
  Response fetch(const Request& request);

  /// Parses a reply or a watch event. The view lasts until the next call. Throws InputError.
  json::View parse(std::string_view text);

  [[nodiscard]] Loop& loop() const;
  [[nodiscard]] const Access& access() const;
  [[nodiscard]] const ClientOptions& options() const;
  [[nodiscard]] const TokenBucket& rateLimit() const;
  /// How many requests ended with each status; 0 stands for no reply.
  [[nodiscard]] const std::map<int, std::uint64_t>& statusCounts() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace downscaler::kube
