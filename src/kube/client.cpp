#include "downscaler/kube/client.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/log.hpp"

namespace downscaler::kube {
namespace {

namespace status = net::status;

constexpr std::size_t laneWidth = 8;
constexpr Seconds longestUrgentWait{4};
// Twice what the API server accepts, so that no object of one team's can make a whole list unreadable.
constexpr std::size_t deepestReply = 20'000;

}  // namespace

class Client::Call final : public net::Pending {
 public:
  Call(Client& client, Request request, net::Transport::Done done, const Turn& turn)
      : client_(client), request_(std::move(request)), done_(std::move(done)), urgent_(turn.urgent) {
    request_.timeout = urgent_ ? std::min(client.options_.timeout, longestUrgentWait) : client.options_.timeout;
    if (!turn.lane.empty()) {
      lane_ = client.lanes_.try_emplace(turn.lane).first;
      place_ = (*lane_)->second.insert((*lane_)->second.end(), this);
    }
    if (!lane_ || (*lane_)->second.size() <= laneWidth) takeTurn();
  }

  ~Call() override { leaveLane(); }

 private:
  void takeTurn() {
    const auto wait = urgent_ ? net::Duration{} : client_.bucket_.reserve(client_.loop_.now());
    if (wait <= net::Duration::zero()) return transmit();
    step_ = client_.loop_.after(wait, [this] { transmit(); });
  }

  void transmit() {
    step_ = client_.transport_.send(request_, [this](const Response& response) {
      ++client_.statusCounts_[response.status];
      if (log::debugging())
        log::debug(fmt::format("{} {}: {} {}", request_.method, request_.path, response.status, response.error));
      leaveLane();
      std::exchange(done_, nullptr)(response);
    });
  }

  void leaveLane() {
    if (!lane_) return;
    const auto lane = *std::exchange(lane_, std::nullopt);
    auto& calls = lane->second;
    calls.erase(place_);
    if (calls.empty()) {
      client_.lanes_.erase(lane);
      return;
    }
    // Not at once: its owner may be about to be destroyed along with ours.
    if (auto* next = calls.size() >= laneWidth ? *std::next(calls.begin(), laneWidth - 1) : nullptr;
        next != nullptr && next->step_ == nullptr) {
      next->step_ = client_.loop_.after({}, [next] { next->takeTurn(); });
    }
  }

  Client& client_;
  Request request_;
  net::Transport::Done done_;
  bool urgent_;
  std::optional<decltype(lanes_)::iterator> lane_;
  std::list<Call*>::iterator place_;
  net::Handle step_;
};

Client::Client(net::Loop& loop, net::Transport& transport, ClientOptions options)
    : loop_(loop),
      transport_(transport),
      options_(std::move(options)),
      bucket_(options_.qps, options_.burst),
      parser_(deepestReply) {}

void Client::releaseParser() { parser_.emplace(deepestReply); }

net::Handle Client::send(Request request, net::Transport::Done done, const Turn& turn) {
  return std::make_unique<Call>(*this, std::move(request), std::move(done), turn);
}

Response unreadable(std::string_view why) { return {.status = 200, .error = fmt::format("unreadable reply: {}", why)}; }

bool isFinal(const Response& response, unsigned failures) {
  const bool refused = response.status == status::forbidden || response.status == status::unauthorized;
  return refused || response.timedOut || failures >= (response.status == status::tooManyRequests ? 10U : 3U);
}

}  // namespace downscaler::kube
