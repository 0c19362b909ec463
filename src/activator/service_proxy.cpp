#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "downscaler/support/log.hpp"
#include "held_connection.hpp"

namespace downscaler::activator {
namespace {

constexpr std::size_t mostConnectionsPerService = 6000;
constexpr std::size_t mostConnectionsInAll = 10000;
// Fewer than a server's usual backlog, and few enough not to starve the event loop.
constexpr std::size_t mostConnecting = 32;
// For the API server, the probes and the files that are read again.
constexpr std::size_t reservedFiles = 256;

}  // namespace

ServiceProxy::ServiceProxy(ProxyContext& context, Name service)
    : context_(context), service_(std::move(service)), connectTimer_(context.loop), checkTimer_(context.loop) {}

ServiceProxy::~ServiceProxy() {
  connections_.clear();
  for (const auto& [name, port] : ports_) {
    context_.takenPorts.erase(port.number);
    if (port.listener != nullptr) --context_.listeners;
  }
}

void ServiceProxy::claim(const Symbol& portName, std::uint16_t number) {
  const bool isOurs = number >= context_.options.firstPort && number <= context_.options.lastPort;
  auto& port = ports_[portName];
  if (isOurs && port.number == 0 && context_.takenPorts.insert(number).second) port.number = number;
}

bool ServiceProxy::tryListen(const Symbol& portName, std::uint16_t number) {
  // A quarter is kept for connections, without which a listener is of no use.
  if (reservedFiles + (context_.listeners * 4 / 3) >= context_.mostFiles)
    throw std::runtime_error("the limit on open files is reached");
  try {
    auto listener = context_.sockets.listen(
        context_.options.address, number,
        [this, portName](std::unique_ptr<net::Stream> stream) { accept(std::move(stream), portName); });
    auto& port = ports_[portName];
    context_.takenPorts.erase(port.number);
    context_.takenPorts.insert(number);
    ++context_.listeners;
    port.number = number;
    port.listener = std::move(listener);
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::address_in_use) throw;
    return false;
  }
}

std::uint16_t ServiceProxy::listen(const Symbol& portName, std::int64_t servicePort) {
  auto& port = ports_[portName];
  port.servicePort = servicePort;
  if (port.listener != nullptr || (port.number != 0 && tryListen(portName, port.number))) return port.number;

  // By its name, so that after a restart a Service most likely gets its own port again, and no other's.
  text::Fingerprint print;
  for (const auto& part : {service_.ns, service_.name, portName}) print.add(part.view());
  const std::size_t count = context_.options.lastPort - context_.options.firstPort + 1U;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const auto number =
        static_cast<std::uint16_t>(context_.options.firstPort + (((print.value() >> 8U) + tried) % count));
    if (!context_.takenPorts.contains(number) && tryListen(portName, number)) return number;
  }
  throw std::runtime_error("every port of --activator-ports is taken");
}

void ServiceProxy::accept(std::unique_ptr<net::Stream> stream, const Symbol& portName) {
  const auto files = reservedFiles + context_.listeners + (2 * context_.connections);
  if (connections_.size() >= mostConnectionsPerService || context_.connections >= mostConnectionsInAll ||
      files >= context_.mostFiles)
    return noteRefusal();
  const auto place = connections_.emplace(connections_.end(), *this, std::move(stream), portName);
  place->start(place);
  scheduleChecks();
}

void ServiceProxy::scheduleChecks() {
  if (checkTimer_.pending() || connections_.empty()) return;
  checkTimer_.after(Seconds(1), [this] {
    for (auto connection = connections_.begin(); connection != connections_.end();) (connection++)->check();
    scheduleChecks();
  });
}

const ServiceProxy::Endpoints* ServiceProxy::podsFor(const Symbol& portName) const {
  // The port may have been renamed since the connection came.
  auto port = std::ranges::find(backend_.ports, portName, &Service::Port::name);
  if (port == backend_.ports.end())
    port = std::ranges::find(backend_.ports, ports_.at(portName).servicePort, &Service::Port::number);
  const auto pods = backend_.pods.find(port != backend_.ports.end() ? port->name : portName);
  return pods != backend_.pods.end() ? &pods->second : nullptr;
}

void ServiceProxy::noteRefusal() {
  ++context_.stats.refused;
  if (context_.loop.now() < context_.quietUntil) return;
  context_.quietUntil = context_.loop.now() + std::chrono::minutes(1);
  log::warning(fmt::format("the activator is at its limit, and refuses connections: Service {}/{} has {} of all {}",
                           service_.ns.view(), service_.name.view(), connections_.size(), context_.connections));
}

void ServiceProxy::update(Backend backend) {
  const bool mayJoin =
      backend.pods != backend_.pods || backend.ports != backend_.ports || backend.wantsUp != backend_.wantsUp;
  backend_ = std::move(backend);
  if (!mayJoin) return;
  for (auto& connection : connections_) connection.reconsider();
}

void ServiceProxy::scheduleConnects() {
  if (connectTimer_.pending() || connectQueue_.empty()) return;
  connectTimer_.after({}, [this] {
    while (!connectQueue_.empty() && connecting_ < mostConnecting) connectQueue_.front()->connect();
  });
}

void ServiceProxy::rejectAll(std::string_view why) {
  for (auto connection = connections_.begin(); connection != connections_.end();) (connection++)->reject(why);
}

std::string ServiceProxy::pageReply(const FirstBytes& request) {
  auto page = context_.pageOf(service_);
  page.lostAForm = request.sort == FirstBytes::Sort::Form;
  return Reply{.body = page.html(), .pageVersion = page.version(), .retryAfter = page.refresh()}.bytes(
      request.wantsBody);
}

}  // namespace downscaler::activator
