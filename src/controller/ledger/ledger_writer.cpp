#include "ledger_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "downscaler/support/error.hpp"
#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

constexpr Seconds writeInterval = std::chrono::minutes(15);
constexpr Seconds quietWriteInterval = std::chrono::hours(1);
constexpr Seconds retryInterval = std::chrono::minutes(1);
constexpr Seconds longestUnwritten = std::chrono::hours(24);
constexpr Seconds longestLastWrite{5};
constexpr std::chrono::months monthsKept{24};

kube::Resource ledgerResource() { return {.plural = "configmaps"}; }

}  // namespace

LedgerWriter::LedgerWriter(kube::Client& client, const Options& options, Meter& meter, MorningRecorder& mornings,
                           std::function<bool()> leading)
    : client_(client),
      ns_(options.ledgerNamespace),
      scope_(options.ledgerScope),
      meter_(meter),
      mornings_(mornings),
      leading_(std::move(leading)),
      timer_(client.loop()) {
  meter_.begin();
  write();
}

void LedgerWriter::stop(net::Task done) {
  onStopped_ = std::move(done);
  timer_.after(leading_() ? longestLastWrite : Seconds(0), [this] {
    steps_.reset();
    onStopped_();
  });
  if (leading_()) write();
}

void LedgerWriter::writeSoon() {
  if (steps_ || onStopped_ || std::exchange(writesSoon_, true)) return;
  timer_.after(retryInterval, [this] { tick(); });
}

void LedgerWriter::tick() {
  until_ = meter_.now();
  // With nothing asleep, there are still the baselines and the nodes.
  const bool isDue = until_ >= meter_.since() + quietWriteInterval && !meter_.isEmpty();
  if (leading_() && (meter_.hasAnythingBefore(until_) || mornings_.hasUnwritten() || isDue ||
                     monthOf(meter_.since()) < monthOf(until_)))
    return write();
  finish();
}

void LedgerWriter::write() {
  until_ = meter_.now();
  steps_.emplace(&client_);
  if (!latestLevels_ && meter_.watchesNodes() && until_ > meter_.since())
    readEarlierLevels(monthOf(meter_.since()) - std::chrono::months(1));
  writeMonth(monthOf(meter_.since()));
  steps_->start([this](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
    finish();
  });
}

void LedgerWriter::readEarlierLevels(Month month) {
  steps_->fetch({.path = ledgerResource().path(ns_, Ledger::nameOf(month))}, [this](const kube::Response& response) {
    try {
      latestLevels_ = Ledger::read(client_.bodyOf(response)).capacity.levels;
    } catch (const InputError&) {
      latestLevels_.emplace();  // There is none, or it is of no use.
    }
  });
}

void LedgerWriter::writeMonth(Month month) {
  writer_.addSteps(*steps_, Ledger::nameOf(month),
                   {.patchFor = std::bind_front(&LedgerWriter::nextWrite, this, month),
                    .onWritten = std::bind_front(&LedgerWriter::written, this, month),
                    .onFailure = std::bind_front(&LedgerWriter::failed, this)});
}

std::optional<json::Node> LedgerWriter::nextWrite(Month month, json::View stored) {
  try {
    auto ledger = stored.exists() ? Ledger::read(stored) : Ledger{.month = month};
    unreadableLog_.reset();
    const bool hasNewMornings = mornings_.addTo(ledger);
    if (addTo(ledger, std::min(until_, endOf(month)), stored.exists()) || hasNewMornings)
      return ledger.toConfigMap(stored);
  } catch (const InputError& error) {
    mornings_.dropUnwritten();
    unreadableLog_.notice({Code::UnreadableLedger,
                           fmt::format("ConfigMap {}/{} is left as it is, and that month is not counted: {}", ns_,
                                       Ledger::nameOf(month), error.problem()),
                           "move it away to begin anew"});
  }
  if (until_ >= endOf(month)) moveOn(month);
  return std::nullopt;
}

/// Returns whether the result is worth a write.
bool LedgerWriter::addTo(Ledger& ledger, Instant until, bool exists) {
  auto& clock = ledger.countedUntil;
  // A clock that was far ahead must not stop the counting until we have caught up with it.
  for (auto& entry : clock) {
    if (entry.second > until + 2 * writeInterval) entry.second = until - writeInterval;
  }
  const auto startFor = [&](std::string_view scope) {
    const auto found = clock.find(clock.contains(scope) ? scope : Ledger::ofAnyScope);
    return std::max(found != clock.end() ? found->second : Instant(), meter_.since());
  };
  const auto from = startFor(scope_);
  if (from >= until) {
    meter_.forgetBefore(until);
    return false;
  }

  const bool added = meter_.addTo(ledger, from, until);
  ledger.covered += meter_.connectedBetween(std::max(from, ledger.end()), until);
  auto& levels = ledger.capacity.levels;
  if (levels.days.empty() && latestLevels_) levels = *latestLevels_;
  if (meter_.addTo(ledger.capacity, std::max(from, startFor(Ledger::ofNodes)), until))
    clock[std::string(Ledger::ofNodes)] = until;
  if (latestLevels_) latestLevels_ = levels;
  clock[scope_] = until;
  return added || (exists && (until == endOf(ledger.month) || onStopped_));
}

void LedgerWriter::written(Month month, json::View configMap) {
  mornings_.forgetWritten();
  const auto created = configMap["metadata"]["creationTimestamp"].text().substr(0, 7);
  const auto serversMonth = Ledger::monthNamed(std::string(Ledger::prefix).append(created)).value_or(month);
  moveOn(month);
  if (tidied_ != month) deleteOld(month, serversMonth);
}

void LedgerWriter::moveOn(Month month) {
  meter_.forgetBefore(std::min(until_, endOf(month)));
  if (meter_.since() < until_) writeMonth(monthOf(meter_.since()));
}

void LedgerWriter::failed(const kube::Response& response) {
  if (response.status == net::status::forbidden) {
    mornings_.dropUnwritten();
    return meter_.forgetBefore(until_);
  }
  retries_ = until_ > meter_.since();
}

void LedgerWriter::finish() {
  steps_.reset();
  if (onStopped_) return timer_.after({}, onStopped_);
  // With no workloads, time costs no memory, and so is kept to count as watched.
  if (!meter_.isEmpty()) meter_.forgetBefore(until_ - longestUnwritten);
  if (!retries_) meter_.followWallClock();
  writesSoon_ = retries_ || mornings_.hasUnwritten();
  timer_.after(writesSoon_ ? retryInterval : writeInterval, [this] { tick(); });
  retries_ = false;
}

void LedgerWriter::deleteOld(Month month, Month serversMonth) {
  tidied_ = month;
  auto& stored = steps_->keep<std::set<Month>>();
  const auto onObject = [&stored](json::View object) {
    if (const auto named = Ledger::monthNamed(object["metadata"]["name"].text())) stored.insert(*named);
  };
  steps_->list({{{.resource = ledgerResource(), .ns = ns_, .metadataOnly = true},
                 onObject,
                 [this](const kube::Response&) { tidied_.reset(); }}});
  steps_->then([this, &stored, month, serversMonth] {
    // A clock that has leapt ahead must not cost the history.
    if (month > serversMonth && !stored.contains(month - std::chrono::months(1))) return;
    for (const auto old : stored) {
      if (old > month - monthsKept) return;
      steps_->fetch({.method = "DELETE", .path = ledgerResource().path(ns_, Ledger::nameOf(old))},
                    [this, old](const kube::Response& response) {
                      if (response.ok())
                        log::info(fmt::format("deleted ConfigMap {}/{}, which is over {} months old", ns_,
                                              Ledger::nameOf(old), monthsKept.count()));
                    });
    }
  });
}

}  // namespace downscaler::controller
