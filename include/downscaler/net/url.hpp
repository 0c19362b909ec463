#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "downscaler/support/files.hpp"

namespace downscaler::net {

struct Address {
  std::string host;  ///< An IPv6 address has no brackets.
  std::string port;

  [[nodiscard]] std::string authority() const;
};

struct Proxy {
  Address address;
  std::string authorization;
};

struct Endpoint {
  Address address;
  bool tls = true;
  std::string basePath;
  std::string serverName;  ///< The name that the certificate must have.
  std::optional<Proxy> proxy;

  [[nodiscard]] std::string url() const;
};

/// For one segment of a path or one value of a query.
std::string escape(std::string_view text);

/// For a whole query as someone typed it. What is already escaped stays so.
std::string escapeQuery(std::string_view query);

/// `proxyUrl` beats HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Throws InputError, which never repeats a password.
Endpoint parseEndpoint(std::string_view serverUrl, std::string_view proxyUrl, const Environment& environment);

std::string encodeBase64(std::string_view bytes);
/// Throws InputError.
std::string decodeBase64(std::string_view text);

}  // namespace downscaler::net
