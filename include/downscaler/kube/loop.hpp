#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "downscaler/support/time.hpp"

namespace boost::asio {
class io_context;
}

namespace downscaler::kube {

using Millis = std::chrono::milliseconds;
using Steady = std::chrono::steady_clock;
using Task = std::function<void()>;

Instant wallNow();

/// The one thread's event loop. It outlives everything that uses it, and runs nothing after `run` returns.
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Runs handlers until `done` holds. An exception from one of them ends it too.
  void runUntil(const std::function<bool()>& done);
  /// Runs handlers for that long.
  void pause(Steady::duration length);
  void post(Task task);
  /// For the next SIGTERM or SIGINT, in place of any earlier task.
  void onTerminate(Task task);
  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Runs one task later. Setting it again, cancelling it or destroying it forgets the earlier task.
class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void after(Steady::duration delay, Task task);
  void cancel();
  [[nodiscard]] bool pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Rings at a time on the wall clock, and never before it.
class Alarm {
 public:
  /// `onClockSetBack` runs when the clock turns out to have been set back.
  Alarm(Loop& loop, Task onRing, Task onClockSetBack);

  void set(Instant when);

 private:
  void check();

  Timer timer_;
  Task onRing_;
  Task onClockSetBack_;
  Instant when_ = endOfTime;
  Instant lastSeen_;
};

}  // namespace downscaler::kube
