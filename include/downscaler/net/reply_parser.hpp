#pragma once

#include <memory>

#include "downscaler/net/http.hpp"

namespace downscaler::net {

/// Reads one HTTP reply from bytes, with no I/O of its own.
class ReplyParser {
 public:
  /// Fills `response`; a successful body goes to `onBytes` instead, if that is set.
  ReplyParser(Response& response, std::function<bool(std::string_view)> onBytes, bool headerOnly,
              std::size_t bodyLimit = maxBodyBytes);
  ReplyParser(const ReplyParser&) = delete;
  ReplyParser& operator=(const ReplyParser&) = delete;
  ~ReplyParser();

  /// Returns whether the reply is over, be it complete, malformed or no longer wanted.
  bool feed(std::string_view bytes);
  /// Returns whether the end of the stream is also a proper end of the reply.
  bool endOfStream();
  [[nodiscard]] bool keepsAlive() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace downscaler::net
