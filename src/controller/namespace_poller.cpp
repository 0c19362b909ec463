#include "namespace_poller.hpp"

#include <fmt/core.h>

#include <utility>

namespace downscaler::controller {

NamespacePoller::NamespacePoller(const FeedContext& context, const Feed& namespaces, Seconds interval)
    : context_(context), feed_(namespaces), interval_(interval) {}

void NamespacePoller::want(const Symbol& ns) {
  if (feed_.coverage(ns.view()) != Coverage::Unreadable || polls_.contains(ns)) return;
  polls_[ns].timer = std::make_unique<kube::Timer>(context_.client.loop());
  ++unanswered_;
  fetch(ns);
}

void NamespacePoller::fetch(const Symbol& ns) {
  const workload::ObjectKey key{.ns = ns, .type = feed_.kind().type(), .name = ns.str()};
  const auto* cached = context_.cache.inventory().find(key);
  context_.client.send({.path = feed_.resource().path("", key.name)},
                       [this, key, version = cached != nullptr ? cached->resourceVersion : ""](
                           const kube::Response& response) { fetched(key, version, response); });
}

void NamespacePoller::fetched(const workload::ObjectKey& key, const std::string& sentAtVersion,
                              const kube::Response& response) {
  auto& poll = polls_.at(key.ns);
  const bool refused = response.status == kube::status::forbidden;
  const bool missing = response.status == kube::status::notFound;
  json::Parser parser;
  if (const auto object = parser.tryParse(response.body); response.ok() && object.isObject()) {
    context_.cache.replied(feed_.kind(), object, sentAtVersion);
  } else if (refused || missing) {
    context_.cache.repliedMissing(key, sentAtVersion);
  } else {
    context_.host.reportOutage(response, !context_.watch && kube::isFinal(response, poll.failures + 1));
    return poll.timer->after(kube::backoff(++poll.failures, kube::Millis(400), Seconds(10)),
                             [this, key] { fetch(key.ns); });
  }

  poll.failures = 0;
  if (!std::exchange(poll.refused, refused) && refused) {
    context_.host.report(
        fmt::format("missing permission to get namespaces/{}; nothing there is put down, since it may be excluded",
                    key.name),
        true);
  }
  const bool first = !std::exchange(poll.answered, true);
  if (feed_.coverage(key.name) == Coverage::Read || (missing && context_.namespaces.empty())) {
    polls_.erase(key.ns);
  } else if (context_.watch) {
    poll.timer->after(interval_, [this, key] { fetch(key.ns); });
  }
  if (first && --unanswered_ == 0) context_.host.coverageChanged(false);
}

}  // namespace downscaler::controller
