#include "ledger_writer.hpp"

#include <fmt/core.h>

#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

constexpr Seconds writeInterval = std::chrono::minutes(15);
constexpr Seconds retryInterval = std::chrono::minutes(1);
constexpr Seconds longestUnwritten = std::chrono::hours(24);
constexpr Seconds longestLastWrite{5};
constexpr std::chrono::months monthsKept{24};

}  // namespace

LedgerWriter::LedgerWriter(kube::Client& client, std::string ns, Meter& meter, const workload::Inventory& inventory,
                           std::function<bool()> leading)
    : client_(client),
      loop_(client.loop()),
      ns_(std::move(ns)),
      meter_(meter),
      inventory_(inventory),
      leading_(std::move(leading)),
      until_(loop_.instant()),
      alarm_(
          loop_, [this] { tick(); }, [this] { clockSetBack(); }),
      patience_(loop_) {
  meter_.begin(until_);
  read();
}

std::string LedgerWriter::pathOf(std::string_view name) const {
  return kube::Resource{.plural = "configmaps"}.path(ns_, name);
}

void LedgerWriter::stop(net::Task done) {
  onStopped_ = std::move(done);
  endAfter(leading_() ? longestLastWrite : Seconds(0));
  until_ = loop_.instant();
  if (leading_()) read();
}

void LedgerWriter::endAfter(Seconds delay) {
  if (stopped_) return;
  patience_.after(delay, [this] {
    stopped_ = true;
    onStopped_();
  });
}

void LedgerWriter::clockSetBack() {
  meter_.begin(std::min(meter_.since(), loop_.instant()));
  until_ = std::min(until_, loop_.instant());
  alarm_.set(loop_.instant() + writeInterval);
}

void LedgerWriter::tick() {
  if (request_ != nullptr || onStopped_) return;
  // After a leap of the clock, nobody has watched the time in between.
  if (const auto earlier = std::exchange(until_, loop_.instant()); until_ - earlier > longestUnwritten)
    meter_.forgetBefore(until_, inventory_);
  conflicts_ = 0;
  // With nothing to add, only the end of a month is worth a write: it says that all of it was watched.
  if (leading_() && (meter_.hasAnythingBefore(until_) || monthOf(meter_.since()) < monthOf(until_))) return read();
  meter_.dropSleepBefore(until_ - longestUnwritten, inventory_);
  finish(writeInterval);
}

void LedgerWriter::read() {
  month_ = monthOf(meter_.since());
  request_ = client_.send({.path = pathOf(Ledger::nameOf(month_))},
                          [this](const kube::Response& response) { update(response); });
}

void LedgerWriter::update(const kube::Response& response) {
  const auto stored = client_.bodyOf(response);
  const bool exists = stored["metadata"].isObject();
  if (!exists && response.status != net::status::notFound) return failed(response);

  const auto until = std::min(until_, endOf(month_));
  json::Node body;
  try {
    auto ledger = exists ? Ledger::read(stored) : Ledger{.month = month_, .countedUntil = startOf(month_)};
    const auto from = std::max(ledger.countedUntil, meter_.since());
    if (from >= until) return moveOn(until);
    const bool closes = exists && (until == endOf(month_) || onStopped_);
    if (!meter_.addTo(ledger, from, until, inventory_) && !closes)
      return until == endOf(month_) ? moveOn(until) : finish(writeInterval);
    ledger.covered += until - from;
    ledger.countedUntil = until;
    body = ledger.toConfigMap();
  } catch (const InputError& error) {
    report(
        Code::UnreadableLedger,
        fmt::format("ConfigMap {}/{} is left as it is, and that month is not counted: {}; move it away to begin anew",
                    ns_, Ledger::nameOf(month_), error.problem()));
    meter_.dropSleepBefore(until_ - longestUnwritten, inventory_);
    return until == endOf(month_) ? moveOn(until) : finish(writeInterval);
  }

  // A 404 proves nothing, but then the POST fails; and the version keeps two daemons from both adding.
  if (exists) body.setAt({"metadata", "resourceVersion"}, stored["metadata"]["resourceVersion"].text());
  request_ = client_.send({.method = exists ? "PATCH" : "POST",
                           .path = pathOf(exists ? Ledger::nameOf(month_) : "") + "?fieldManager=downscaler-ledger",
                           .contentType = exists ? "application/merge-patch+json" : "application/json",
                           .body = body.dump()},
                          [this, until](const kube::Response& reply) { written(reply, until); });
}

void LedgerWriter::written(const kube::Response& response, Instant until) {
  if (response.status == net::status::conflict && ++conflicts_ < 5) return read();
  const auto metadata = client_.bodyOf(response)["metadata"];
  if (!metadata.isObject()) return failed(response);
  lastReport_.clear();
  const auto created = metadata["creationTimestamp"].text();
  if (const auto serversMonth = Ledger::monthNamed(std::string(Ledger::prefix).append(created.substr(0, 7)));
      std::exchange(tidied_, month_) != month_)
    deleteOld(serversMonth.value_or(month_));
  moveOn(until);
}

void LedgerWriter::moveOn(Instant countedUntil) {
  meter_.forgetBefore(countedUntil, inventory_);
  meter_.since() < until_ ? read() : finish(writeInterval);
}

void LedgerWriter::failed(const kube::Response& response) {
  if (response.status == net::status::forbidden) {
    report(Code::MissingPermission,
           fmt::format("the ledger is off, since we may not read and write ConfigMaps in namespace {}", ns_));
    meter_.forgetBefore(until_, inventory_);
    return finish(writeInterval);
  }
  if (until_ > meter_.since()) {
    report(Code::WriteFailed,
           fmt::format("cannot write the ledger{}: {}", onStopped_ ? " before stopping" : ", and will try again",
                       response.describe()));
  }
  meter_.dropSleepBefore(until_ - longestUnwritten, inventory_);
  finish(until_ > meter_.since() ? retryInterval : writeInterval);
}

void LedgerWriter::report(Code code, std::string message) {
  if (message == lastReport_) return;
  (code == Code::MissingPermission ? log::info : log::warning)(message, {{"code", nameOf(code)}});
  lastReport_ = std::move(message);
}

void LedgerWriter::finish(Seconds untilNext) {
  request_.reset();
  alarm_.set(loop_.instant() + untilNext);
  if (onStopped_ && !listing_ && deletion_ == nullptr) endAfter({});
}

void LedgerWriter::deleteOld(Month serversMonth) {
  const auto onObject = [this](json::View object) {
    if (const auto month = Ledger::monthNamed(object["metadata"]["name"].text())) stored_.insert(*month);
  };
  const auto onListEnd = [this, serversMonth, month = month_] {
    // A clock that has leapt ahead must not cost the history.
    const bool isNow = month <= serversMonth || stored_.contains(month - std::chrono::months(1));
    std::erase_if(stored_, [&](Month one) { return !isNow || one > month - monthsKept; });
    deleteNext();
  };
  const auto onFailure = [this](kube::Verb, const kube::Response&, unsigned) {
    stored_.clear();
    tidied_.reset();
    deleteNext();
  };
  stored_.clear();
  listing_.emplace(client_, kube::Collection{.resource = {.plural = "configmaps"}, .ns = ns_, .metadataOnly = true},
                   kube::Reflector::Handlers{.onObject = onObject, .onListEnd = onListEnd, .onFailure = onFailure},
                   kube::Reflector::Options{.watch = false});
}

void LedgerWriter::deleteNext() {
  listing_.reset();
  deletion_.reset();
  if (stored_.empty()) {
    if (onStopped_ && request_ == nullptr) endAfter({});
    return;
  }
  const auto name = Ledger::nameOf(stored_.extract(stored_.begin()).value());
  deletion_ = client_.send({.method = "DELETE", .path = pathOf(name)}, [this, name](const kube::Response& response) {
    if (response.ok()) log::info(fmt::format("deleted ConfigMap {}/{}, which is over 24 months old", ns_, name));
    deleteNext();
  });
}

}  // namespace downscaler::controller
