#include "downscaler/kube/lease.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/kube/discovery.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::kube {
namespace {

using json::Node;

std::string leasePath(std::string_view ns, std::string_view name) {
  return Resource{.group = "coordination.k8s.io", .plural = "leases"}.path(ns, name);
}

// The API server insists on six fractional digits.
std::string microTime(const net::Loop& loop) {
  const auto now = std::chrono::floor<std::chrono::microseconds>(loop.wallTime());
  const auto second = std::chrono::floor<Seconds>(now);
  return text::replaceAll(formatTimestamp(second), "Z", fmt::format(".{:06}Z", (now - second).count()));
}

}  // namespace

Election::Election(Client& client, LeaseOptions options, net::Task onChange)
    : client_(client),
      loop_(client.loop()),
      options_(std::move(options)),
      onChange_(std::move(onChange)),
      timer_(client.loop()),
      deadline_(client.loop()) {
  attempt();
}

void Election::attempt() {
  busy_ = true;
  if (leading() && lastError_.empty()) return claim();
  request_ = client_.send({.path = leasePath(options_.ns, options_.name)},
                          [this](const Response& response) { observe(response); }, {.urgent = true});
}

bool Election::remember(const Response& response) {
  const auto spec = client_.bodyOf(response)["spec"];
  if (!spec.isObject()) return false;
  lease_ = response.body;
  holder_ = spec["holderIdentity"].text();
  transitions_ = spec["leaseTransitions"].integer().value_or(0);
  if (auto record = spec.dump(); record != record_) {
    record_ = std::move(record);
    expiry_ =
        loop_.now() +
        Seconds(static_cast<std::int32_t>(spec["leaseDurationSeconds"].integer().value_or(options_.duration.count())));
  }
  return true;
}

void Election::observe(const Response& response) {
  if (response.status == net::status::notFound) {
    lease_.clear();
  } else if (!remember(response)) {
    return failed(response);
  }
  // A lease that was deleted under a live leader is still that leader's until it would have expired.
  const bool free = holder_.empty() || holder_ == options_.identity || loop_.now() >= expiry_;
  if (free && !onResigned_) return claim();
  if (!free) leadingUntil_ = {};
  lastError_.clear();
  next(options_.lookEvery);
}

void Election::claim() {
  auto spec = Node::object({{"holderIdentity", options_.identity},
                            {"leaseDurationSeconds", options_.duration.count()},
                            {"renewTime", microTime(loop_)}});
  if (holder_ != options_.identity || lease_.empty())
    spec.set("acquireTime", microTime(loop_)).set("leaseTransitions", lease_.empty() ? 0 : transitions_ + 1);
  auto lease = lease_.empty() ? Node::object({{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}})
                                    .setAt({"metadata", "name"}, options_.name)
                              : Node::parse(lease_);
  write(lease_.empty() ? "POST" : "PUT", lease.mergePatch(Node::object({{"spec", spec}})).dump(),
        [this, sent = loop_.now()](const Response& response) {
          if (!remember(response)) return failed(response);
          lastError_.clear();
          leadingUntil_ = sent + options_.renewDeadline;
          deadline_.after(leadingUntil_ - loop_.now(), [this] { announce(); });
          next(options_.renewEvery);
        });
}

void Election::write(std::string method, std::string body, std::function<void(const Response&)> done) {
  auto path = leasePath(options_.ns, method == "POST" ? "" : options_.name);
  request_ = client_.send({.method = std::move(method), .path = std::move(path), .body = std::move(body)},
                          std::move(done), {.urgent = true});
}

void Election::failed(const Response& response) {
  auto error = response.describe();
  if (error != lastError_ && response.status != net::status::conflict) {
    log::warning(fmt::format(
        "cannot take or renew Lease {}/{}: {}{}", options_.ns, options_.name, error,
        response.status == net::status::forbidden ? "; --leader-election needs get, create and update on leases" : ""));
  }
  lastError_ = std::move(error);
  next(options_.lookEvery);
}

void Election::next(Seconds delay) {
  busy_ = false;
  if (onResigned_) return release();
  timer_.after(delay, [this] { attempt(); });
  announce();
}

void Election::announce() {
  if (announcedLeading_ == leading()) return;
  announcedLeading_ = !announcedLeading_;
  onChange_();
}

void Election::resign(net::Task done) {
  onResigned_ = std::move(done);
  timer_.cancel();
  if (!busy_) release();
}

void Election::release() {
  leadingUntil_ = {};
  if (holder_ != options_.identity || lease_.empty()) return onResigned_();
  const auto spec =
      Node::object({{"holderIdentity", ""}, {"leaseDurationSeconds", 1}, {"renewTime", microTime(loop_)}});
  write("PUT", Node::parse(lease_).mergePatch(Node::object({{"spec", spec}})).dump(),
        [this](const Response&) { onResigned_(); });
}

}  // namespace downscaler::kube
