#include "network.hpp"

#include <algorithm>
#include <utility>

namespace downscaler::simulator {

using Kind = Fault::Kind;

std::string Fault::describe() const {
  static constexpr std::array names{"no fault",     "refused",      "failed after it was done",
                                    "garbled",      "request lost", "reply lost",
                                    "request late", "reply late",   "stale"};
  return names.at(static_cast<std::size_t>(kind)) + (status != 0 ? ", " + std::to_string(status) : "");
}

struct Network::Exchange {
  net::Request request;
  Done done;  // Null once the client no longer listens.
  std::shared_ptr<ApiServer::Watch> watch;
  Duration lag{};
  net::TimePoint lastDelivery;
  bool silent = false;

  void finish(const net::Response& response) {
    watch.reset();
    if (done) std::exchange(done, nullptr)(response);
  }
};

class Network::Call final : public net::Pending {
 public:
  explicit Call(ExchangePtr exchange) : exchange_(std::move(exchange)) {}
  ~Call() override {
    exchange_->done = nullptr;
    exchange_->watch.reset();
  }

 private:
  ExchangePtr exchange_;
};

net::Handle Network::send(const net::Request& request, Done done) {
  const auto exchange = std::make_shared<Exchange>(Exchange{.request = request, .done = std::move(done)});
  const auto fault = rule ? rule(request) : Fault{};
  const auto delay = fault.kind == Kind::RequestLate ? fault.delay.value_or(loop_.upTo(Seconds(20))) : latency();
  if (fault.kind == Kind::ReplyLate) exchange->lag = loop_.upTo(request.timeout - Seconds(1));
  if (fault.kind == Kind::RequestLost || fault.kind == Kind::ReplyLost || delay >= request.timeout)
    timeOut(exchange, request.timeout);
  if (fault.kind != Kind::RequestLost) {
    loop_.spawn(delay, [this, exchange, fault, outages = outages_] {
      down_ || outages != outages_ ? reply(exchange, {.error = "cannot connect: Connection refused"})
                                   : arrive(exchange, fault);
    });
  }
  return std::make_unique<Call>(exchange);
}

void Network::arrive(const ExchangePtr& exchange, Fault fault) {
  const auto& request = exchange->request;
  const net::Response failure{.status = fault.status,
                              .body = "no",
                              .retryAfter = Seconds(fault.status == net::status::tooManyRequests ? 1 : 0)};
  exchange->silent = fault.kind == Kind::ReplyLost;
  if (fault.kind == Kind::Refused) return reply(exchange, failure);
  if (request.onBytes && fault.kind != Kind::FailsAfter && fault.kind != Kind::Garbled) return openWatch(exchange);
  auto response = server_.answer(request, fault.kind == Kind::StaleList ? loop_.randomBelow(300) : 0);
  if (fault.kind == Kind::FailsAfter) response = failure;
  if (fault.kind == Kind::Garbled) response = {.status = 200, .body = loop_.oneIn(2) ? "{}" : "<html>"};
  reply(exchange, std::move(response));
}

void Network::openWatch(const ExchangePtr& exchange) {
  if (!exchange->done) return;
  const std::weak_ptr weak = exchange;
  exchange->watch = server_.watch(exchange->request, [this, weak](std::string line) {
    const auto open = weak.lock();
    deliver(open, [open, line = std::move(line)] {
      if (!open->request.onBytes(line)) open->finish({.status = 200});
    });
  });
  if (exchange->watch == nullptr) return reply(exchange, {.status = net::status::notFound});
  std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
  watches_.push_back(weak);
  loop_.spawn(exchange->watch->timeout, [this, weak] {
    const auto open = weak.lock();
    if (open == nullptr) return;
    open->watch.reset();
    reply(open, {.status = 200});
  });
}

void Network::deliver(const ExchangePtr& exchange, net::Task task) {
  exchange->lastDelivery = std::max(exchange->lastDelivery, loop_.now() + latency() + exchange->lag);
  loop_.spawn(exchange->lastDelivery - loop_.now(), [exchange, task = std::move(task)] {
    if (exchange->done && !exchange->silent) task();
  });
}

void Network::reply(const ExchangePtr& exchange, net::Response response) {
  deliver(exchange, [exchange, response = std::move(response)] { exchange->finish(response); });
}

void Network::timeOut(const ExchangePtr& exchange, Seconds after) {
  loop_.spawn(after, [exchange, after] {
    exchange->finish({.status = exchange->watch != nullptr ? 200 : 0,
                      .error = "no answer in " + formatDuration(after),
                      .timedOut = true});
  });
}

void Network::cut() {
  for (const auto& weak : std::exchange(watches_, {})) {
    const auto exchange = weak.lock();
    if (exchange == nullptr || exchange->silent) continue;
    exchange->silent = true;
    loop_.spawn(latency(), [exchange] { exchange->finish({.status = 200, .error = "the connection broke"}); });
  }
}

void Network::silence() {
  for (const auto& weak : watches_) {
    const auto exchange = weak.lock();
    if (exchange != nullptr && !std::exchange(exchange->silent, true))
      timeOut(exchange, exchange->request.silenceLimit);
  }
}

void Network::setDown(bool down) {
  down_ = down;
  if (!down) return;
  ++outages_;
  cut();
}

std::size_t Network::healthyWatches() const {
  return static_cast<std::size_t>(std::ranges::count_if(watches_, [](const auto& weak) {
    const auto exchange = weak.lock();
    return exchange != nullptr && exchange->watch != nullptr && !exchange->silent &&
           exchange->lag == Duration::zero() && !exchange->watch->prefix.starts_with("customresourcedefinitions");
  }));
}

}  // namespace downscaler::simulator
