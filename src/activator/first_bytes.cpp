#include "downscaler/activator/first_bytes.hpp"

#include <algorithm>
#include <array>

#include "downscaler/net/request_head.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::activator {
namespace {

using Sort = FirstBytes::Sort;

/// As the waiting page's form and script send it.
constexpr std::string_view clickBody = "downscaler-wake=1";
constexpr std::string_view clickHeader = "x-downscaler-wake";

Sort byFirstWords(std::string_view bytes) {
  static constexpr std::array<std::string_view, 7> starts{"GET /",   "HEAD /",   "POST /",   "PUT /",
                                                          "PATCH /", "DELETE /", "OPTIONS /"};
  if (std::ranges::any_of(starts, [&](auto start) { return bytes.starts_with(start); })) return Sort::Unfinished;
  return std::ranges::any_of(starts, [&](auto start) { return start.starts_with(bytes); }) ? Sort::Unclear
                                                                                           : Sort::Opaque;
}

bool isBalancer(std::string_view agent) {
  return agent.starts_with("ELB-HealthChecker") || agent.starts_with("GoogleHC") || agent.starts_with("Envoy/HC");
}

Sort byHead(const net::RequestHead& head, std::string_view body) {
  if (!head.field(clickHeader).empty()) return Sort::Click;
  if (head.method == "POST" && head.field("content-length") == std::to_string(clickBody.size()) &&
      head.field("content-type").starts_with("application/x-www-form-urlencoded") && head.field("expect").empty()) {
    if (body.starts_with(clickBody)) return Sort::Click;
    if (clickBody.starts_with(body)) return Sort::Unfinished;
  }
  const bool wantsPage = text::lower(head.field("accept")).find("text/html") != std::string::npos;
  return head.method == "GET" && wantsPage && head.field("upgrade").empty() ? Sort::Browser : Sort::Http;
}

}  // namespace

FirstBytes readFirstBytes(std::string_view bytes, const policy::Patterns& robots) {
  FirstBytes firstBytes{.sort = byFirstWords(bytes), .wantsBody = !bytes.starts_with("HEAD")};
  if (firstBytes.sort != Sort::Unfinished) return firstBytes;

  const auto window = bytes.substr(0, mostHeadBytes);
  const auto end = window.find("\r\n\r\n");
  if (const auto bareEnd = window.find("\n\n"); bareEnd < end) {
    firstBytes.sort = Sort::Http;  // Typed by hand, and most servers take it.
  } else if (end == std::string_view::npos) {
    if (bytes.size() >= mostHeadBytes) firstBytes.sort = Sort::TooLarge;
  } else if (const auto head = net::parseRequestHead(bytes.substr(0, end + 4))) {
    firstBytes.agent = text::prefix(head->field("user-agent"), 300);
    firstBytes.sort = byHead(*head, bytes.substr(end + 4));
    if (robots.match(firstBytes.agent, true))
      firstBytes.sort = isBalancer(firstBytes.agent) ? Sort::Balancer : Sort::Robot;
  } else {
    firstBytes.sort = Sort::Malformed;
  }
  return firstBytes;
}

}  // namespace downscaler::activator
