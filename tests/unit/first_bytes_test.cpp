#include "downscaler/activator/first_bytes.hpp"

#include "helpers.hpp"

namespace downscaler {
namespace {

TEST(FirstBytes, FirstBytesTellWhoHasCome) {
  using enum activator::FirstBytes::Sort;
  const activator::IgnoredRequests ignored{.paths = policy::Patterns("/healthz,/status/.*")};
  const auto html = [](const std::string& fields) {
    return "GET / HTTP/1.1\r\nAccept: text/html\r\n" + fields + "\r\n\r\n";
  };
  const std::string browser = "User-Agent: Mozilla/5.0\r\nAccept-Language: en";
  const std::string form =
      "POST / HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 17\r\n\r\n";
  const auto from = [](const std::string& agent) { return "GET / HTTP/1.1\r\nUser-Agent: " + agent + "\r\n\r\n"; };
  for (const auto& [bytes, sort] : std::to_array<std::pair<std::string, activator::FirstBytes::Sort>>({
           {"PO", Unclear},
           {"GET key\r\n", Opaque},
           {"\x16\x03\x01", Opaque},
           {"GET / HTTP/1.1\r\nHost: a\r\n", Unfinished},
           {"GET / HTTP/1.0\n\n", Http},
           {"GET / HTTP/9\r\n\r\n", Malformed},
           {"GET /" + std::string(activator::mostHeadBytes, 'a'), TooLarge},
           {"GET / HTTP/1.1\r\nACCEPT: Text/HTML\r\n\r\n", Browser},
           {"POST / HTTP/1.1\r\nAccept: text/html\r\nContent-Length: 99999999999\r\n\r\n", Http},
           {form + "down", Unfinished},
           {form + "downscaler-wake=1", Click},
           {form + "name=", Http},
           {from("kube-probe/1.34"), Robot},
           {from("Slackbot-LinkExpanding 1.0"), Robot},
           {from("GoogleHC/1.0"), Balancer},
           {from("Go-http-client/1.1"), Http},
           {from("Mozilla/5.0 (Linux; Android 10; CUBOT_X30) Chrome/120"), Http},
           {from("Mozilla/5.0 (Linux; Android 9; CUBOT X19 Build/P) Chrome/120"), Http},
           {from("Mozilla/5.0 (Linux; Android 9; Cubot) Chrome/120"), Http},
           {from("Mozilla/5.0 (Linux; Android 6; Nexus 5X) (compatible; Googlebot/2.1)"), Robot},
           {from("Applebot"), Robot},
           {from("Gatus/1.0"), Robot},
           {from("Edge Health Probe"), Balancer},
           {from("Azure Traffic Manager Endpoint Monitor"), Balancer},
           {from("Mozilla/5.0 (compatible; Cloudflare-Traffic-Manager/1.0)"), Balancer},
           {"GET /healthz?full=1 HTTP/1.1\r\n\r\n", Balancer},
           {"HEAD /status/db HTTP/1.1\r\n\r\n", Balancer},
           {"GET /shop/healthz HTTP/1.1\r\n\r\n", Http},
           {"GET / HTTP/1.1\r\nAccept: text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2\r\n\r\n", Http},
           {html("X-Requested-With: XMLHttpRequest"), Http},
           {html("X-Requested-With: org.example.webview"), Browser},
           {html("Sec-Fetch-Mode: cors"), Http},
           {html("Sec-Fetch-Mode: navigate"), Browser},
           {html(browser), Http},
           {html(browser + "\r\nUpgrade-Insecure-Requests: 1"), Browser},
           {"HEAD / HTTP/1.1\r\nX-Downscaler-Page: 1\r\n\r\n", Poll},
           {"POST / HTTP/1.1\r\nAccept: text/html\r\nContent-Type: multipart/form-data; boundary=a\r\n\r\n", Form},
       })) {
    EXPECT_EQ(activator::readFirstBytes(bytes, ignored).sort, sort) << bytes.substr(0, 80);
  }
}

}  // namespace
}  // namespace downscaler
