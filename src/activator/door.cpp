#include <fmt/core.h>

#include <system_error>

#include "downscaler/support/log.hpp"
#include "guest.hpp"

namespace downscaler::activator {
namespace {

constexpr std::size_t mostGuestsForOne = 6000;
constexpr std::size_t mostGuestsInAll = 10000;
// Fewer than a server's usual backlog, and few enough for the loop to keep its other appointments.
constexpr std::size_t mostConnecting = 32;
// For the API server, the probes and the files that are read again.
constexpr std::size_t reservedFiles = 256;

}  // namespace

Door::Door(Lobby& lobby, Name service) : lobby_(lobby), service_(std::move(service)), joinTimer_(lobby.loop) {}

Door::~Door() {
  guests_.clear();
  for (const auto& entry : ports_) lobby_.takenPorts.erase(entry.second.number);
}

void Door::claim(const Symbol& portName, std::uint16_t number) {
  const bool isOurs = number >= lobby_.options.firstPort && number <= lobby_.options.lastPort;
  if (isOurs && !ports_.contains(portName) && lobby_.takenPorts.insert(number).second) ports_[portName].number = number;
}

bool Door::tryListen(const Symbol& portName, std::uint16_t number) {
  try {
    auto listener =
        std::make_unique<net::Listener>(lobby_.loop, lobby_.options.address, number,
                                        [this, portName](net::Stream stream) { admit(std::move(stream), portName); });
    auto& port = ports_[portName];
    lobby_.takenPorts.erase(port.number);
    lobby_.takenPorts.insert(number);
    port = {number, std::move(listener)};
    return true;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::address_in_use) throw;
    return false;
  }
}

std::uint16_t Door::listen(const Symbol& portName) {
  if (const auto port = ports_.find(portName);
      port != ports_.end() && (port->second.listener != nullptr || tryListen(portName, port->second.number)))
    return port->second.number;
  if (lobby_.takenPorts.size() + reservedFiles >= lobby_.mostFiles)
    throw std::runtime_error("the limit on open files is reached");

  // By its name, so that after a restart a Service most likely gets its own port again, and no other's.
  text::Fingerprint print;
  for (const auto& part : {service_.ns, service_.name, portName}) print.add(part.view());
  const std::size_t count = lobby_.options.lastPort - lobby_.options.firstPort + 1U;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const auto number =
        static_cast<std::uint16_t>(lobby_.options.firstPort + (((print.value() >> 8U) + tried) % count));
    if (!lobby_.takenPorts.contains(number) && tryListen(portName, number)) return number;
  }
  throw std::runtime_error("every port of --activator-ports is taken");
}

void Door::admit(net::Stream stream, const Symbol& portName) {
  const auto files = reservedFiles + lobby_.takenPorts.size() + (2 * lobby_.guests);
  if (guests_.size() >= mostGuestsForOne || lobby_.guests >= mostGuestsInAll || files >= lobby_.mostFiles)
    return noteRefusal();
  const auto place = guests_.emplace(guests_.end(), *this, std::move(stream), portName);
  place->arrive(place);
}

void Door::noteRefusal() {
  ++lobby_.stats.refused;
  if (lobby_.loop.now() < lobby_.quietUntil) return;
  lobby_.quietUntil = lobby_.loop.now() + std::chrono::minutes(1);
  log::warning(fmt::format("the activator is at its limit, and refuses connections: Service {}/{} has {} of all {}",
                           service_.ns.view(), service_.name.view(), guests_.size(), lobby_.guests));
}

void Door::update(Outlook outlook) {
  const bool mayJoin = outlook.pods != outlook_.pods || outlook.wantsUp != outlook_.wantsUp;
  outlook_ = std::move(outlook);
  if (!mayJoin) return;
  for (auto& guest : guests_) guest.reconsider();
}

void Door::joinSoon() {
  if (joinTimer_.pending() || ready_.empty()) return;
  joinTimer_.after({}, [this] {
    while (!ready_.empty() && connecting_ < mostConnecting) ready_.front()->connect();
  });
}

void Door::turnAwayAll() {
  for (auto guest = guests_.begin(); guest != guests_.end();) (guest++)->turnAway();
}

std::string Door::pageReply(bool withBody) {
  const auto page = lobby_.pageOf(service_);
  return Reply{.body = page.html(), .isPage = true, .retryAfter = page.refresh()}.bytes(withBody);
}

}  // namespace downscaler::activator
