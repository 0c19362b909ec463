#pragma once

#include <memory>
#include <string>

#include "downscaler/net/system_loop.hpp"

namespace downscaler::net {

/// Answers GET requests from probes and scrapers, one for each connection.
class HttpServer {
 public:
  struct Reply {
    unsigned status = 200;
    std::string body;
    std::string contentType = "text/plain; charset=utf-8";
  };
  using Handler = std::function<Reply(std::string_view path)>;

  /// An empty address is all of them. Throws std::runtime_error if it cannot listen.
  HttpServer(SystemLoop& loop, const std::string& address, std::uint16_t port, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace downscaler::net
