#include "connection.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <cstdlib>
#include <utility>

#include "downscaler/net/reply_parser.hpp"
#include "downscaler/support/error.hpp"

namespace downscaler::net {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

namespace {

/// OpenSSL knows only where the distribution that built it keeps them.
void trustTheSystemsAuthorities(asio::ssl::context& context) {
  context.set_default_verify_paths();
  if (std::getenv("SSL_CERT_FILE") != nullptr) return;  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  for (const auto* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (SSL_CTX_load_verify_file(context.native_handle(), bundle) == 1) break;
  }
  ERR_clear_error();
}

}  // namespace

TlsContext makeTlsContext(const TlsSettings& settings) {
  const auto& [authority, insecure, certificate] = settings;
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_verify_mode(insecure ? asio::ssl::verify_none : asio::ssl::verify_peer);
  // As in Go, a listed certificate is trusted even if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context->native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
  std::string_view step = "the certificate authority";
  try {
    if (authority.empty()) {
      trustTheSystemsAuthorities(*context);
    } else {
      context->add_certificate_authority(asio::buffer(authority));
    }
    if (certificate.key.empty()) return context;
    step = "the client certificate";
    context->use_certificate_chain(asio::buffer(certificate.certificate));
    step = "the client key";
    context->set_password_callback([](std::size_t, asio::ssl::context::password_purpose) { return std::string(); });
    context->use_private_key(asio::buffer(certificate.key), asio::ssl::context::pem);
  } catch (const boost::system::system_error& error) {
    throw InputError(fmt::format("{} is not usable PEM: {}", step, error.code().message()));
  }
  return context;
}

class Connection::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(SystemLoop& loop, const Endpoint& endpoint, TlsContext tls)
      : loop_(loop),
        endpoint_(endpoint),
        tls_(std::move(tls)),
        resolver_(loop.context()),
        stream_(loop.context(), *tls_),
        timer_(loop) {}

  void start(Exchange exchange) {
    exchange_ = std::move(exchange);
    response_ = {};
    if (reusable_) {
      reusable_ = false;
      return sendRequest();
    }
    const auto& address = endpoint_.proxy ? endpoint_.proxy->address : endpoint_.address;
    allow(exchange_.timeout);
    resolver_.async_resolve(
        address.host, address.port,
        [self = shared_from_this()](error_code error, const tcp::resolver::results_type& found) {
          if (self->failed(error, "cannot resolve the host")) return;
          asio::async_connect(self->socket(), found, [self](error_code refusal, const tcp::endpoint&) {
            if (!self->failed(refusal, self->endpoint_.proxy ? "cannot connect to the proxy" : "cannot connect"))
              self->connected();
          });
        });
  }

  [[nodiscard]] bool reusable() const { return reusable_; }

  void abandon() {
    exchange_ = {};
    timer_.cancel();
    error_code ignored;
    ignored = socket().close(ignored);
  }

 private:
  using Step = void (Impl::*)();
  using Handler = std::function<void(error_code, std::size_t)>;

  tcp::socket& socket() { return stream_.next_layer(); }

  /// Most steps only move the deadline back, which needs no new timer.
  void allow(Seconds time) {
    allowed_ = time;
    deadline_ = loop_.now() + time;
    if (!timer_.pending() || deadline_ < timerAt_) armTimer();
  }

  void armTimer() {
    timerAt_ = deadline_;
    timer_.after(deadline_ - loop_.now(), [this] {
      if (!exchange_.done) return;
      if (timerAt_ < deadline_) return armTimer();
      response_.timedOut = true;
      response_.error = "no answer in " + formatDuration(allowed_);
      finish();
    });
  }

  bool failed(error_code error, std::string_view doing) {
    if (!exchange_.done) return true;
    if (!error) return false;
    response_.error = fmt::format("{}: {}", doing, error.message());
    finish();
    return true;
  }

  void finish() {
    const auto self = shared_from_this();
    reusable_ = response_.error.empty() && parser_ != nullptr && parser_->keepsAlive();
    parser_.reset();
    if (error_code ignored; !reusable_) ignored = socket().close(ignored);
    auto response = std::move(response_);
    std::exchange(exchange_, {}).done(response);
    // The next page of a list is asked for at once, and a fresh buffer for it would cost a page fault every 4 KiB.
    if (exchange_.done && !exchange_.onBytes) {
      response.body.clear();
      response_.body.swap(response.body);
    }
  }

  void connected() {
    // Without HTTP/2 pings, only the kernel can notice a peer that has vanished.
    const auto set = [&](int level, int option, int value) {
      ::setsockopt(socket().native_handle(), level, option, &value, sizeof value);
    };
    set(IPPROTO_TCP, TCP_NODELAY, 1);
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set(IPPROTO_TCP, TCP_KEEPCNT, 3);
    if (!endpoint_.proxy) return handshake();
    const auto& authorization = endpoint_.proxy->authorization;
    auto request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", endpoint_.address.authority(),
                               authorization.empty() ? "" : fmt::format("Proxy-Authorization: {}\r\n", authorization));
    parser_ = std::make_unique<ReplyParser>(response_, nullptr, true);
    send(std::move(request), &Impl::tunnelled);
  }

  void tunnelled() {
    if (response_.ok()) {
      response_ = {};
      return handshake();
    }
    response_ = {.error = fmt::format("the proxy refused the tunnel: {}", response_.describe())};
    finish();
  }

  void handshake() {
    if (!endpoint_.tls) return sendRequest();
    auto* ssl = stream_.native_handle();
    // OpenSSL checks the name with the chain. An IP address is checked as one, and is not sent as SNI.
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), endpoint_.serverName.c_str()) != 1) {
      auto name = endpoint_.serverName;
      if (SSL_set1_host(ssl, name.c_str()) != 1 && failed(asio::error::invalid_argument, "bad TLS server name")) return;
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
    }
    stream_.async_handshake(asio::ssl::stream_base::client, [self = shared_from_this(), ssl](error_code error) {
      const auto result = SSL_get_verify_result(ssl);
      const auto doing = result == X509_V_OK
                             ? "TLS failed"
                             : fmt::format("the certificate is not valid for {} ({})", self->endpoint_.serverName,
                                           X509_verify_cert_error_string(result));
      if (self->failed(error, doing)) return;
      self->encrypted_ = true;
      self->sendRequest();
    });
  }

  void sendRequest() {
    parser_ = std::make_unique<ReplyParser>(response_, exchange_.onBytes, false, exchange_.bodyLimit);
    send(std::move(exchange_.bytes), &Impl::finish);
  }

  void send(std::string bytes, Step afterReply) {
    allow(exchange_.timeout);
    outgoing_ = std::move(bytes);
    Handler handler = [self = shared_from_this(), afterReply](error_code error, std::size_t) {
      if (!self->failed(error, "the connection broke")) self->receive(afterReply);
    };
    if (encrypted_) return asio::async_write(stream_, asio::buffer(outgoing_), std::move(handler));
    asio::async_write(socket(), asio::buffer(outgoing_), std::move(handler));
  }

  void receive(Step afterReply) {
    Handler handler = [self = shared_from_this(), afterReply](error_code error, std::size_t size) {
      self->received(error, size, afterReply);
    };
    if (encrypted_) return stream_.async_read_some(asio::buffer(block_), std::move(handler));
    socket().async_read_some(asio::buffer(block_), std::move(handler));
  }

  void received(error_code error, std::size_t size, Step afterReply) {
    if (!exchange_.done) return;
    const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
    if (closed ? parser_->endOfStream() : (!error && parser_->feed({block_.data(), size})))
      return (this->*afterReply)();
    if (failed(error, "the connection broke")) return;
    allow(exchange_.silenceLimit);
    receive(afterReply);
  }

  Loop& loop_;
  Endpoint endpoint_;
  TlsContext tls_;
  tcp::resolver resolver_;
  asio::ssl::stream<tcp::socket> stream_;
  Timer timer_;
  TimePoint timerAt_;
  TimePoint deadline_;
  Seconds allowed_{};
  Exchange exchange_;
  Response response_;
  std::unique_ptr<ReplyParser> parser_;

  std::string outgoing_;
  std::array<char, 8192> block_{};
  bool encrypted_ = false;
  bool reusable_ = false;
};

Connection::Connection(SystemLoop& loop, const Endpoint& endpoint, TlsContext tls)
    : impl_(std::make_shared<Impl>(loop, endpoint, std::move(tls))) {}
Connection::~Connection() { impl_->abandon(); }
void Connection::start(Exchange exchange) { impl_->start(std::move(exchange)); }
bool Connection::reusable() const { return impl_->reusable(); }

}  // namespace downscaler::net
