#include "downscaler/net/reply_parser.hpp"

#include <fmt/core.h>

#include <boost/beast/http/basic_parser.hpp>

namespace downscaler::net {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

class ReplyParser::Impl final : public http::basic_parser<false> {
 public:
  Impl(Response& response, std::function<bool(std::string_view)> onBytes, bool headerOnly, std::size_t bodyLimit)
      : response_(response), onBytes_(std::move(onBytes)), bodyLimit_(bodyLimit) {
    header_limit(headerLimit);
    body_limit(boost::none);  // It would count a whole watch.
    eager(true);
    skip(headerOnly);
  }

  bool feed(std::string_view bytes) {
    // Beast 1.81 asserts that it has five bytes when it comes back to the last chunk.
    const bool atLastChunk = pending_.starts_with("0\r\n");
    const bool continues = !pending_.empty();
    if (continues) bytes = pending_.append(bytes);
    if (atLastChunk && bytes.size() < 5) return false;
    error_code error;
    std::size_t used = 0;
    while (used < bytes.size() && !is_done() && !error && !stopped_)
      used += put(boost::asio::buffer(bytes) + used, error);
    continues ? pending_.erase(0, used) : pending_.assign(bytes.substr(used));
    const bool malformed = (error && error != http::error::need_more) || (!stopped_ && pending_.size() > headerLimit);
    if (malformed) response_.error = "the reply is not HTTP: " + error.message();
    return is_done() || stopped_ || malformed;
  }

  [[nodiscard]] bool keepsAlive() const { return is_done() && !stopped_ && pending_.empty() && keep_alive(); }

 private:
  static constexpr std::uint32_t headerLimit = 65536;
  static constexpr Seconds longestRetryAfter{60};

  std::size_t take(std::string_view bytes) {
    if (stopped_) return bytes.size();
    if (onBytes_ && response_.ok()) {
      stopped_ = !onBytes_(bytes);
    } else if (response_.body.size() + bytes.size() > bodyLimit_) {
      stopped_ = response_.tooLarge = true;
      response_.error = fmt::format("the reply is larger than the limit of {} MiB", bodyLimit_ / mebibyte);
    } else {
      response_.body += bytes;
    }
    return bytes.size();
  }

  void on_response_impl(int code, string_view /*reason*/, int /*version*/, error_code& /*error*/) override {
    response_.status = code;
  }
  void on_field_impl(http::field name, string_view /*spelling*/, string_view value, error_code& /*error*/) override {
    if (name != http::field::retry_after) return;
    response_.retryAfter = std::clamp(Seconds(text::parseInteger(value).value_or(1)), Seconds(0), longestRetryAfter);
  }
  std::size_t on_body_impl(string_view body, error_code& /*error*/) override { return take(body); }
  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, string_view body, error_code& /*error*/) override {
    return take(body);
  }
  void on_request_impl(http::verb /*verb*/, string_view /*method*/, string_view /*target*/, int /*version*/,
                       error_code& /*error*/) override {}
  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, string_view /*extensions*/, error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  Response& response_;
  std::function<bool(std::string_view)> onBytes_;
  std::size_t bodyLimit_;
  std::string pending_;
  bool stopped_ = false;
};

ReplyParser::ReplyParser(Response& response, std::function<bool(std::string_view)> onBytes, bool headerOnly,
                         std::size_t bodyLimit)
    : impl_(std::make_unique<Impl>(response, std::move(onBytes), headerOnly, bodyLimit)) {}
ReplyParser::~ReplyParser() = default;

bool ReplyParser::feed(std::string_view bytes) { return impl_->feed(bytes); }
bool ReplyParser::keepsAlive() const { return impl_->keepsAlive(); }

bool ReplyParser::endOfStream() {
  if (!impl_->got_some()) return false;
  error_code error;
  impl_->put_eof(error);
  return !error;
}

}  // namespace downscaler::net
