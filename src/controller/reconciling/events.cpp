#include "events.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

using json::Node;

constexpr std::size_t mostQueued = 20'000;
constexpr unsigned mostRetries = 3;

// A warning's name follows from what it says, so the server refuses a repeat, even from a later run.
std::string nameFor(const Events::Event& event, std::string_view uid, net::Loop& loop) {
  text::Fingerprint print;
  print.add(uid);
  print.add(event.message.view());
  if (!event.code) print.add(std::to_string(loop.randomBelow(UINT64_MAX)));
  const auto name = std::string_view(event.object.name).substr(0, 200);
  return fmt::format("{}.{:016x}", name.substr(0, name.find_last_not_of(".-") + 1), print.value());
}

}  // namespace

Events::Events(kube::Client& client, const Mirror& mirror, std::function<bool()> mayPost)
    : client_(client), mirror_(mirror), mayPost_(std::move(mayPost)), timer_(client.loop()) {}

void Events::add(Event event) {
  event.time = client_.loop().instant();
  if (queue_.size() >= mostQueued) {
    ++dropped_;
    if (!event.code) return;
    queue_.pop_back();
  }
  const auto place = event.code ? queue_.begin() : queue_.end();
  queue_.insert(place, std::move(event));
}

void Events::pump() {
  while (request_ == nullptr && !queue_.empty() && !timer_.pending() && mayPost_()) {
    const auto now = client_.loop().now();
    // Under a rate limit, Events take only the tokens that would otherwise spill.
    if (const auto wait = client_.rateLimit().untilFull(now); wait > net::Duration(0))
      return timer_.after(wait, [this] { pump(); });
    const auto event = std::move(queue_.front());
    queue_.pop_front();
    const auto refused = refusedUntil_.find(event.object.ns);
    if (refused != refusedUntil_.end() && refused->second >= now) continue;
    if (!event.apiVersion.empty()) {
      post(event, event.apiVersion.view(), event.uid.view());
    } else if (const auto* record = mirror_.inventory().find(event.object)) {
      post(event, mirror_.resourceOf(*record->kind).apiVersion(), record->uid.data());
    }
  }
}

void Events::post(const Event& event, std::string_view apiVersion, std::string_view uid) {
  const auto ns = event.object.ns.view();
  const auto time = formatTimestamp(event.time);
  const auto involved = Node::object({{"apiVersion", apiVersion},
                                      {"kind", event.object.kind()},
                                      {"namespace", ns},
                                      {"name", event.object.name},
                                      {"uid", uid}});
  const auto body = Node::object({{"metadata", Node::object({{"name", nameFor(event, uid, client_.loop())}})},
                                  {"involvedObject", involved},
                                  {"type", event.code ? "Warning" : "Normal"},
                                  {"reason", event.reason},
                                  {"message", text::prefix(event.message.view(), 1024)},
                                  {"source", Node::object({{"component", workload::ownManager}})},
                                  {"firstTimestamp", time},
                                  {"lastTimestamp", time},
                                  {"count", 1}});
  request_ = client_.send({.method = "POST",
                           .path = kube::Resource{.plural = "events"}.path(ns.empty() ? "default" : ns),
                           .body = body.dump()},
                          [this, event](const kube::Response& response) { posted(event, response); });
}

void Events::posted(const Event& event, const kube::Response& response) {
  request_.reset();
  const auto now = client_.loop().now();
  if (response.overloaded() && timer_.failures() < mostRetries) {
    queue_.push_front(event);
    return timer_.failed(response, [this] { pump(); });
  }
  if (!response.overloaded()) timer_.succeeded();
  if (!response.ok() && response.status != net::status::conflict) ++dropped_;
  if (response.status == net::status::forbidden) {
    std::erase_if(refusedUntil_, [&](const auto& entry) { return entry.second < now; });
    refusedUntil_[event.object.ns] = now + std::chrono::minutes(10);
    if (!warned_) log::warning("cannot create Events in some namespaces, so those get none: " + response.describe());
    warned_ = true;
  }
  pump();
}

}  // namespace downscaler::controller
