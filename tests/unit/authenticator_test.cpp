#include "downscaler/portal/authenticator.hpp"

#include <gmock/gmock.h>

namespace downscaler::portal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

net::HttpRequest with(net::Headers fields) { return {{.fields = std::move(fields)}}; }

/// 0 if it is let through.
int refusalOf(const std::function<void()>& check) {
  try {
    check();
    return 0;
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

TEST(Authenticator, TakesOnlyLoopbackAndListedHosts) {
  const Authenticator authenticator{.hosts = {"portal.example.com"}};
  const auto check = [&](const char* host) {
    return refusalOf([&] { authenticator.checkHost(with({{"host", host}})); });
  };
  for (const auto* host : {"localhost:8090", "127.0.0.1", "[::1]:80", "Portal.Example.com:443"})
    EXPECT_EQ(check(host), 0) << host;
  for (const auto* host : {"", "127.0.0.1.example.com", "localhost.example.com", "portal.example.com.other", "[::2]"})
    EXPECT_EQ(check(host), 403) << host;
}

TEST(Authenticator, NamesTheUserAndDropsWhatIsReserved) {
  const Authenticator authenticator{.userPrefix = "oidc:", .groupPrefix = "sys"};
  const auto identity = authenticator.identify(with({{"x-forwarded-email", "System:admin"},
                                                     {"x-forwarded-user", " 42 "},
                                                     {"x-forwarded-groups", "a, system:masters,,tem:masters"},
                                                     {"x-forwarded-groups", "b"}}));
  EXPECT_EQ(identity.user, "oidc:42");
  EXPECT_THAT(identity.groups, ElementsAre("sysa", "sysb"));

  const auto check = [&](const net::Headers& fields) {
    return refusalOf([&] { (void)authenticator.identify(with(fields)); });
  };
  EXPECT_EQ(check({{"x-forwarded-groups", "a"}}), 401);
  EXPECT_EQ(check({{"x-forwarded-email", "a"}, {"x-forwarded-email", "b"}}), 400);
  EXPECT_EQ(check({{"x-forwarded-email", std::string(257, 'a')}}), 400);
}

TEST(Authenticator, ReadsARequestAsPeopleTypeIt) {
  const Instant now(Seconds(1000));
  for (const auto* body : {R"({"for": "1h30m"})", R"({"for": " 1.5H ", "reason": null})", R"({"for": 5400})",
                           R"({"until": "1970-01-01 01:46:40"})"})
    EXPECT_EQ(overrideOf(Action::Wake, body, now).until, now + Seconds(5400)) << body;
  EXPECT_TRUE(overrideOf(Action::Cancel, "", now).cancelsBoth);

  for (const auto& [body, cause] :
       std::map<std::string, std::string>{{"[]", "send an object"},
                                          {R"({"fro": "1h"})", "is not known"},
                                          {R"({"for": "0s"})", "not in the future"},
                                          {R"({"for": "1h", "until": "2030-01-01"})", "one of"},
                                          {R"({"for": "1h", "reason": 7})", "must be a text"}}) {
    EXPECT_THAT(std::function([&, text = body] { overrideOf(Action::Sleep, text, now); }),
                testing::ThrowsMessage<Refusal>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace downscaler::portal
