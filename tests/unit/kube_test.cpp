#include "downscaler/kube/pacing.hpp"
#include "downscaler/net/reply_parser.hpp"
#include "downscaler/net/url.hpp"
#include "helpers.hpp"
#include "virtual_loop.hpp"

namespace downscaler::net {
namespace {

TEST(Watch, EventsSurviveAnyChunking) {
  const std::string reply =
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\none\nt\r\n4\r\nwo\n\n\r\n0\r\n\r\n";
  for (std::size_t size = 1; size <= reply.size(); ++size) {
    std::vector<std::string> lines;
    LineSplitter splitter;
    Response response;
    const auto onLine = [&](std::string_view line) { return !lines.emplace_back(line).empty(); };
    ReplyParser parser(response, [&](std::string_view bytes) { return splitter.feed(bytes, onLine); }, false);
    for (std::size_t start = 0; !parser.feed(reply.substr(start, size));) start += size;
    EXPECT_THAT(lines, ElementsAre("one", "two"));
    EXPECT_TRUE(response.ok());
  }
}

TEST(Watch, AnEmptyOneMayEndAByteAtATime) {
  Response response;
  ReplyParser parser(response, nullptr, false);
  bool over = false;
  for (const char byte : std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"))
    over = parser.feed({&byte, 1});
  EXPECT_TRUE(over && response.ok());
}

TEST(Watch, ALinePastTheLimitIsRefused) {
  LineSplitter splitter;
  const std::string block(mebibyte, 'x');
  const auto feed = [&] { splitter.feed(block, [](std::string_view) { return true; }); };
  for (int count = 0; count < 8; ++count) feed();
  EXPECT_THAT(errorOf(feed), HasSubstr("limit"));
}

TEST(Reply, ABodyPastTheLimitIsRefused) {
  Response response;
  ReplyParser parser(response, nullptr, false);
  bool over = parser.feed("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n");
  const std::string block(mebibyte, 'x');
  for (int count = 0; count <= 64 && !over; ++count) over = parser.feed(block);
  EXPECT_TRUE(response.tooLarge);
  EXPECT_THAT(response.describe(), HasSubstr("64 MiB"));
}

TEST(Url, FindsTheProxyAndKeepsPasswordsOutOfErrors) {
  const Environment environment{{"HTTPS_PROXY", "proxy.test:3128"}, {"no_proxy", ".inner.test, 10.0.0.0/8"}};
  EXPECT_TRUE(parseEndpoint("https://api.outer.test", "", environment).proxy);
  EXPECT_FALSE(parseEndpoint("https://api.inner.test", "", environment).proxy);
  EXPECT_FALSE(parseEndpoint("https://10.1.2.3:6443", "", environment).proxy);
  EXPECT_EQ(parseEndpoint("https://[fd00::1]:6443/base/", "", {}).address.authority(), "[fd00::1]:6443");
  EXPECT_THAT(errorOf([] { parseEndpoint("https://api.test", "socks5://me:hunter2@proxy.test", {}); }),
              AllOf(HasSubstr("http://"), testing::Not(HasSubstr("hunter2"))));
  EXPECT_EQ(escape("a/b?c d"), "a%2Fb%3Fc%20d");
}

TEST(Pacing, TheBucketGivesItsBurstAndThenItsRate) {
  kube::TokenBucket bucket(10, 2);
  const TimePoint now(std::chrono::hours(1));
  for (const int wait : {0, 0, 100, 200}) EXPECT_EQ(std::chrono::round<Millis>(bucket.reserve(now)).count(), wait);
}

TEST(Pacing, OverloadHalvesConcurrencyAndSuccessWinsItBack) {
  kube::Throttle throttle(8);
  simulator::VirtualLoop loop(1, {});
  throttle.overloaded(loop, Seconds(2));
  EXPECT_EQ(throttle.limit(), 4);
  EXPECT_GE(throttle.pausedUntil(), loop.now() + Seconds(2));
  for (int count = 0; count < 1000; ++count) throttle.succeeded();
  EXPECT_EQ(throttle.limit(), 8);
}

TEST(Pacing, BackOffIsBounded) {
  simulator::VirtualLoop loop(1, {});
  for (const unsigned failures : {8U, 64U, 100'000U}) {
    EXPECT_THAT(loop.backoff(failures, Millis(100), Seconds(10)),
                AllOf(testing::Ge(Seconds(5)), testing::Le(Seconds(10))));
  }
}

}  // namespace
}  // namespace downscaler::net
