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
constexpr std::string_view pageHeader = "x-downscaler-page";

Sort byFirstWords(std::string_view bytes) {
  static constexpr std::array<std::string_view, 7> starts{"GET /",   "HEAD /",   "POST /",   "PUT /",
                                                          "PATCH /", "DELETE /", "OPTIONS /"};
  if (std::ranges::any_of(starts, [&](auto start) { return bytes.starts_with(start); })) return Sort::Unfinished;
  return std::ranges::any_of(starts, [&](auto start) { return start.starts_with(bytes); }) ? Sort::Unclear
                                                                                           : Sort::Opaque;
}

bool isBalancer(std::string_view agent) {
  static constexpr std::array<std::string_view, 6> names{
      "ELB-HealthChecker",         "GoogleHC", "Envoy/HC", "Edge Health Probe", "Azure Traffic Manager",
      "Cloudflare-Traffic-Manager"};
  return std::ranges::any_of(names, [&](auto name) { return agent.find(name) != std::string_view::npos; });
}

/// From a request line that is known to be well formed.
std::string_view pathOf(std::string_view bytes) {
  const auto target = bytes.substr(bytes.find('/'));
  return target.substr(0, target.find_first_of("? "));
}

/// Whether a person will look at the reply. Many programs accept HTML too.
bool isNavigation(const net::RequestHead& head) {
  const auto accepted = text::lower(head.field("accept"));
  if (accepted.find("text/html") == std::string::npos || !head.field("upgrade").empty()) return false;
  if (const auto mode = head.field("sec-fetch-mode"); !mode.empty()) return mode == "navigate";

  // Over plain HTTP a browser does not name the mode, but only a navigation asks for HTTPS.
  const bool isFromBrowser = head.field("user-agent").starts_with("Mozilla/") && !head.field("accept-language").empty();
  if (isFromBrowser) return !head.field("upgrade-insecure-requests").empty();
  const bool isJavasDefault = accepted.starts_with("text/html, image/gif");
  return !isJavasDefault && !text::equalsIgnoringCase(head.field("x-requested-with"), "XMLHttpRequest");
}

bool isForm(const net::RequestHead& head) {
  const auto type = text::lower(head.field("content-type"));
  return head.method == "POST" &&
         (type.starts_with("application/x-www-form-urlencoded") || type.starts_with("multipart/form-data"));
}

Sort byHead(const net::RequestHead& head, std::string_view body) {
  if (!head.field(clickHeader).empty()) return Sort::Click;
  if (!head.field(pageHeader).empty()) return Sort::Poll;
  if (isForm(head) && head.field("content-length") == std::to_string(clickBody.size()) &&
      head.field("expect").empty()) {
    if (body.starts_with(clickBody)) return Sort::Click;
    if (clickBody.starts_with(body)) return Sort::Unfinished;
  }
  if (!isNavigation(head)) return Sort::Http;
  if (isForm(head)) return Sort::Form;
  return head.method == "GET" ? Sort::Browser : Sort::Http;
}

}  // namespace

FirstBytes readFirstBytes(std::string_view bytes, const IgnoredRequests& ignored) {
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
    if (ignored.agents.match(firstBytes.agent, true))
      firstBytes.sort = isBalancer(firstBytes.agent) ? Sort::Balancer : Sort::Robot;
    if (ignored.paths.match(pathOf(bytes), false)) firstBytes.sort = Sort::Balancer;
  } else {
    firstBytes.sort = Sort::Malformed;
  }
  return firstBytes;
}

}  // namespace downscaler::activator
