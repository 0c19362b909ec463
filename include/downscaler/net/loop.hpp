#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "downscaler/support/time.hpp"

namespace downscaler::net {

using Millis = std::chrono::milliseconds;
using Duration = std::chrono::steady_clock::duration;
using TimePoint = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;
using Task = std::function<void()>;

/// Work that is under way. It never calls back at once, nor after it is destroyed; its callback may destroy it.
class Pending {
 public:
  Pending() = default;
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  virtual ~Pending() = default;
};

using Handle = std::unique_ptr<Pending>;

/// The one thread's event loop, and the only source of time and chance. It outlives everything that uses it.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  [[nodiscard]] virtual TimePoint now() const = 0;
  /// It may step in either direction.
  [[nodiscard]] virtual WallTime wallTime() const = 0;
  /// From 0 up to, but without, `bound`.
  virtual std::uint64_t randomBelow(std::uint64_t bound) = 0;
  /// With no delay it still lets waiting input go first.
  [[nodiscard]] virtual Handle after(Duration delay, Task task) = 0;
  /// For the next SIGTERM or SIGINT. One at a time.
  [[nodiscard]] virtual Handle onTerminate(Task task) = 0;
  /// When it next runs out of work, it may let input gather for that long, and so take it in one go.
  virtual void linger(Duration /*time*/) {}
  /// Runs handlers until `done` holds. An exception from one of them ends it too.
  virtual void runUntil(const std::function<bool()>& done) = 0;

  [[nodiscard]] Instant instant() const { return std::chrono::floor<Seconds>(wallTime()); }
  /// Runs handlers until `done` holds or the time is up.
  void runFor(Duration longest, const std::function<bool()>& done = [] { return false; });
  /// Doubles from `first` with each failure, up to `longest`, and is then shortened by up to half at random.
  Millis backoff(unsigned failures, Millis first, Millis longest);
};

/// Runs one task later. Setting it again, cancelling it or destroying it forgets the earlier task.
class Timer {
 public:
  explicit Timer(Loop& loop) : loop_(loop) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void after(Duration delay, Task task);
  void cancel() { wait_.reset(); }
  [[nodiscard]] bool pending() const { return wait_ != nullptr; }

 private:
  Loop& loop_;
  Task task_;
  Handle wait_;
};

/// Rings at a time on the wall clock, and never before it.
class Alarm {
 public:
  /// `onClockSetBack` runs when the clock turns out to have been set back.
  Alarm(Loop& loop, Task onRing, Task onClockSetBack);

  void set(Instant when);

 private:
  void check();

  Loop& loop_;
  Timer timer_;
  Task onRing_;
  Task onClockSetBack_;
  Instant when_ = endOfTime;
  Instant lastSeen_;
};

}  // namespace downscaler::net
