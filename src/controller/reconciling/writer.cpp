#include "writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/kube/reflector.hpp"
#include "downscaler/net/url.hpp"
#include "downscaler/support/error.hpp"
#include "guarded_patch.hpp"

namespace downscaler::controller {
namespace {

namespace status = net::status;
using Cause = WriteFailure::Cause;
using workload::Record;

constexpr unsigned mostAtOnce = 16;
constexpr net::Millis longestLinger{25};
constexpr std::string_view jsonPatch = "application/json-patch+json";

Cause causeOf(const kube::Response& response, bool hasTests) {
  // A test that fails is refused as unprocessable.
  if (response.status == status::conflict || response.status == status::notFound ||
      (response.status == status::unprocessable && hasTests)) {
    return Cause::Conflict;
  }
  if (response.status == status::tooManyRequests) return Cause::Throttled;
  if (!response.error.empty()) return Cause::Unanswered;
  return response.status >= status::serverError ? Cause::ServerError : Cause::Refused;
}

std::optional<WriteFailure> failureOf(const plan::Attempt& attempt, const Record& result) {
  const auto effect = attempt.effectOn(result);
  const bool ignored = attempt.before != attempt.wanted && attempt.before == plan::Attempt::Snapshot::of(result);
  if (effect == plan::Effect::AsAsked && !ignored) return std::nullopt;
  const auto slot = result.values().firstDifference(attempt.wanted.values);
  std::string detail = "admission does not keep the daemon's annotations as they were written";
  if (effect != plan::Effect::StateDropped && slot < result.kind->slots()) {
    detail = fmt::format("admission made {} {}", text::join(result.kind->pathAt(slot), "."),
                         workload::toJson(result.fieldAt(slot).value).dump());
  }
  return WriteFailure{.cause = ignored ? Cause::Ignored : Cause::Altered, .detail = std::move(detail)};
}

}  // namespace

/// One patch, from its first request to its last.
class Writer::Job {
 public:
  Job(Writer& writer, const plan::Patch& patch, Done done)
      : writer_(writer),
        client_(writer.client_),
        mirror_(writer.mirror_),
        attempt_(patch),
        cached_(mirror_.cachedVersionOf(*patch.object)),
        path_(mirror_.resourceOf(*patch.object->kind).path(cached_.key.ns.view(), cached_.key.name)),
        contentType_(patch.contentType()),
        body_(patch.body()),
        nodePorts_(patch.nodePorts),
        done_(std::move(done)) {}

  void patch() {
    if (attempt_.purpose == plan::Purpose::Verify) return finish({});
    request_ = client_.send({.method = "PATCH",
                             .path = fmt::format("{}?fieldManager={}", path_, workload::ownManager),
                             .contentType = std::string(contentType_),
                             .body = std::move(body_)},
                            [this](const kube::Response& response) { patched(response); });
  }

  void reread(const workload::Facts& decidedFrom) {
    request_ = client_.send({.path = path_}, [this, decidedFrom](const kube::Response& response) {
      if (response.status == status::notFound) return listByName();
      const auto object = client_.bodyOf(response);
      auto fresh = decode(object, cached_.key);
      // With its version it is still safe.
      if (!fresh) return patch();
      const bool holds = static_cast<const workload::Facts&>(*fresh) == decidedFrom;
      if (holds && contentType_ != jsonPatch) {
        body_ = guardedPatch(body_, object, *fresh->kind, mirror_.cache().decodeOptions());
        contentType_ = jsonPatch;
        guarded_ = true;
      }
      auto version = fresh->resourceVersion;
      mirror_.replied(cached_, std::move(fresh));
      cached_.version = std::move(version);
      if (holds) return patch();
      finish({.failure = WriteFailure{Cause::Conflict, "the object keeps changing"}});
    });
  }

  void recheckFirst(const Record& recheck, net::Task goOn) {
    const auto path = mirror_.resourceOf(*recheck.kind).path(recheck.key.ns.view(), recheck.key.name);
    request_ =
        client_.send({.path = path}, [this, cached = mirror_.cachedVersionOf(recheck), field = recheck.field.value,
                                      goOn = std::move(goOn)](const kube::Response& response) {
          auto fresh = decode(client_.bodyOf(response), cached.key);
          if (!fresh) return refused(response);
          const bool holds = fresh->field.value == field;
          mirror_.replied(cached, std::move(fresh));
          if (holds) return goOn();
          finish({.failure = WriteFailure{Cause::Conflict, cached.key.describe() + " keeps changing"}});
        });
  }

 private:
  /// Unset for anything but that object.
  [[nodiscard]] std::optional<Record> decode(json::View object, const workload::ObjectKey& key) const {
    const auto* kind = mirror_.inventory().kinds().find(key.type);
    if (kind == nullptr || object["metadata"]["name"].text() != key.name) return std::nullopt;
    try {
      return mirror_.cache().decode(*kind, object);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  /// A 404 proves nothing, and there may be no watch to say that the object is gone.
  void listByName() {
    const auto path = fmt::format("{}?fieldSelector={}", path_.substr(0, path_.rfind('/')),
                                  net::escape("metadata.name=" + cached_.key.name));
    request_ = client_.send({.path = path}, [this](const kube::Response& response) {
      const auto list = client_.bodyOf(response);
      const bool gone = list["kind"].text().ends_with("List") && list["items"].items().empty() &&
                        !kube::isOlder(list["metadata"]["resourceVersion"].text(), cached_.version);
      if (!gone) return patch();
      mirror_.replied(cached_, std::nullopt);
      finish({.failure = WriteFailure{Cause::Conflict, "the object is gone"}});
    });
  }

  void patched(const kube::Response& response) {
    auto result = decode(client_.bodyOf(response), cached_.key);
    if (!result) return refused(response);
    writer_.throttle_.succeeded();
    writer_.usualLatency_ += (client_.loop().now() - began_ - writer_.usualLatency_) / 16;
    Result outcome{.failure = failureOf(attempt_, *result)};
    if (outcome.failure && outcome.failure->cause == Cause::Altered) {
      outcome.altered.emplace(attempt_, *result);
      // The repair is decided at once, and would find nothing to undo in the object as it was.
      cached_.listing.reset();
    }
    mirror_.replied(cached_, std::move(result));
    finish(outcome);
  }

  /// A health check's port is refused with a 500 that names no field, so only the number in the message tells.
  [[nodiscard]] std::optional<std::int64_t> takenPortIn(const kube::Response& response) const {
    if (response.status != status::unprocessable && response.status != status::serverError) return std::nullopt;
    const auto port = std::ranges::find_if(nodePorts_, [&](std::int64_t number) {
      return response.body.find(fmt::format(" {}: provided port", number)) != std::string::npos;
    });
    return port != nodePorts_.end() ? std::optional(*port) : std::nullopt;
  }

  void refused(const kube::Response& response) {
    if (response.ok()) return refused(kube::unreadable("it is not the object"));
    if (response.overloaded()) writer_.throttle_.overloaded(client_.loop(), response.retryAfter);
    if (const auto port = takenPortIn(response)) return finish({.takenPort = port});
    const auto cause = causeOf(response, contentType_ == jsonPatch);
    // Should the server refuse our tests themselves, every other try is a plain one.
    finish({.failure = WriteFailure{cause, response.describe(), response.retryAfter},
            .rereadFirst = cause == Cause::Conflict && !guarded_});
  }

  void finish(const Result& result) {
    const auto done = std::move(done_);
    writer_.jobs_.remove_if([this](const Job& job) { return &job == this; });
    done(result);
  }

  Writer& writer_;
  kube::Client& client_;
  Mirror& mirror_;
  plan::Attempt attempt_;
  Mirror::CachedVersion cached_;
  std::string path_;
  std::string_view contentType_;
  std::string body_;
  std::vector<std::int64_t> nodePorts_;
  net::TimePoint began_ = client_.loop().now();
  bool guarded_ = false;
  Done done_;
  net::Handle request_;
};

Writer::Writer(kube::Client& client, Mirror& mirror, net::Task onRoom)
    : client_(client), mirror_(mirror), onRoom_(std::move(onRoom)), pause_(client.loop()), throttle_(mostAtOnce) {}

Writer::~Writer() = default;

std::size_t Writer::underWay() const { return jobs_.size(); }

bool Writer::hasRoom() {
  if (jobs_.size() >= throttle_.limit()) {
    // In a wave, half the cost of a reply is waking up for it with cold caches. The server has enough to go on with.
    if (jobs_.size() == mostAtOnce) client_.loop().linger(std::min<net::Duration>(usualLatency_ / 2, longestLinger));
    return false;
  }
  // Waiting here, not in the client, lets a more urgent write go first and keeps decisions fresh.
  const auto now = client_.loop().now();
  const auto wait = std::max(throttle_.pausedUntil() - now, client_.rateLimit().untilOne(now));
  if (wait <= net::Duration::zero()) return true;
  pause_.after(wait, onRoom_);
  return false;
}

void Writer::send(const plan::Patch& patch, bool rereadFirst, Done done) {
  auto& job = jobs_.emplace_back(*this, patch, std::move(done));
  net::Task write = [&job] { job.patch(); };
  if (const workload::Facts& decidedFrom = *patch.object; rereadFirst && patch.purpose != plan::Purpose::Verify)
    write = [&job, decidedFrom] { job.reread(decidedFrom); };
  if (patch.recheck != nullptr) return job.recheckFirst(*patch.recheck, std::move(write));
  write();
}

}  // namespace downscaler::controller
