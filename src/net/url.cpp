#include "downscaler/net/url.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::net {
namespace {

namespace ip = boost::asio::ip;

struct Url {
  std::string scheme;
  Address address;
  std::string path;
  std::string userAndPassword;
};

Url parseUrl(std::string_view written, std::string_view defaultScheme, std::string_view what) {
  written = text::trim(written);
  const auto whole = written.find("://") == std::string_view::npos ? fmt::format("{}://{}", defaultScheme, written)
                                                                   : std::string(written);
  const auto parsed = boost::urls::parse_uri(whole);
  if (!parsed || parsed->host_address().empty())
    throw InputError(fmt::format("{} is not a URL like {}://host:port", what, defaultScheme));
  Url url{.scheme = text::lower(std::string(parsed->scheme())),
          .address = {.host = parsed->host_address(), .port = parsed->port()},
          .path = std::string(parsed->encoded_path())};
  if (parsed->has_userinfo()) url.userAndPassword = parsed->user() + ":" + parsed->password();
  if (url.address.port.empty()) url.address.port = url.scheme == "https" ? "443" : "80";
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::optional<ip::address_v6> asIp(std::string_view host) {
  boost::system::error_code error;
  const auto address = ip::make_address(host, error);
  if (error) return std::nullopt;
  return address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6();
}

bool inNetwork(std::string_view host, std::string_view cidr) {
  const auto slash = cidr.find('/');
  const auto address = asIp(host);
  const auto network = asIp(cidr.substr(0, slash));
  const auto length = text::parseInteger(cidr.substr(slash + 1));
  if (!address || !network || !length || *length < 0) return false;
  const auto bits = std::min<std::size_t>(static_cast<std::size_t>(*length) + (network->is_v4_mapped() ? 96 : 0), 128);
  for (std::size_t bit = 0; bit < bits; ++bit) {
    const auto difference = static_cast<unsigned>(address->to_bytes().at(bit / 8) ^ network->to_bytes().at(bit / 8));
    if ((difference & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool bypassesProxy(const Address& address, std::string_view noProxy) {
  const auto host = text::lower(address.host);
  const auto rules = text::lower(fmt::format("{},localhost,127.0.0.0/8,::1", noProxy));
  return std::ranges::any_of(text::split(rules, ','), [&](std::string_view rule) {
    if (rule.find('/') != std::string_view::npos) return inNetwork(host, rule);
    if (rule.starts_with("*.")) rule.remove_prefix(1);
    const auto suffix = rule.starts_with('.') ? std::string(rule) : fmt::format(".{}", rule);
    return rule == "*" || rule == host || rule == text::lower(address.authority()) || host.ends_with(suffix);
  });
}

std::string eitherCase(const Environment& environment, std::string_view name) {
  const auto value = variable(environment, name);
  return value.empty() ? variable(environment, text::lower(name)) : value;
}

}  // namespace

std::string Address::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::string Endpoint::url() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", address.authority(), basePath);
}

std::string escape(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string escapeQuery(std::string_view query) {
  const auto escaped =
      boost::urls::encode(query, boost::urls::unreserved_chars + boost::urls::grammar::lut_chars("&=+"));
  return text::replaceAll(escaped, "%25", "%");
}

Endpoint parseEndpoint(std::string_view serverUrl, std::string_view proxyUrl, const Environment& environment) {
  const auto server = parseUrl(serverUrl, "https", "the server");
  if (server.scheme != "https" && server.scheme != "http")
    throw InputError("the server's URL must start with https:// or http://");
  Endpoint endpoint{.address = server.address,
                    .tls = server.scheme == "https",
                    .basePath = server.path,
                    .serverName = server.address.host};

  std::string proxyText(proxyUrl);
  if (proxyText.empty() && !bypassesProxy(server.address, eitherCase(environment, "NO_PROXY"))) {
    proxyText = eitherCase(environment, endpoint.tls ? "HTTPS_PROXY" : "HTTP_PROXY");
  }
  if (proxyText.empty()) return endpoint;
  const auto proxy = parseUrl(proxyText, "http", "the proxy");
  if (proxy.scheme != "http") {
    throw InputError(fmt::format("{}:// proxies are not supported; use an http:// proxy, or go through `kubectl proxy`",
                                 proxy.scheme));
  }
  endpoint.proxy = {
      .address = proxy.address,
      .authorization = proxy.userAndPassword.empty() ? "" : "Basic " + encodeBase64(proxy.userAndPassword)};
  return endpoint;
}

std::string encodeBase64(std::string_view bytes) {
  const std::vector<unsigned char> in(bytes.begin(), bytes.end());
  std::vector<unsigned char> out((in.size() / 3 * 4) + 5);
  return {out.begin(), out.begin() + EVP_EncodeBlock(out.data(), in.data(), static_cast<int>(in.size()))};
}

std::string decodeBase64(std::string_view text) {
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> decoder(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  const std::vector<unsigned char> in(text.begin(), text.end());
  std::vector<unsigned char> out(in.size() + 4);
  int size = 0;
  int rest = 0;
  EVP_DecodeInit(decoder.get());
  if (EVP_DecodeUpdate(decoder.get(), out.data(), &size, in.data(), static_cast<int>(in.size())) < 0 ||
      EVP_DecodeFinal(decoder.get(), &out.at(static_cast<std::size_t>(size)), &rest) < 0) {
    throw InputError("it is not base64");
  }
  return {out.begin(), out.begin() + size + rest};
}

}  // namespace downscaler::net
