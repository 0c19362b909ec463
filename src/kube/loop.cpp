#include "downscaler/kube/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

namespace downscaler::kube {

namespace asio = boost::asio;

Instant wallNow() { return std::chrono::floor<Seconds>(std::chrono::system_clock::now()); }

struct Loop::State {
  asio::io_context context{1};
  asio::signal_set signals{context};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::runUntil(const std::function<bool()>& done) {
  state_->context.restart();
  const auto keepRunning = asio::make_work_guard(state_->context);
  while (!done()) state_->context.run_one();
}

void Loop::pause(Steady::duration length) {
  Timer timer(*this);
  timer.after(length, [] {});
  runUntil([&] { return !timer.pending(); });
}

void Loop::post(Task task) { asio::post(state_->context, std::move(task)); }

void Loop::onTerminate(Task task) {
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  state_->signals.cancel();
  state_->signals.async_wait([task = std::move(task)](boost::system::error_code error, int) {
    if (!error) task();
  });
}

asio::io_context& Loop::context() { return state_->context; }

struct Timer::State {
  asio::steady_timer timer;
  Task task;
  // A wait that has already ended cannot be cancelled, so each one knows which setting it belongs to.
  std::uint64_t setting = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(State{.timer = asio::steady_timer(loop.context())})) {}
Timer::~Timer() = default;

void Timer::after(Steady::duration delay, Task task) {
  state_->task = std::move(task);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_), setting = ++state_->setting](boost::system::error_code) {
    if (const auto state = weak.lock(); state != nullptr && state->setting == setting)
      std::exchange(state->task, nullptr)();
  });
}

void Timer::cancel() {
  ++state_->setting;
  state_->task = nullptr;
  state_->timer.cancel();
}

bool Timer::pending() const { return state_->task != nullptr; }

Alarm::Alarm(Loop& loop, Task onRing, Task onClockSetBack)
    : timer_(loop), onRing_(std::move(onRing)), onClockSetBack_(std::move(onClockSetBack)), lastSeen_(wallNow()) {}

void Alarm::set(Instant when) {
  if (when == when_ && timer_.pending()) return;
  when_ = when;
  timer_.after(Millis(0), [this] { check(); });
}

void Alarm::check() {
  // Timers count elapsed time, which misses a step of the clock or a suspend. A glance at the clock costs no request.
  constexpr Seconds longestSleep(5);

  const auto now = std::chrono::system_clock::now();
  const auto second = std::chrono::floor<Seconds>(now);
  const bool due = second >= when_;
  if (due) when_ = endOfTime;
  timer_.after(std::min(when_, second + longestSleep) - now, [this] { check(); });
  if (std::exchange(lastSeen_, second) > second) onClockSetBack_();
  if (due) onRing_();
}

}  // namespace downscaler::kube
