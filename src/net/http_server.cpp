#include "downscaler/net/http_server.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <deque>

namespace downscaler::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t maxRequestBytes = 8192;
constexpr Seconds maxConnectionTime{10};
constexpr std::size_t maxConnections = 32;

class Visit : public std::enable_shared_from_this<Visit> {
 public:
  Visit(Loop& loop, tcp::socket socket) : socket_(std::move(socket)), deadline_(loop) {
    parser_.header_limit(maxRequestBytes);
  }

  void start(const HttpServer::Handler& handler) {
    deadline_.after(maxConnectionTime, [this] { close(); });
    http::async_read(socket_, buffer_, parser_, [self = shared_from_this(), &handler](error_code error, std::size_t) {
      if (self->socket_.is_open()) self->send(self->answer(error, handler));
    });
  }

  void close() {
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 private:
  [[nodiscard]] HttpServer::Reply answer(error_code error, const HttpServer::Handler& handler) const {
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return {.status = 431, .body = "the request is larger than 8 KiB\n"};
    if (error) return {.status = 400, .body = "expected a GET request with no body\n"};
    const auto& request = parser_.get();
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return {.status = 405, .body = "only GET and HEAD\n"};
    const std::string_view target = request.target();
    return handler(target.substr(0, target.find('?')));
  }

  void send(HttpServer::Reply reply) {
    response_.result(reply.status);
    response_.set(http::field::content_type, reply.contentType);
    response_.keep_alive(false);
    response_.content_length(reply.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(reply.body);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code, std::size_t) {});
  }

  tcp::socket socket_;
  Timer deadline_;
  boost::beast::flat_buffer buffer_{maxRequestBytes};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

class HttpServer::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(SystemLoop& loop, const std::string& address, std::uint16_t port, Handler handler)
      : loop_(loop), acceptor_(loop.context()), pause_(loop), handler_(std::move(handler)) {
    tcp::endpoint endpoint(address.empty() ? asio::ip::address_v6::any() : asio::ip::make_address(address), port);
    if (error_code noIpv6; acceptor_.open(endpoint.protocol(), noIpv6) && address.empty()) {
      endpoint.address(asio::ip::address_v4::any());
      acceptor_.open(tcp::v4());
    }
    if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false));
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
  }

  void close() {
    error_code ignored;
    ignored = acceptor_.close(ignored);
    pause_.cancel();
    for (const auto& weak : visits_) {
      if (const auto visit = weak.lock()) visit->close();
    }
  }

  void accept() {
    acceptor_.async_accept([this, self = shared_from_this()](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return pause_.after(Seconds(1), [this] { accept(); });
      // The oldest gives way, so that idle connections cannot lock the kubelet's probe out.
      std::erase_if(visits_, [](const auto& visit) { return visit.expired(); });
      if (visits_.size() >= maxConnections) {
        visits_.front().lock()->close();
        visits_.pop_front();
      }
      const auto visit = std::make_shared<Visit>(loop_, std::move(socket));
      visits_.push_back(visit);
      visit->start(handler_);
      accept();
    });
  }

 private:
  Loop& loop_;
  tcp::acceptor acceptor_;
  Timer pause_;
  Handler handler_;
  std::deque<std::weak_ptr<Visit>> visits_;
};

HttpServer::HttpServer(SystemLoop& loop, const std::string& address, std::uint16_t port, Handler handler) {
  try {
    impl_ = std::make_shared<Impl>(loop, address, port, std::move(handler));
    impl_->accept();
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(error.code().message());
  }
}

HttpServer::~HttpServer() { impl_->close(); }

}  // namespace downscaler::net
