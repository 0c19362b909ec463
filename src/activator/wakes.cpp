#include "wakes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/view.hpp"

namespace downscaler::activator {
namespace {

constexpr Seconds shortestWakeInterval{5};
constexpr Seconds longestRenewalInterval{60};
// A pod has 30 s to terminate, and a client that retries comes back sooner than that.
constexpr Seconds shortestRealSleep{120};
constexpr unsigned relapsesWorthAWarning = 3;

std::string describeVisit(const Name& service, const Visitor& visitor) {
  auto words = fmt::format("to Service {} from {}", service.name.view(), visitor.caller->address);
  if (!visitor.caller->pod.empty()) words += fmt::format(" (Pod {})", visitor.caller->pod);
  if (!visitor.agent.empty()) words += fmt::format(", user agent \"{}\"", text::printable(visitor.agent));
  return words;
}

}  // namespace

void Wakes::request(const Name& name, const Visitor& visitor) {
  const auto now = loop_.now();
  bool wakes = false;
  for (auto* entry : units_.behind(name)) {
    const auto& [key, wakeable] = *entry;
    const Seconds interval = wakeable.intent.wantsUp ? shortestWakeInterval : Seconds(1);
    if (wakeable.trigger == plan::WakeTrigger::None ||
        (wakeable.wakeRequestedAt && now < *wakeable.wakeRequestedAt + interval))
      continue;
    const auto words = describeVisit(name, visitor);
    if (!wakeable.intent.wantsUp) {
      wakes = true;
      countRelapse(key, words);
      starting_[key] = {words, now + readyTimeout_};
      watchStarting();
    }
    visit(*entry, words);
  }
  if (wakes) controller_.noteWake(name.ns);
}

void Wakes::extendStay(const Name& name, const Visitor& visitor) {
  for (auto* entry : units_.behind(name)) {
    const auto& wakeable = entry->second;
    if (wakeable.trigger != plan::WakeTrigger::None && wakeable.intent.wantsUp && isRenewalDue(wakeable))
      visit(*entry, describeVisit(name, visitor));
  }
}

void Wakes::visit(WakeableUnits::Entry& entry, std::string visitor) {
  entry.second.wakeRequestedAt = loop_.now();
  controller_.noteVisit(entry.first, std::move(visitor));
}

bool Wakes::isRenewalDue(const WakeableUnits::Wakeable& wakeable) const {
  const auto left = wakeable.validUntil - loop_.instant();
  return !wakeable.wakeRequestedAt ||
         loop_.now() >= *wakeable.wakeRequestedAt + std::min<Seconds>(left / 4, longestRenewalInterval);
}

void Wakes::watchStarting() {
  if (timer_.pending() || starting_.empty()) return;
  timer_.after(Seconds(1), [this] {
    std::erase_if(starting_, [this](const auto& entry) { return !renewWhileStarting(entry.first, entry.second); });
    watchStarting();
  });
}

bool Wakes::renewWhileStarting(const workload::ObjectKey& key, const Starting& starting) {
  auto* entry = units_.entryOf(key);
  if (entry == nullptr || entry->second.trigger == plan::WakeTrigger::None || loop_.now() > starting.deadline)
    return false;
  const auto& wakeable = entry->second;
  const auto unit = controller_.mirror().inventory().unit(key);
  if (unit.workload == nullptr) return false;

  const bool isReady = wakeable.intent.wantsUp && plan::observe(unit, wakeable.intent).phase != plan::Phase::Waking;
  if (isReady || isRenewalDue(wakeable)) visit(*entry, starting.visitor);
  return !isReady;
}

void Wakes::countRelapse(const workload::ObjectKey& unit, const std::string& visitor) {
  auto& relapses = relapses_[unit.ns];
  const auto since = std::exchange(relapses.asleepSince, std::nullopt);
  if (!since) return;
  relapses.count = loop_.now() < *since + shortestRealSleep ? relapses.count + 1 : 0;
  relapses.unit = unit;
  // Once it is reported, a caller's next pod is no news.
  if (relapses.count <= relapsesWorthAWarning) relapses.visitor = visitor;
}

void Wakes::consider(const workload::ObjectKey& unit, const WakeableUnits::Wakeable& wakeable,
                     plan::Decision& decision) {
  if (wakeable.emptied && decision.scales(plan::Purpose::Sleep)) relapses_[unit.ns].asleepSince = loop_.now();
  const auto found = relapses_.find(unit.ns);
  if (found == relapses_.end() || found->second.count < relapsesWorthAWarning || found->second.unit != unit) return;
  if (const auto since = found->second.asleepSince; since && loop_.now() >= *since + shortestRealSleep) return;
  decision.warnings.push_back(
      {{Code::KeepsWaking,
        "its namespace was woken right after three sleeps in a row, by a request " + found->second.visitor,
        "put that caller to sleep too, or add it to --activator-ignore-agents or --activator-ignore-paths"},
       unit});
}

}  // namespace downscaler::activator
