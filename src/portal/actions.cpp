#include "actions.hpp"

#include <fmt/core.h>

#include "downscaler/operations/json.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::portal {
namespace {

namespace status = net::status;

std::string describe(const operations::Override& request) {
  if (!request.until) return "back on its schedule";
  return fmt::format("{} until {}{}", request.key == policy::Key::WakeUntil ? "awake" : "asleep",
                     formatTimestamp(*request.until),
                     request.reason.empty() ? "" : ", for " + text::quote(request.reason));
}

}  // namespace

operations::Override permitted(Action action, operations::Override request, Rights rights, const Symbol& ns) {
  // Who may only put it to sleep may take that back, but not someone's wake.
  if (action == Action::Cancel && rights.sleep && !rights.wake)
    return {.key = policy::Key::SleepUntil, .requester = request.requester};
  if (action == Action::Sleep ? rights.sleep : rights.wake) return request;
  throw Refusal(status::forbidden, fmt::format("you may not do that; it takes the verb {} or patch on Namespace {}",
                                               action == Action::Sleep ? "sleep" : "wake", ns.view()));
}

std::string carryOut(const ClusterWatcher& cluster, const Symbol& ns, const operations::Override& request) try {
  auto lookup = cluster.lookupFor(ns);
  const auto* record = cluster.lookup()->findNamespace(ns);
  if (!request.until && !request.cancelsBoth && record != nullptr &&
      operations::endOf(*record, policy::Key::WakeUntil) > lookup.source().client->loop().instant())
    throw Refusal(status::forbidden,
                  "you may not end a wake; it takes the verb wake or patch on Namespace " + ns.str());

  auto objects = operations::submit(lookup, request);
  for (const auto& object : objects) {
    if (!object.error.empty())
      throw Refusal(status::badGateway, fmt::format("cannot annotate {}: {}", object.key.describe(), object.error));
  }
  if (std::ranges::any_of(objects, [](const auto& object) { return !object.earlier || !object.earlier->kept; })) {
    log::info(fmt::format("{} asks for namespace {} to be {}",
                          request.requester.empty() ? "the page" : text::quote(request.requester), ns.view(),
                          describe(request)));
  }
  auto holdouts = json::Node::array();
  for (const auto& one :
       request.until ? operations::findHoldouts(lookup, request, objects) : std::vector<operations::UnitReason>())
    holdouts.push(operations::toJson(one));
  return operations::toJson(request, objects).set("holdouts", std::move(holdouts)).dump();
} catch (const Refusal&) {
  throw;
} catch (const InputError& error) {
  throw Refusal(status::unprocessable, error.problem());
} catch (const std::runtime_error& error) {
  throw Refusal(status::badGateway, error.what());
}

}  // namespace downscaler::portal
