#include "downscaler/kube/client.hpp"

#include <fmt/core.h>

#include <deque>
#include <list>
#include <utility>

#include "connection.hpp"
#include "credentials.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::kube {
namespace {

// The server closes idle connections at 90 s, and middleboxes forget them in silence.
constexpr Seconds longestIdle{45};
constexpr Seconds authorityLifetime{300};
constexpr std::size_t mostAtOnce = 16;
// Twice what the API server accepts, so that no object of one team's can make a whole list unreadable.
constexpr std::size_t deepestReply = 20'000;

}  // namespace

class Client::Impl {
 public:
  Impl(Loop& eventLoop, Access clusterAccess, ClientOptions clientOptions)
      : loop(eventLoop),
        access(std::move(clusterAccess)),
        options(std::move(clientOptions)),
        bucket(options.qps, options.burst) {
    refreshTls();
  }

  void send(Request request, Done done) {
    auto call = std::make_shared<Call>(Call{.request = std::move(request), .done = std::move(done)});
    if (call->request.urgent) return begin(call);
    call->notBefore = Steady::now() + bucket.reserve(Steady::now());
    queue_.push_back(std::move(call));
    pump();
  }

  Loop& loop;
  const Access access;
  const ClientOptions options;
  TokenBucket bucket;
  json::Parser parser{deepestReply};
  std::map<int, std::uint64_t> statusCounts;

 private:
  struct Call {
    Request request;
    Done done;
    Steady::time_point notBefore;
    std::uint64_t credentialGeneration = 0;
    bool reauthenticated = false;
    bool counted = false;
  };
  using CallPtr = std::shared_ptr<Call>;

  struct Idle {
    std::shared_ptr<Connection> connection;
    Steady::time_point since;
  };

  void pump() {
    while (!queue_.empty() && underWay_ < mostAtOnce) {
      if (const auto wait = queue_.front()->notBefore - Steady::now(); wait > Steady::duration(0))
        return pacer_.after(wait, [this] { pump(); });
      const auto call = std::move(queue_.front());
      queue_.pop_front();
      call->counted = !call->request.onBytes;
      underWay_ += call->counted ? 1 : 0;
      begin(call);
    }
  }

  void begin(const CallPtr& call) {
    credentials_.ensure([this, call](std::string error) {
      try {
        if (error.empty()) return exchange(call);
      } catch (const InputError& unusable) {
        error = unusable.what();
      }
      loop.post([this, call, error] { complete(call, {.error = error}); });
    });
  }

  void refreshTls() {
    const bool newCertificate = certificate_ != credentials_.certificate();
    const bool authorityIsOld = !access.authorityFile.empty() && Steady::now() > tlsMade_ + authorityLifetime;
    if (tls_ != nullptr && !newCertificate && !authorityIsOld) return;
    tls_ = makeTlsContext(access, credentials_.certificate());
    tlsMade_ = Steady::now();
    certificate_ = credentials_.certificate();
    idle_.clear();
  }

  [[nodiscard]] std::string serialize(const Request& request) const {
    auto bytes = fmt::format("{} {}{} HTTP/1.1\r\n", request.method, access.endpoint.basePath, request.path);
    const auto header = [&](std::string_view name, std::string_view value) {
      if (value.find_first_of("\r\n") != std::string_view::npos)
        throw InputError(fmt::format("the value for the {} header has a line break", name));
      bytes.append(name).append(": ").append(value).append("\r\n");
    };
    header("Host", access.endpoint.address.authority());
    header("User-Agent", options.userAgent);
    header("Accept", request.accept);
    if (!credentials_.token().empty()) header("Authorization", "Bearer " + credentials_.token());
    for (const auto& [name, value] : access.impersonation) header(name, value);
    if (!request.body.empty()) {
      header("Content-Type", request.contentType);
      header("Content-Length", std::to_string(request.body.size()));
    }
    return bytes.append("\r\n").append(request.body);
  }

  void exchange(const CallPtr& call) {
    refreshTls();
    auto bytes = serialize(call->request);
    std::erase_if(idle_, [oldest = Steady::now() - longestIdle](const Idle& idle) { return idle.since < oldest; });
    const bool reused = !idle_.empty();
    auto connection = reused ? idle_.back().connection : std::make_shared<Connection>(loop, access.endpoint, tls_);
    if (reused) idle_.pop_back();
    call->credentialGeneration = credentials_.generation();
    // An urgent request has to leave time for another try.
    const auto timeout = call->request.urgent ? std::min(options.timeout, Seconds(4)) : options.timeout;
    // The callback must not own the connection, which owns the callback.
    const auto place = busy_.insert(busy_.end(), connection);
    connection->start({.bytes = std::move(bytes),
                       .onBytes = call->request.onBytes,
                       .timeout = timeout,
                       .silenceLimit = std::max(timeout, call->request.silenceLimit),
                       .done = [this, call, place, reused, tls = tls_](const Response& response) {
                         if ((*place)->reusable() && tls == tls_)
                           idle_.push_back({.connection = *place, .since = Steady::now()});
                         busy_.erase(place);
                         exchanged(call, response, reused);
                       }});
  }

  void exchanged(const CallPtr& call, const Response& response, bool reused) {
    // What broke one connection has probably broken the others.
    if (!response.error.empty()) idle_.clear();
    if (reused && response.status == 0 && !response.timedOut) return begin(call);
    if (response.status == status::unauthorized && !std::exchange(call->reauthenticated, true) &&
        credentials_.refused(call->credentialGeneration)) {
      return begin(call);
    }
    complete(call, response);
  }

  void complete(const CallPtr& call, const Response& response) {
    ++statusCounts[response.status];
    if (log::debugging())
      log::debug(
          fmt::format("{} {}: {} {}", call->request.method, call->request.path, response.status, response.error));
    underWay_ -= call->counted ? 1 : 0;
    pump();
    call->done(response);
  }

  Credentials credentials_{loop, access};
  Timer pacer_{loop};
  TlsContext tls_;
  Steady::time_point tlsMade_;
  ClientCertificate certificate_;
  std::deque<CallPtr> queue_;
  std::vector<Idle> idle_;
  std::list<std::shared_ptr<Connection>> busy_;
  std::size_t underWay_ = 0;
};

Client::Client(Loop& loop, Access access, ClientOptions options)
    : impl_(std::make_unique<Impl>(loop, std::move(access), std::move(options))) {}
Client::~Client() = default;

void Client::send(Request request, Done done) { impl_->send(std::move(request), std::move(done)); }

Response Client::fetch(const Request& request) {
  constexpr unsigned mostTries = 3;
  for (unsigned tries = 1;; ++tries) {
    std::optional<Response> reply;
    send(request, [&](const Response& response) { reply = response; });
    loop().runUntil([&] { return reply.has_value(); });
    auto response = std::move(reply).value_or(Response{});
    if (!response.overloaded() || response.timedOut || tries == mostTries) return response;
    loop().pause(std::max<Millis>(response.retryAfter, backoff(tries, Millis(200), Seconds(2))));
  }
}

json::View Client::parse(std::string_view text) { return impl_->parser.parse(text); }
Loop& Client::loop() const { return impl_->loop; }
const Access& Client::access() const { return impl_->access; }
const ClientOptions& Client::options() const { return impl_->options; }
const TokenBucket& Client::rateLimit() const { return impl_->bucket; }
const std::map<int, std::uint64_t>& Client::statusCounts() const { return impl_->statusCounts; }

}  // namespace downscaler::kube
