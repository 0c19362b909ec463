#include "downscaler/net/http_client.hpp"

#include <fmt/core.h>

#include <utility>

#include "connection.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::net {
namespace {

// Kubernetes closes idle connections at 90 s, and middleboxes forget them in silence.
constexpr Seconds longestIdle{45};

}  // namespace

struct HttpClient::Pool {
  struct Idle {
    std::unique_ptr<Connection> connection;
    TimePoint since;
  };

  SystemLoop& loop;
  Endpoint endpoint;
  TlsSettings settings;
  TlsContext tls;
  std::string headers;
  std::vector<Idle> idle;
};

class HttpClient::Call final : public Pending {
 public:
  Call(Pool& pool, const Request& request, Done done) : pool_(pool), request_(request), done_(std::move(done)) {
    bytes_ = fmt::format("{} {}{} HTTP/1.1\r\n{}Accept: {}\r\n", request.method, pool.endpoint.basePath, request.path,
                         pool.headers, request.accept);
    if (!request.body.empty())
      bytes_ += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", request.contentType, request.body.size());
    bytes_.append("\r\n").append(request.body);
    start();
  }

 private:
  void start() {
    std::erase_if(pool_.idle,
                  [oldest = pool_.loop.now() - longestIdle](const auto& idle) { return idle.since < oldest; });
    reused_ = !pool_.idle.empty();
    tls_ = pool_.tls;
    connection_ = reused_ ? std::move(pool_.idle.back().connection)
                          : std::make_unique<Connection>(pool_.loop, pool_.endpoint, tls_);
    if (reused_) pool_.idle.pop_back();
    connection_->start({.bytes = bytes_,
                        .onBytes = request_.onBytes,
                        .timeout = request_.timeout,
                        .silenceLimit = std::max(request_.timeout, request_.silenceLimit),
                        .bodyLimit = request_.bodyLimit,
                        .done = [this](const Response& response) { finish(response); }});
  }

  void finish(const Response& response) {
    if (connection_->reusable() && tls_ == pool_.tls) pool_.idle.push_back({std::move(connection_), pool_.loop.now()});
    // What broke one connection has probably broken the others.
    if (!response.error.empty()) pool_.idle.clear();
    if (reused_ && response.status == 0 && !response.timedOut) return start();
    std::exchange(done_, nullptr)(response);
  }

  Pool& pool_;
  const Request& request_;
  Done done_;
  std::string bytes_;
  TlsContext tls_;
  std::unique_ptr<Connection> connection_;
  bool reused_ = false;
};

HttpClient::HttpClient(SystemLoop& loop, Endpoint endpoint, const TlsSettings& tls)
    : pool_(std::make_unique<Pool>(Pool{loop, std::move(endpoint), tls, makeTlsContext(tls)})) {
  setHeaders({});
}

HttpClient::~HttpClient() = default;

void HttpClient::setTls(const TlsSettings& tls) {
  if (tls == pool_->settings) return;
  pool_->tls = makeTlsContext(tls);
  pool_->settings = tls;
  pool_->idle.clear();
}

void HttpClient::setHeaders(const Headers& headers) {
  auto lines = fmt::format("Host: {}\r\n", pool_->endpoint.address.authority());
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      throw InputError(fmt::format("the value for the {} header has a line break", name));
    lines += fmt::format("{}: {}\r\n", name, value);
  }
  pool_->headers = std::move(lines);
}

Handle HttpClient::send(const Request& request, Done done) {
  return std::make_unique<Call>(*pool_, request, std::move(done));
}

}  // namespace downscaler::net
