#include "guest.hpp"

#include <fmt/core.h>

namespace downscaler::activator {
namespace {

using plan::WakeTrigger;
using Sort = Knock::Sort;

// A port check has hung up by then. Whoever still listens waits for a server that speaks first.
constexpr Seconds longestSilence{1};
constexpr Seconds longestHead{10};
constexpr Seconds longestConnect{5};
constexpr Seconds longestGoodbye{2};
constexpr std::size_t mostBytesForOne = 16 * mebibyte;
constexpr std::size_t mostBytesInAll = 24 * mebibyte;

}  // namespace

Door::Guest::Guest(Door& door, net::Stream stream, Symbol portName)
    : door_(door),
      lobby_(door.lobby_),
      stream_(std::move(stream)),
      portName_(std::move(portName)),
      timer_(lobby_.loop),
      arrived_(lobby_.loop.now()) {
  ++lobby_.guests;
}

Door::Guest::~Guest() {
  enter(Stage::Leaving);
  takeBytes();
  --lobby_.guests;
}

void Door::Guest::enter(Stage stage) {
  const auto count = [&](std::size_t& total, Stage first, Stage last) {
    if (stage_ >= first && stage_ <= last) --total;
    if (stage >= first && stage <= last) ++total;
  };
  count(lobby_.stats.held, Stage::Held, Stage::Connecting);
  count(lobby_.stats.joined, Stage::Joined, Stage::Joined);
  count(door_.connecting_, Stage::Connecting, Stage::Connecting);
  if (stage_ == Stage::Queued) door_.ready_.erase(placeInQueue_);
  if (stage == Stage::Queued) placeInQueue_ = door_.ready_.insert(door_.ready_.end(), this);
  stage_ = stage;
}

std::string Door::Guest::takeBytes() {
  door_.bufferedBytes_ -= bytes_.size();
  lobby_.bufferedBytes -= bytes_.size();
  return std::exchange(bytes_, {});
}

void Door::Guest::arrive(std::list<Guest>::iterator place) {
  place_ = place;
  if (door_.outlook_.wantsUp && hasPod()) return queue();
  timer_.after(longestSilence, [this] { fellSilent(); });
  listen();
}

void Door::Guest::reconsider() {
  if (hasPod() && (stage_ == Stage::Held || (stage_ == Stage::Knocking && door_.outlook_.wantsUp))) queue();
}

void Door::Guest::listen() {
  stream_.read([this](std::string_view more) { heard(more); });
}

void Door::Guest::heard(std::string_view more) {
  door_.bufferedBytes_ += more.size();
  lobby_.bufferedBytes += more.size();
  bytes_ += more;
  if (stage_ == Stage::Queued) return;
  if (more.empty()) {
    if (!bytes_.empty() && !isHttp_) return decide({.sort = Sort::Opaque});
    ++lobby_.stats.ignored;
    return leave();
  }

  const auto knock = readKnock(bytes_, lobby_.options.robots);
  wantsBody_ = knock.wantsBody;
  const bool becameHttp = !std::exchange(isHttp_, knock.isHttp()) && isHttp_;
  if (door_.bufferedBytes_ > mostBytesForOne || lobby_.bufferedBytes > mostBytesInAll) {
    door_.noteRefusal();
    return answer({.body = "too many connections are waiting\n"});
  }
  if (!knock.needsMore()) return decide(knock);
  if (becameHttp && stage_ == Stage::Knocking)
    timer_.after(longestHead, [this] { answer({.status = 408, .body = "the request's head took over 10 s\n"}); });
  listen();
}

void Door::Guest::fellSilent() {
  listen();  // It may be a browser that has connected ahead of time.
  decide({.sort = Sort::Opaque});
}

void Door::Guest::decide(const Knock& knock) {
  const auto trigger = door_.outlook_.trigger;
  const bool rings = knock.isVisit() &&
                     (trigger == WakeTrigger::Request || (trigger == WakeTrigger::Click && knock.sort == Sort::Click));
  if (rings) {
    lobby_.ring(door_.service_, [&] {
      const auto agent = knock.agent.empty() ? "" : fmt::format(", user agent \"{}\"", text::printable(knock.agent));
      return fmt::format("to Service {} from {}{}", door_.service_.name.view(), stream_.peer(), agent);
    });
  }
  if (hasPod() && knock.sort != Sort::Click) return queue();
  if (knock.sort == Sort::Browser || knock.sort == Sort::Click) return sayLast(door_.pageReply(wantsBody_));
  if (knock.isVisit() && (rings || door_.outlook_.wantsUp)) return hold();

  ++lobby_.stats.ignored;
  if (knock.sort == Sort::Malformed) return answer({.status = 400, .body = "this is no valid HTTP request\n"});
  if (knock.sort == Sort::TooLarge) return answer({.status = 431, .body = "the request's head is over 32 KiB\n"});
  // A balancer sends nothing to a target that it finds unhealthy.
  answer({.status = knock.sort == Sort::Balancer ? 200U : 503U, .body = "this service is asleep\n"});
}

void Door::Guest::hold() {
  enter(Stage::Held);
  timer_.after(arrived_ + lobby_.options.timeout - lobby_.loop.now(), [this] { turnAway(); });
}

void Door::Guest::turnAway() {
  if (stage_ >= Stage::Joined) return;
  ++lobby_.stats.timedOut;
  answer({.body = "this service did not wake in time\n"});
}

void Door::Guest::queue() {
  hold();
  enter(Stage::Queued);
  door_.joinSoon();
}

void Door::Guest::connect() {
  if (!hasPod()) return hold();
  const auto& pods = door_.outlook_.pods.at(portName_);
  const auto& [address, port] = pods[door_.turn_++ % pods.size()];
  enter(Stage::Connecting);
  stream_.connect(address, port, [this](bool succeeded) { connected(succeeded); });
  timer_.after(longestConnect, [this] { connected(false); });
}

void Door::Guest::connected(bool succeeded) {
  if (stage_ != Stage::Connecting) return;
  door_.joinSoon();
  if (!succeeded) {
    enter(Stage::Held);
    return timer_.after(net::Millis(250),
                        [this] { lobby_.loop.now() < arrived_ + lobby_.options.timeout ? queue() : turnAway(); });
  }
  enter(Stage::Joined);
  timer_.cancel();
  lobby_.onServed(lobby_.loop.now() - arrived_);
  stream_.relay(takeBytes(), [this] { leave(); });
}

void Door::Guest::answer(const Reply& reply) { isHttp_ ? sayLast(reply.bytes(wantsBody_)) : leave(); }

void Door::Guest::sayLast(std::string bytes) {
  enter(Stage::Leaving);
  takeBytes();
  timer_.after(longestGoodbye, [this] { leave(); });
  stream_.sayLast(std::move(bytes), [this] { leave(); });
}

void Door::Guest::leave() { door_.guests_.erase(place_); }

}  // namespace downscaler::activator
