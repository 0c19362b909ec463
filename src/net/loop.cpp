#include "downscaler/net/loop.hpp"

#include <algorithm>
#include <utility>

namespace downscaler::net {

void Loop::runFor(Duration longest, const std::function<bool()>& done) {
  Timer timer(*this);
  timer.after(longest, [] {});
  runUntil([&] { return !timer.pending() || done(); });
}

Millis Loop::backoff(unsigned failures, Millis first, Millis longest) {
  const auto delay = std::min(first * (1U << std::min(std::max(failures, 1U) - 1, 20U)), longest);
  return delay - Millis(randomBelow((static_cast<std::uint64_t>(delay.count()) / 2) + 1));
}

void Timer::after(Duration delay, Task task) {
  task_ = std::move(task);
  wait_ = loop_.after(delay, [this] {
    wait_.reset();
    std::exchange(task_, nullptr)();
  });
}

Alarm::Alarm(Loop& loop, Task onRing, Task onClockSetBack)
    : loop_(loop),
      timer_(loop),
      onRing_(std::move(onRing)),
      onClockSetBack_(std::move(onClockSetBack)),
      lastSeen_(loop.instant()) {}

void Alarm::set(Instant when) {
  lastSeen_ = std::max(lastSeen_, loop_.instant());
  if (when == when_ && timer_.pending()) return;
  when_ = when;
  timer_.after({}, [this] { check(); });
}

void Alarm::check() {
  // Timers count elapsed time, which misses a step of the clock or a suspend. A glance at the clock costs no request.
  constexpr Seconds longestSleep(5);

  const auto now = loop_.wallTime();
  const auto second = std::chrono::floor<Seconds>(now);
  const bool due = second >= when_;
  if (due) when_ = endOfTime;
  timer_.after(std::min(when_, second + longestSleep) - now, [this] { check(); });
  const bool setBack = lastSeen_ > second;
  lastSeen_ = second;
  if (setBack) onClockSetBack_();
  if (due) onRing_();
}

}  // namespace downscaler::net
