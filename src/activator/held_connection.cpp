#include "held_connection.hpp"

namespace downscaler::activator {
namespace {

using plan::WakeTrigger;
using Sort = FirstBytes::Sort;

// A port check has hung up by then. Whoever still listens waits for a server that speaks first.
constexpr Seconds firstByteTimeout{1};
constexpr Seconds longestHead{10};
constexpr Seconds longestLookup{5};
constexpr Seconds longestConnect{5};
constexpr Seconds longestClose{2};
constexpr std::size_t mostBytesPerService = 16 * mebibyte;
constexpr std::size_t mostBytesInAll = 24 * mebibyte;

}  // namespace

ServiceProxy::HeldConnection::HeldConnection(ServiceProxy& proxy, std::unique_ptr<net::Stream> stream, Symbol portName)
    : proxy_(proxy),
      context_(proxy.context_),
      stream_(std::move(stream)),
      portName_(std::move(portName)),
      timer_(context_.loop),
      acceptedAt_(context_.loop.now()) {
  ++context_.connections;
}

ServiceProxy::HeldConnection::~HeldConnection() {
  enter(Stage::Closing);
  takeBytes();
  --context_.connections;
}

void ServiceProxy::HeldConnection::enter(Stage stage) {
  const auto count = [&](std::size_t& total, Stage first, Stage last) {
    if (stage_ >= first && stage_ <= last) --total;
    if (stage >= first && stage <= last) ++total;
  };
  count(context_.stats.held, Stage::Held, Stage::Connecting);
  count(context_.stats.joined, Stage::Proxying, Stage::Proxying);
  count(proxy_.connecting_, Stage::Connecting, Stage::Connecting);
  if (stage_ == Stage::Queued) proxy_.connectQueue_.erase(placeInQueue_);
  if (stage == Stage::Queued) placeInQueue_ = proxy_.connectQueue_.insert(proxy_.connectQueue_.end(), this);
  stage_ = stage;
  onIdentified_.reset();
}

std::string ServiceProxy::HeldConnection::takeBytes() {
  proxy_.bufferedBytes_ -= bytes_.size();
  context_.bufferedBytes -= bytes_.size();
  return std::exchange(bytes_, {});
}

void ServiceProxy::HeldConnection::start(std::list<HeldConnection>::iterator place) {
  place_ = place;
  screen(context_.callers.find(stream_->peer()));
}

void ServiceProxy::HeldConnection::screen(const std::shared_ptr<const Caller>& caller) {
  if (context_.loop.now() >= acceptedAt_ + context_.options.timeout) return timedOut();
  if (context_.policies.isReading(proxy_.service_.ns))
    return timer_.after(net::Millis(250), [this] { screen(nullptr); });
  // What is open to a mere address is open to whoever has it, so most callers need no lookup here.
  const auto refusing =
      context_.policies.refusing(proxy_.service_, portName_, caller != nullptr ? *caller : Caller{stream_->peer()});
  if (refusing.empty() || (caller != nullptr && caller->isSurelyNoPod)) return admit();
  if (caller == nullptr) return screenAgain();
  if (caller->pod.empty()) return timer_.after(net::Millis(500), [this] { screenAgain(); });
  ++context_.stats.ignored;
  context_.onRefused(proxy_.service_, *caller, refusing);
  close();
}

void ServiceProxy::HeldConnection::screenAgain() {
  onIdentified_ = context_.callers.identify(stream_->peer(),
                                            [this](const std::shared_ptr<const Caller>& caller) { screen(caller); });
  timer_.after(longestLookup, [this] { screen(nullptr); });
}

void ServiceProxy::HeldConnection::admit() {
  enter(Stage::Reading);
  if (proxy_.backend_.wantsUp && hasPod()) return queue();
  timer_.after(firstByteTimeout, [this] { firstByteTimedOut(); });
  readMore();
}

void ServiceProxy::HeldConnection::reconsider() {
  if (hasPod() && (stage_ == Stage::Held || (stage_ == Stage::Reading && proxy_.backend_.wantsUp))) queue();
}

void ServiceProxy::HeldConnection::readMore() {
  stream_->read([this](std::string_view more) { received(more); });
}

void ServiceProxy::HeldConnection::received(std::string_view more) {
  proxy_.bufferedBytes_ += more.size();
  context_.bufferedBytes += more.size();
  bytes_ += more;
  if (stage_ == Stage::Queued) return;
  if (more.empty()) {
    if (!bytes_.empty() && !isHttp_) return decide({.sort = Sort::Opaque});
    ++context_.stats.ignored;
    return close();
  }

  const auto firstBytes = readFirstBytes(bytes_, context_.options.ignored);
  wantsBody_ = firstBytes.wantsBody;
  const bool becameHttp = !std::exchange(isHttp_, firstBytes.isHttp()) && isHttp_;
  if (proxy_.bufferedBytes_ > mostBytesPerService || context_.bufferedBytes > mostBytesInAll) {
    proxy_.noteRefusal();
    return answer({.body = "too many connections are waiting\n"});
  }
  if (!firstBytes.needsMore()) return decide(firstBytes);
  if (becameHttp && stage_ == Stage::Reading)
    timer_.after(longestHead, [this] { answer({.status = 408, .body = "the request's head took over 10 s\n"}); });
  readMore();
}

void ServiceProxy::HeldConnection::firstByteTimedOut() {
  readMore();  // It may be a browser that has connected ahead of time.
  decide({.sort = Sort::Opaque});
}

void ServiceProxy::HeldConnection::identifyCaller(const FirstBytes& firstBytes) {
  const auto proceed = [this, firstBytes](std::shared_ptr<const Caller> caller) {
    visitor_.caller = std::move(caller);
    decide(firstBytes);
  };
  const auto address = stream_->peer();
  onIdentified_ = context_.callers.identify(address, proceed);
  // A needless wake does less harm than a missed one.
  timer_.after(longestLookup, [proceed, address] { proceed(std::make_shared<const Caller>(Caller{address})); });
}

bool ServiceProxy::HeldConnection::mayWake(Sort sort) const {
  if (visitor_.caller == nullptr || context_.callers.isPutDown(*visitor_.caller)) return false;
  const auto trigger = proxy_.backend_.trigger;
  return trigger == WakeTrigger::Request || (trigger == WakeTrigger::Click && sort == Sort::Click);
}

void ServiceProxy::HeldConnection::decide(const FirstBytes& firstBytes) {
  if (firstBytes.isUserTraffic()) {
    if (visitor_.caller == nullptr) visitor_.caller = context_.callers.find(stream_->peer());
    if (visitor_.caller == nullptr) return identifyCaller(firstBytes);
    visitor_.agent = firstBytes.agent;
  } else {
    visitor_ = {};  // It was silent at first.
  }
  isForm_ = firstBytes.sort == Sort::Form;
  const bool wakes = mayWake(firstBytes.sort);
  if (wakes) context_.requestWake(proxy_.service_, visitor_);
  if (hasPod() && firstBytes.sort != Sort::Click) return queue();
  if (firstBytes.sort == Sort::Browser || firstBytes.sort == Sort::Poll || firstBytes.sort == Sort::Click)
    return writeAndClose(proxy_.pageReply(firstBytes));
  if (firstBytes.isUserTraffic() && (wakes || proxy_.backend_.wantsUp)) return hold();
  if (firstBytes.sort == Sort::Form) return writeAndClose(proxy_.pageReply(firstBytes));

  ++context_.stats.ignored;
  if (firstBytes.sort == Sort::Malformed) return answer({.status = 400, .body = "this is no valid HTTP request\n"});
  if (firstBytes.sort == Sort::TooLarge) return answer({.status = 431, .body = "the request's head is over 32 KiB\n"});
  // A balancer sends nothing to a target that it finds unhealthy.
  answer({.status = firstBytes.sort == Sort::Balancer ? 200U : 503U, .body = "this service is asleep\n"});
}

void ServiceProxy::HeldConnection::hold() {
  enter(Stage::Held);
  timer_.after(acceptedAt_ + context_.options.timeout - context_.loop.now(), [this] { timedOut(); });
}

/// A client that has given up will try again, and the pod would run both requests.
/// In protocols other than HTTP, a client may close its half and still wait for the answer.
bool ServiceProxy::HeldConnection::clientHasLeft() const {
  const auto state = stream_->clientState();
  return state == net::Stream::ClientState::Reset || (state == net::Stream::ClientState::Closed && isHttp_);
}

void ServiceProxy::HeldConnection::check() {
  if (stage_ == Stage::Held) {
    if (clientHasLeft()) return close();
    if (proxy_.backend_.keptDown) return reject("this service is asleep\n");
    // A click is never held, so any other sort gives the same answer.
    if (mayWake(Sort::Opaque)) context_.requestWake(proxy_.service_, visitor_);
  } else if (stage_ == Stage::Proxying) {
    extendStayIfBusy();
  }
}

void ServiceProxy::HeldConnection::extendStayIfBusy() {
  const auto earlier = std::exchange(relayedAtLastCheck_, stream_->relayedBytes());
  if (earlier == relayedAtLastCheck_) return;
  if (visitor_.caller != nullptr) {
    if (!context_.callers.wakesWith(*visitor_.caller, proxy_.service_.ns))
      context_.extendStay(proxy_.service_, visitor_);
  } else if (earlier > 0 && !isHttp_ && onIdentified_ == nullptr) {
    // It found a pod ready and was joined unread. A probe would have ended by now.
    onIdentified_ = context_.callers.identify(
        stream_->peer(), [this](std::shared_ptr<const Caller> caller) { visitor_.caller = std::move(caller); });
  }
}

void ServiceProxy::HeldConnection::timedOut() {
  ++context_.stats.timedOut;
  reject("this service did not wake in time\n");
}

void ServiceProxy::HeldConnection::reject(std::string_view why) {
  if (stage_ >= Stage::Proxying) return;
  isForm_ ? writeAndClose(proxy_.pageReply({.sort = Sort::Form})) : answer({.body = why});
}

void ServiceProxy::HeldConnection::queue() {
  hold();
  enter(Stage::Queued);
  proxy_.scheduleConnects();
}

void ServiceProxy::HeldConnection::connect() {
  if (clientHasLeft()) return close();
  if (!hasPod()) return hold();
  const auto& pods = *proxy_.podsFor(portName_);
  const auto& [address, port] = pods[proxy_.nextPod_++ % pods.size()];
  enter(Stage::Connecting);
  stream_->connect(address, port, [this](bool succeeded) { connected(succeeded); });
  timer_.after(longestConnect, [this] { connected(false); });
}

void ServiceProxy::HeldConnection::connected(bool succeeded) {
  if (stage_ != Stage::Connecting) return;
  proxy_.scheduleConnects();
  if (!succeeded) {
    enter(Stage::Held);
    return timer_.after(net::Millis(250), [this] {
      context_.loop.now() < acceptedAt_ + context_.options.timeout ? queue() : timedOut();
    });
  }
  enter(Stage::Proxying);
  timer_.cancel();
  context_.onServed(context_.loop.now() - acceptedAt_);
  stream_->relay(takeBytes(), [this] { close(); });
}

void ServiceProxy::HeldConnection::answer(const Reply& reply) {
  isHttp_ ? writeAndClose(reply.bytes(wantsBody_)) : close();
}

void ServiceProxy::HeldConnection::writeAndClose(std::string bytes) {
  enter(Stage::Closing);
  takeBytes();
  timer_.after(longestClose, [this] { close(); });
  stream_->writeAndClose(std::move(bytes), [this] { close(); });
}

void ServiceProxy::HeldConnection::close() { proxy_.connections_.erase(place_); }

}  // namespace downscaler::activator
