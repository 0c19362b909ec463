#include "actions.hpp"

#include <fmt/core.h>

#include "downscaler/operations/json.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::portal {
namespace {

namespace status = net::status;

std::string describe(const operations::OverrideRequest& request) {
  if (!request.until)
    return request.id.empty() ? "back on its schedule" : "no longer kept up by the wake " + request.id;
  return fmt::format("{}{} until {}{}", request.action == policy::Action::Wake ? "awake" : "asleep",
                     request.from ? " from " + formatTimestamp(*request.from) : "", formatTimestamp(*request.until),
                     request.reason.empty() ? "" : ", for " + text::quote(request.reason));
}

void checkAndLog(const Symbol& ns, const operations::OverrideRequest& request,
                 const std::vector<operations::Annotated>& objects) {
  for (const auto& object : objects) {
    if (!object.error.empty())
      throw Refusal(status::badGateway, fmt::format("cannot annotate {}: {}", object.key.describe(), object.error));
  }
  if (std::ranges::all_of(objects, [](const auto& object) { return object.kept.has_value(); })) return;
  log::info(fmt::format("{} asks for namespace {} to be {}",
                        request.requester.empty() ? "the page" : text::quote(request.requester), ns.view(),
                        describe(request)));
}

}  // namespace

operations::OverrideRequest permitted(Action action, operations::OverrideRequest request, Rights rights,
                                      const Symbol& ns) {
  // Who may only put it to sleep may take that back, but may end nobody's wake.
  request.mayEndWake = rights.wake;
  if (action == Action::Cancel && rights.sleep) return request;
  if (action == Action::Sleep ? rights.sleep : rights.wake) return request;
  throw Refusal(status::forbidden, fmt::format("you may not do that; it takes the verb {} or patch on Namespace {}",
                                               action == Action::Sleep ? "sleep" : "wake", ns.view()));
}

void carryOut(kube::Pipeline& steps, const ClusterWatcher& cluster, const Symbol& ns,
              const operations::OverrideRequest& request, std::string& answer) {
  auto& lookup = steps.keep<operations::Lookup>(cluster.lookupFor(ns));
  auto& objects = steps.keep<std::vector<operations::Annotated>>();
  operations::submit(steps, lookup, request, objects);
  steps.then([ns, request, &objects] { checkAndLog(ns, request, objects); });
  auto& daemonAnswer = steps.keep<operations::DaemonAnswer>();
  // A page sends its requests one by one, and shows what comes of them anyway.
  const Seconds patience(cluster.mayHaveADaemon() ? 5 : 1);
  operations::awaitAnswer(steps, lookup, request, patience, objects, daemonAnswer);
  steps.then([&, request] { answer = operations::toJson(request, objects, daemonAnswer).dump(); });
}

}  // namespace downscaler::portal
