#include "storm.hpp"

#include <fmt/core.h>

namespace downscaler::simulator {

Storm::Storm(Simulation& simulation, std::size_t instances, Millis span, bool attended)
    : simulation_(simulation), chance_(simulation.loop), instances_(instances), span_(span) {
  spoilRequests();
  spoilConnections();
  if (!attended) endDaemons();
  if (!chance_.oneIn(6)) return;
  sometime([this] {
    const Seconds skew(chance_.between(-300, 300));
    simulation_.tell(fmt::format("the clock steps by {} s", skew.count()));
    chance_.setSkew(skew);
  });
}

Storm::~Storm() {
  simulation_.network.rule = nullptr;
  simulation_.network.setDown(false);
  chance_.setSkew({});
}

void Storm::sometime(net::Task task) { events_.push_back(chance_.after(chance_.upTo(span_), std::move(task))); }

Fault Storm::anyFault() {
  using enum Fault::Kind;
  constexpr std::array statuses{400, 401, 403, 404, 404, 404, 409, 410, 422, 429, 500, 503, 504};
  constexpr std::array others{Garbled, RequestLost, ReplyLost, RequestLate, ReplyLate, StaleList};
  if (chance_.oneIn(2)) return {Refused, statuses.at(chance_.randomBelow(statuses.size()))};
  if (chance_.oneIn(8)) return {FailsAfter, 504};
  return {others.at(chance_.randomBelow(others.size()))};
}

void Storm::spoilRequests() {
  constexpr std::array victims{"/deployments", "/statefulsets", "/horizontalpodautoscalers",
                               "/namespaces?", "/pods",         "/keda.sh",
                               "/leases",      "/apis/apps",    "watch=true",
                               "limit=",       "webhookconf",   "/configmaps"};
  const std::uint64_t rarity = std::array{3U, 10U, 30U}.at(chance_.randomBelow(3));
  const std::string_view victim = chance_.oneIn(3) ? victims.at(chance_.randomBelow(victims.size())) : "nothing";
  simulation_.network.rule = [this, rarity, victim, lasting = anyFault()](const net::Request& request) {
    Fault fault;
    if (chance_.oneIn(rarity)) fault = anyFault();
    if (request.path.find(victim) != std::string::npos) fault = lasting;
    // A daemon that starts takes a 403 on these for a right that was never granted, and rightly goes by labels alone.
    const bool showsBackends =
        request.path.find("webhookconf") != std::string::npos || request.path.find("/services") != std::string::npos;
    // So too for Jobs, without which it sees no reason for overtime.
    if ((showsBackends || request.path.find("/jobs") != std::string::npos) && fault.status == net::status::forbidden)
      fault.status = net::status::serverError;
    if (fault.status == net::status::forbidden && request.path.find("/customresourcedefinitions") != std::string::npos)
      simulation_.definitionsRefusedAt = chance_.now();
    if (request.method == "PATCH" && fault.kind != Fault::Kind::None && fault.kind != Fault::Kind::Refused) {
      const auto path = request.path.substr(0, request.path.find('?'));
      simulation_.unanswered.insert(path.substr(path.rfind('/') + 1));
    }
    if (fault.kind != Fault::Kind::None && simulation_.keepsStory() && !request.path.ends_with("/events"))
      simulation_.tell(fmt::format("fault: {} {}: {}", request.method, request.path, fault.describe()));
    return fault;
  };
}

void Storm::spoilConnections() {
  auto& network = simulation_.network;
  const auto maybe = [this](std::uint64_t oneIn, const char* what, const net::Task& task) {
    if (!chance_.oneIn(oneIn)) return;
    sometime([this, what, task] {
      simulation_.tell(what);
      task();
    });
  };
  maybe(2, "the watches are cut", [&network] { network.cut(); });
  maybe(8, "the watches go silent", [&network] { network.silence(); });
  maybe(8, "the history is compacted", [this] { simulation_.store.compact(); });
  maybe(6, "the API server goes away", [this, &network] {
    network.setDown(true);
    sometime([&network] { network.setDown(false); });
  });
}

void Storm::endDaemons() {
  if (chance_.oneIn(2)) patchesUntilKill_ = chance_.between(1, 60);
  if (!chance_.oneIn(2)) return;
  sometime([this, instance = chance_.randomBelow(instances_)] {
    chance_.oneIn(2) ? simulation_.kill(instance) : simulation_.stop(instance);
    sometime([this, instance] { simulation_.start(instance); });
  });
}

void Storm::notePatch() {
  if (--patchesUntilKill_ != 0) return;
  events_.push_back(chance_.after({}, [this] {
    for (std::size_t instance = 0; instance < instances_; ++instance) {
      simulation_.kill(instance);
      events_.push_back(chance_.after(chance_.upTo(Seconds(5)), [this, instance] { simulation_.start(instance); }));
    }
  }));
}

}  // namespace downscaler::simulator
