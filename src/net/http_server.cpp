#include "downscaler/net/http_server.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>

#include "downscaler/support/text.hpp"

namespace downscaler::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr Seconds timeToAsk{10};
constexpr Seconds timeToAnswer{60};
constexpr Seconds timeToTakeAReply{30};

class Visit;
using Visits = std::list<std::shared_ptr<Visit>>;

class Visit final : public Responder, public std::enable_shared_from_this<Visit> {
 public:
  Visit(Loop& loop, tcp::socket socket, const HttpServer::Options& options, Visits& passing, Visits& endless)
      : socket_(std::move(socket)), deadline_(loop), options_(options), list_(&passing), endless_(endless) {
    parser_->header_limit(options.mostHeadBytes);
    parser_->body_limit(options.mostBodyBytes);
  }

  void start(const HttpServer::Handler& handler) {
    place_ = list_->insert(list_->end(), shared_from_this());
    closeAfter(timeToAsk);
    http::async_read(socket_, buffer_, *parser_, [self = shared_from_this(), &handler](error_code error, std::size_t) {
      if (self->socket_.is_open()) self->answer(error, handler);
    });
  }

  void close() {
    if (!socket_.is_open()) return;
    const auto self = weak_from_this().lock();
    error_code ignored;
    ignored = socket_.close(ignored);
    deadline_.cancel();
    work_.reset();
    list_->erase(place_);
  }

  void reply(HttpReply reply) override {
    reply.fields.emplace_back("Content-Length", std::to_string(reply.body.size()));
    if (onlyHead_) reply.body.clear();
    reply.body.insert(0, headOf(reply));
    send(std::move(reply.body), [this] {
      // Closing on input that we have not read would lose the reply.
      error_code ignored;
      ignored = socket_.shutdown(tcp::socket::shutdown_send, ignored);
      closeAfter(timeToAsk);
      closeWithClient();
    });
  }

  void begin(HttpReply start, Task onSent) override {
    endless_.splice(endless_.end(), *std::exchange(list_, &endless_), place_);
    closeWithClient();
    send(headOf(start) + start.body, std::move(onSent));
  }

  void send(std::string more, Task onSent) override {
    outgoing_ = std::move(more);
    closeAfter(timeToTakeAReply);
    asio::async_write(socket_, asio::buffer(outgoing_),
                      [this, self = shared_from_this(), onSent = std::move(onSent)](error_code error, std::size_t) {
                        if (error || !socket_.is_open()) return close();
                        deadline_.cancel();
                        std::string().swap(outgoing_);
                        onSent();
                      });
  }

 private:
  void closeAfter(Seconds time) {
    deadline_.after(time, [this] { close(); });
  }

  void closeWithClient() {
    static std::array<char, 4096> discarded;
    socket_.async_read_some(asio::buffer(discarded), [self = shared_from_this()](error_code error, std::size_t) {
      error ? self->close() : self->closeWithClient();
    });
  }

  void answer(error_code error, const HttpServer::Handler& handler) {
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      return reply({431, fmt::format("the request's head is over the limit of {} bytes\n", options_.mostHeadBytes)});
    if (error == http::error::body_limit)
      return reply({413, fmt::format("the request's body is over the limit of {} bytes\n", options_.mostBodyBytes)});
    if (error) return reply({status::badRequest, "this is not an HTTP request\n"});

    auto message = parser_->release();
    parser_.reset();
    buffer_ = {};
    const std::string_view target = message.target();
    HttpRequest request{
        {.method = message.method_string()}, std::string(target.substr(0, target.find('?'))), message.body()};
    for (const auto& field : message) request.fields.emplace_back(text::lower(field.name_string()), field.value());
    onlyHead_ = request.method == "HEAD";
    if (onlyHead_) request.method = "GET";
    closeAfter(timeToAnswer);
    work_ = handler(request, *this);
  }

  [[nodiscard]] std::string headOf(const HttpReply& reply) const {
    const std::string_view reason = http::obsolete_reason(http::int_to_status(static_cast<unsigned>(reply.status)));
    auto head = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nConnection: close\r\n", reply.status, reason,
                            reply.contentType);
    for (const auto* fields : {&options_.fields, &reply.fields}) {
      for (const auto& [name, value] : *fields) head += fmt::format("{}: {}\r\n", name, value);
    }
    return head + "\r\n";
  }

  tcp::socket socket_;
  Timer deadline_;
  const HttpServer::Options& options_;
  Visits* list_;
  Visits& endless_;
  Visits::iterator place_;
  boost::beast::flat_buffer buffer_{options_.mostHeadBytes};
  std::optional<http::request_parser<http::string_body>> parser_{std::in_place};
  std::string outgoing_;
  bool onlyHead_ = false;
  Handle work_;
};

}  // namespace

class HttpServer::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(SystemLoop& loop, Options options, Handler handler)
      : loop_(loop),
        options_(std::move(options)),
        acceptor_(loop.context()),
        pause_(loop),
        handler_(std::move(handler)) {
    const auto& address = options_.address;
    tcp::endpoint endpoint(address.empty() ? asio::ip::address_v6::any() : asio::ip::make_address(address),
                           options_.port);
    if (error_code noIpv6; acceptor_.open(endpoint.protocol(), noIpv6) && address.empty()) {
      endpoint.address(asio::ip::address_v4::any());
      acceptor_.open(tcp::v4());
    }
    if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false));
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
  }

  [[nodiscard]] std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

  void close() {
    error_code ignored;
    ignored = acceptor_.close(ignored);
    pause_.cancel();
    for (const auto* visits : {&passing_, &endless_}) {
      while (!visits->empty()) visits->front()->close();
    }
  }

  void accept() {
    acceptor_.async_accept([this, self = shared_from_this()](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return pause_.after(Seconds(1), [this] { accept(); });
      // The oldest gives way, so that idle connections cannot lock the kubelet's probe out.
      if (passing_.size() >= options_.mostConnections) passing_.front()->close();
      error = socket.set_option(tcp::no_delay(true), error);
      std::make_shared<Visit>(loop_, std::move(socket), options_, passing_, endless_)->start(handler_);
      accept();
    });
  }

 private:
  Loop& loop_;
  Options options_;
  tcp::acceptor acceptor_;
  Timer pause_;
  Handler handler_;
  Visits passing_;
  Visits endless_;
};

HttpServer::HttpServer(SystemLoop& loop, Options options, Handler handler) {
  try {
    impl_ = std::make_shared<Impl>(loop, std::move(options), std::move(handler));
    impl_->accept();
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(error.code().message());
  }
}

HttpServer::~HttpServer() { impl_->close(); }

std::uint16_t HttpServer::port() const { return impl_->port(); }

}  // namespace downscaler::net
