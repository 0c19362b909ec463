#include "morning_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/log.hpp"
#include "downscaler/support/text.hpp"
#include "downscaler/survey/census.hpp"

namespace downscaler::controller {
namespace {

// What takes longer was repaired by someone, and says nothing of how long a start takes.
constexpr Seconds longestOverdue = std::chrono::hours(1);
constexpr Instant notBegun = endOfTime;

Symbol workloadNameOf(const workload::ObjectKey& key) { return Symbol(fmt::format("{} {}", key.kind(), key.name)); }

}  // namespace

MorningRecorder::MorningRecorder(kube::Client& client, Mirror& mirror, const Options& options, Hooks hooks)
    : client_(client),
      mirror_(mirror),
      options_(options),
      hooks_(std::move(hooks)),
      checking_(client.loop()),
      rereading_(client.loop()) {
  mirror_.observe().awaitsMornings = !options_.ledgerNamespace.empty();
}

MorningRecorder::Serial MorningRecorder::expect(const Symbol& ns, const plan::ScheduledWake& wake) {
  const auto now = client_.loop().instant();
  const auto dueAt = wake.uptimeBegins + (wake.wakesAhead ? Seconds(0) : options_.readyTimeout);
  auto& latest = latest_[ns];
  const bool goesOn = latest.unready > 0 && now < latest.morning.dueAt + longestOverdue;
  if (!goesOn && latest.morning.dueAt != dueAt)
    latest = {.morning = {.dueAt = dueAt, .began = notBegun},
              .serial = static_cast<Serial>((latest.serial % UINT8_MAX) + 1)};
  latest.morning.readyAt.reset();
  ++latest.unready;
  checkAt(latest.morning.dueAt + Seconds(1));
  return latest.serial;
}

MorningRecorder::Progress* MorningRecorder::find(const Symbol& ns, Serial serial) {
  const auto found = latest_.find(ns);
  return found != latest_.end() && found->second.serial == serial ? &found->second : nullptr;
}

void MorningRecorder::wrote(const Symbol& ns, Serial serial) {
  if (auto* progress = find(ns, serial))
    progress->morning.began = std::min(progress->morning.began, client_.loop().instant());
}

void MorningRecorder::ready(const workload::ObjectKey& unit, Serial serial) {
  auto* progress = find(unit.ns, serial);
  if (progress == nullptr || --progress->unready > 0 || progress->interrupted) return;
  auto& morning = progress->morning;
  const auto now = client_.loop().instant();
  if (morning.began > now || now > std::max(morning.dueAt, morning.began) + longestOverdue) return;
  morning.readyAt = now;
  morning.lastWorkload = workloadNameOf(unit);
  if (morning.isLate() && morning.cause.empty())
    morning.cause = Symbol(morning.began > morning.dueAt ? "the daemon woke it late" : "it was still starting");
  listener_.onReady(now - morning.began);
  record(unit.ns, morning);
  checkAt(std::max(now, morning.dueAt));
}

void MorningRecorder::interrupted(const Symbol& ns, Serial serial) {
  auto* progress = find(ns, serial);
  if (progress == nullptr) return;
  --progress->unready;
  progress->interrupted = true;
}

void MorningRecorder::forget(const Symbol& ns) {
  latest_.erase(ns);
  if (history_.erase(ns) == 0) return;
  auto& seen = mirror_.observe(ns);
  seen.wokenUpTo.erase(ns);
  if (seen.wakeAhead.erase(ns) > 0) listener_.onLearnt();
}

void MorningRecorder::record(const Symbol& ns, const plan::Morning& morning) {
  constexpr std::size_t mostUnwritten = 50'000;
  remember(ns, morning);
  if (options_.ledgerNamespace.empty() || unwritten_.size() == mostUnwritten) return;
  unwritten_.emplace_back(ns, morning);
  listener_.onRecorded();
}

void MorningRecorder::remember(const Symbol& ns, const plan::Morning& morning) {
  const auto found = history_.find(ns);
  if (found == history_.end() || !morning.readyAt) return;
  auto& mornings = found->second;
  plan::addMorning(mornings, {morning.dueAt, morning.began, morning.readyAt});
  // The latest may not count yet.
  if (mornings.size() > plan::morningsLearntFrom + 1) mornings.erase(mornings.begin());
}

void MorningRecorder::checkAt(Instant time) {
  if (time >= nextCheck_) return;
  nextCheck_ = time;
  checking_.after(std::max<net::Duration>(time - client_.loop().wallTime(), {}), [this] { check(); });
}

void MorningRecorder::check() {
  const auto now = client_.loop().instant();
  nextCheck_ = endOfTime;
  for (auto& [ns, progress] : latest_) {
    if (progress.unready == 0 || progress.overdue || progress.interrupted) continue;
    progress.overdue = progress.morning.dueAt < now;
    if (progress.overdue) {
      toExplain_.push_back(ns);
    } else {
      checkAt(progress.morning.dueAt + Seconds(1));
    }
  }
  for (const auto& entry : history_) learn(entry.first);
  explainNext();
}

void MorningRecorder::learn(const Symbol& ns) {
  const auto& mornings = history_.at(ns);
  const auto now = client_.loop().instant();
  if (mornings.empty()) return;
  if (const auto countsFrom = std::max(mornings.back().dueAt, *mornings.back().readyAt); countsFrom > now)
    checkAt(countsFrom);
  const auto [length, wokenUpTo] = plan::leadFrom(mornings, now);
  const auto& learnt = mirror_.inventory().observations().wakeAhead;
  if (wokenUpTo > now) mirror_.observe(ns).wokenUpTo[ns] = wokenUpTo;
  if (length == (learnt.contains(ns) ? learnt.at(ns) : plan::usualWakeAhead)) return;
  mirror_.observe(ns).wakeAhead[ns] = length;
  hooks_.reconsider(ns);
  listener_.onLearnt();
}

// One namespace at a time, since hundreds are late at once where nodes are lacking.
void MorningRecorder::explainNext() {
  if (explaining_ || toExplain_.empty()) return;
  const auto ns = toExplain_.front();
  toExplain_.pop_front();
  auto& steps = explaining_.emplace(&client_);
  auto& census = steps.keep<survey::Census>();
  steps.list(
      {{{.resource = {.plural = "pods"}, .ns = ns.str()}, [&census](json::View pod) { census.add("", "Pod", pod); }}});
  steps.then([this, ns, &census] { explain(ns, census.evidence()); });
  steps.start([this](const std::exception_ptr& /*failure*/) {
    explaining_.reset();
    explainNext();
  });
}

void MorningRecorder::explain(const Symbol& ns, const plan::Evidence& evidence) {
  auto views = hooks_.unready(ns, evidence);
  std::erase_if(views, [](const plan::WorkloadView& view) { return !view.obstacle; });
  if (views.empty() || !latest_.contains(ns)) return;
  // What only waits for another is not the cause.
  const auto& worst = *std::ranges::max_element(
      views, {}, [](const plan::WorkloadView& view) { return std::pair(view.obstacle->isError(), !view.asleep); });
  auto& morning = latest_.at(ns).morning;
  morning.began = std::min(morning.began, client_.loop().instant());
  morning.lastWorkload = workloadNameOf(worst.key);
  morning.cause =
      Symbol(text::prefix(fmt::format("{}: {}", morning.lastWorkload.view(), worst.obstacle->message), 400));
  log::info(fmt::format("namespace {} was not ready at {}: {}", ns.view(), formatTimestamp(morning.dueAt),
                        morning.cause.view()));
  record(ns, morning);
  for (const auto& view : views) hooks_.onLate(view.key, morning.cause.str());
}

std::map<Symbol, plan::Morning> MorningRecorder::late() const {
  std::map<Symbol, plan::Morning> found;
  for (const auto& [ns, progress] : latest_) {
    const auto& morning = progress.morning;
    if (!morning.cause.empty() && client_.loop().instant() < std::max(morning.dueAt, morning.began) + longestOverdue)
      found.emplace(ns, morning);
  }
  return found;
}

void MorningRecorder::learnFor(const Symbol& ns) {
  if (!history_.try_emplace(ns).second) return;
  // The first pass finds them one by one.
  if (!rereading_.pending()) rereading_.after(hasReadLedgers_ ? Seconds(5) : Seconds(0), [this] { readLedgers(); });
}

void MorningRecorder::setAwaitsMornings(bool awaits) {
  for (const auto& entry : history_) mirror_.observe(entry.first).awaitsMornings = awaits;
  mirror_.observe().awaitsMornings = awaits;
}

void MorningRecorder::readLedgers() {
  if (options_.ledgerNamespace.empty() || history_.empty()) return;
  setAwaitsMornings(true);
  hasReadLedgers_ = true;
  auto& steps = reading_.emplace(&client_);
  const auto present = monthOf(client_.loop().instant());
  for (const auto month : {present - std::chrono::months(1), present}) {
    steps.fetch({.path = kube::Resource{.plural = "configmaps"}.path(options_.ledgerNamespace, Ledger::nameOf(month))},
                [this](const kube::Response& response) {
                  const auto configMap = client_.bodyOf(response);
                  const bool isAbsent =
                      response.status == net::status::notFound || response.status == net::status::forbidden;
                  if (!configMap["metadata"].isObject() && !isAbsent) throw std::runtime_error(response.describe());
                  try {
                    for (const auto& [name, entry] : Ledger::read(configMap).namespaces) {
                      for (const auto& morning : entry.mornings) remember(Symbol(name), morning);
                    }
                  } catch (const InputError&) {
                    return;  // There is none, or its writer says what is wrong with it.
                  }
                });
  }
  steps.start([this](const std::exception_ptr& failure) {
    reading_.reset();
    if (failure) return rereading_.after(Seconds(10), [this] { readLedgers(); });
    // A namespace that was found meanwhile has missed this reading.
    if (rereading_.pending()) return;
    setAwaitsMornings(false);
    check();
    for (const auto& entry : history_) hooks_.reconsider(entry.first);
  });
}

bool MorningRecorder::addTo(Ledger& ledger) {
  bool added = false;
  for (const auto& [ns, morning] : unwritten_)
    added = plan::addMorning(ledger.namespaces[ns.str()].mornings, morning) || added;
  offered_ = unwritten_.size();
  if (!added) forgetWritten();
  return added;
}

void MorningRecorder::forgetWritten() {
  const auto count = std::min(std::exchange(offered_, 0), unwritten_.size());
  unwritten_.erase(unwritten_.begin(), unwritten_.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace downscaler::controller
