#include "writer.hpp"

#include <fmt/core.h>

#include "downscaler/support/error.hpp"

namespace downscaler::controller {

Writer::Writer(kube::Client& client, Mirror& mirror, kube::Task onRoom)
    : client_(client), mirror_(mirror), onRoom_(std::move(onRoom)), pause_(client.loop()) {}

bool Writer::hasRoom() {
  if (underWay_ >= throttle_.limit()) return false;
  // Waiting here, not in the client's queue, lets a more urgent write go first and keeps decisions fresh.
  const auto now = kube::Steady::now();
  const auto wait = std::max(throttle_.pausedUntil() - now, client_.rateLimit().untilOne(now));
  if (wait <= kube::Steady::duration(0)) return true;
  pause_.after(wait, onRoom_);
  return false;
}

void Writer::send(const plan::Patch& patch, Done done) {
  const auto& object = *patch.object;
  const Target target{.kind = object.kind,
                      .key = object.key,
                      .path = mirror_.resourceOf(*object.kind).path(object.key.ns.view(), object.key.name),
                      .version = object.resourceVersion};
  ++underWay_;
  client_.send(
      {.method = "PATCH",
       .path = fmt::format("{}?fieldManager={}", target.path, workload::ownManager),
       .contentType = std::string(patch.contentType()),
       .body = patch.body()},
      [this, target, done = std::move(done)](const kube::Response& response) { patched(target, response, done); });
}

kube::Response Writer::absorb(const Target& target, const kube::Response& response) {
  try {
    if (response.ok()) mirror_.cache().replied(*target.kind, client_.parse(response.body), target.version);
  } catch (const InputError& error) {
    return {.error = fmt::format("unreadable reply: {}", error.what())};
  }
  if (response.status == kube::status::notFound) mirror_.cache().repliedMissing(target.key, target.version);
  return response;
}

void Writer::patched(const Target& target, const kube::Response& response, const Done& done) {
  const auto outcome = absorb(target, response);
  if (outcome.overloaded()) throttle_.overloaded(kube::Steady::now(), outcome.retryAfter);
  if (outcome.ok()) throttle_.succeeded();
  const auto finish = [this, done](const kube::Response& result) {
    --underWay_;
    done(result);
  };

  // A JSON patch by index that has gone stale is refused as unprocessable before its version is compared.
  const auto* cached = mirror_.inventory().find(target.key);
  const bool overtaken = cached == nullptr || cached->resourceVersion != target.version;
  if (outcome.status == kube::status::unprocessable && overtaken)
    return finish({.status = kube::status::conflict, .body = outcome.body});
  if (outcome.status != kube::status::conflict || overtaken) return finish(outcome);
  client_.send({.path = target.path}, [this, target, outcome, finish](const kube::Response& fresh) {
    absorb(target, fresh);
    finish(outcome);
  });
}

}  // namespace downscaler::controller
