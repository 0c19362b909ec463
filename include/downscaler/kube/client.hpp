#pragma once

#include <list>
#include <map>

#include "downscaler/kube/pacing.hpp"
#include "downscaler/net/http.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::kube {

using net::Request;
using net::Response;

struct ClientOptions {
  std::string server;  ///< Its URL, for messages.
  Seconds timeout{10};
  /// The server ends each watch after this long, or up to twice as long.
  Seconds watchTimeout{60};
  double qps = 0;
  double burst = 0;
};

/// How a request takes its turn.
struct Turn {
  /// Only a few requests of a lane are under way at once, and one that hangs holds up no other lane. Empty for none.
  std::string lane;
  /// Skips the rate limit, and leaves time for another try: a lease must be renewed in time.
  bool urgent = false;
};

/// Paces and counts the requests to one API server.
class Client {
 public:
  Client(net::Loop& loop, net::Transport& transport, ClientOptions options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  [[nodiscard]] net::Handle send(Request request, net::Transport::Done done, const Turn& turn = {});

  /// Parses a reply or a watch event. The view lasts until the next call. Throws InputError.
  json::View parse(std::string_view text) { return parser_->parse(text); }
  /// The same, but empty for a failure or for what is not JSON.
  json::View bodyOf(const Response& response) {
    return response.ok() ? parser_->tryParse(response.body) : json::View{};
  }
  /// Gives back the memory that parsing a large reply took, and so ends the latest view.
  void releaseParser();

  [[nodiscard]] net::Loop& loop() const { return loop_; }
  [[nodiscard]] const ClientOptions& options() const { return options_; }
  [[nodiscard]] const TokenBucket& rateLimit() const { return bucket_; }
  /// How many requests ended with each status; 0 stands for no reply.
  [[nodiscard]] const std::map<int, std::uint64_t>& statusCounts() const { return statusCounts_; }

 private:
  class Call;

  net::Loop& loop_;
  net::Transport& transport_;
  ClientOptions options_;
  TokenBucket bucket_;
  std::optional<json::Parser> parser_;
  std::map<int, std::uint64_t> statusCounts_;
  std::map<std::string, std::list<Call*>> lanes_;  // The first few of each have their turn.
};

/// Stands for a reply that arrived but makes no sense.
Response unreadable(std::string_view why);

/// Whether a failure is one that a command should stop trying after.
bool isFinal(const Response& response, unsigned failures);

}  // namespace downscaler::kube
