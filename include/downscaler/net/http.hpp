#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "downscaler/net/loop.hpp"
#include "downscaler/support/files.hpp"

namespace downscaler::net {

inline constexpr std::size_t maxBodyBytes = 64 * mebibyte;
inline constexpr std::size_t maxLineBytes = 8 * mebibyte;

namespace status {
inline constexpr int badRequest = 400;
inline constexpr int unauthorized = 401;
inline constexpr int forbidden = 403;
inline constexpr int notFound = 404;
inline constexpr int methodNotAllowed = 405;
inline constexpr int conflict = 409;
inline constexpr int gone = 410;
inline constexpr int unsupportedType = 415;
inline constexpr int misdirected = 421;
inline constexpr int unprocessable = 422;
inline constexpr int tooManyRequests = 429;
inline constexpr int serverError = 500;
inline constexpr int badGateway = 502;
inline constexpr int unavailable = 503;
}  // namespace status

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  std::string path;  ///< With its query, escaped.
  std::string contentType = "application/json";
  std::string body;
  std::string accept = "application/json";
  Seconds timeout{10};  ///< For each step, until the reply begins.

  /// For a watch: takes a successful reply's body as it arrives. Returning false ends the request; it must not
  /// destroy the handle.
  std::function<bool(std::string_view)> onBytes;
  /// How long a watch may be silent once it has begun.
  Seconds silenceLimit{};
  std::size_t bodyLimit = maxBodyBytes;  ///< Of the reply, unless it goes to `onBytes`.
};

struct Response {
  int status = 0;  ///< 0 if none arrived.
  std::string body;
  std::string error;  ///< Why the reply is missing or cut short.
  Seconds retryAfter{};
  bool timedOut = false;
  bool tooLarge = false;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300 && error.empty(); }
  /// Whether the server, rather than this one request, is in trouble.
  [[nodiscard]] bool overloaded() const {
    return !error.empty() || status == status::tooManyRequests || status == status::unavailable;
  }
  /// For people: the error, or the status with the server's own words.
  [[nodiscard]] std::string describe() const;
};

/// The way to one server.
class Transport {
 public:
  using Done = std::function<void(const Response&)>;

  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// `done` runs once. The request and the transport must outlast the handle.
  [[nodiscard]] virtual Handle send(const Request& request, Done done) = 0;
};

/// Splits a stream of bytes into lines, wherever its chunks happen to end.
class LineSplitter {
 public:
  explicit LineSplitter(std::size_t limitBytes = maxLineBytes) : limit_(limitBytes) {}

  /// Calls `onLine` for each whole line that is not blank, until that returns false, and returns what it last
  /// did. Throws InputError at a line past the limit.
  bool feed(std::string_view bytes, const std::function<bool(std::string_view)>& onLine);

 private:
  std::size_t limit_;
  std::string partial_;
};

}  // namespace downscaler::net
