#include "namespace_poller.hpp"

#include <algorithm>

namespace downscaler::controller {

bool NamespacePoller::isNeededFor(const Symbol& ns) const {
  return feed_.coverage(ns) == Coverage::Forbidden || feed_.coverage(ns) == Coverage::Failing;
}

bool NamespacePoller::isInUse(const Symbol& ns) const {
  bool found = false;
  context_.cache.inventory().forEachUnitKey(ns, [&](const workload::ObjectKey&) { found = true; });
  return found;
}

void NamespacePoller::want(const Symbol& ns) {
  if (isNeededFor(ns) && polls_.try_emplace(ns, context_, ns).second) fetch(ns);
}

Coverage NamespacePoller::coverage(const Symbol& ns) const {
  const auto poll = isNeededFor(ns) ? polls_.find(ns) : polls_.end();
  // While the list may yet come, a refused `get` does not show that we will never see the Namespace.
  if (poll == polls_.end() || poll->second.gate.coverage() == Coverage::Forbidden) return feed_.coverage(ns);
  return poll->second.gate.coverage();
}

bool NamespacePoller::has(Coverage coverage) const {
  return std::ranges::any_of(polls_, [&](const auto& poll) { return poll.second.gate.coverage() == coverage; });
}

bool NamespacePoller::finished() const {
  return std::ranges::all_of(
      polls_, [](const auto& poll) { return poll.second.request == nullptr && !poll.second.pause.pending(); });
}

void NamespacePoller::fetch(const Symbol& ns) {
  const auto* cached = context_.cache.inventory().findNamespace(ns);
  auto& poll = polls_.at(ns);
  poll.gate.began();
  poll.request = context_.client.send({.path = feed_.resource().path("", ns.view())},
                                      [this, ns, version = cached != nullptr ? cached->resourceVersion : ""](
                                          const kube::Response& response) { fetched(ns, version, response); },
                                      {.lane = "namespaces by name"});
}

void NamespacePoller::fetched(const Symbol& ns, const std::string& sentAtVersion, const kube::Response& response) {
  if (feed_.coverage(ns) == Coverage::Read || !isInUse(ns)) {
    const auto ended = polls_.extract(ns);
    if (ended.mapped().gate.coverage() != Coverage::Read) context_.onCoverage(ended.key());
    return;
  }
  auto& poll = polls_.at(ns);
  const auto what = "get namespaces/" + ns.str();
  const auto fetchAgain = [this, ns] { fetch(ns); };
  if (context_.options.watch) poll.pause.after(context_.options.namespacePollInterval, fetchAgain);
  if (const auto object = context_.client.bodyOf(response); object["metadata"].isObject()) {
    context_.cache.replied(context_.cache.decode(feed_.kind(), object), sentAtVersion, feed_.informerOf(ns)->listing());
    poll.pause.succeeded();
    poll.gate.succeeded();
  } else if (response.status == net::status::forbidden) {
    if (context_.options.needsNamespaces)
      context_.reporter.warn(Need::Required, poll.pause.log,
                             {Code::MissingPermission, "missing permission to " + what,
                              "nothing there is put down, since it may be excluded"},
                             true);
    poll.gate.failed(response);
  } else {
    poll.gate.failed(response);
    if (!context_.reporter.retry(Need::Required, poll.pause, what, response, fetchAgain)) poll.gate.giveUp();
  }
  poll.request.reset();
}

}  // namespace downscaler::controller
