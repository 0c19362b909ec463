#pragma once

#include <map>
#include <random>

#include "downscaler/net/loop.hpp"

namespace downscaler::simulator {

using net::Duration;
using net::Millis;

/// A loop whose time passes only from one task to the next, and whose chance comes from one seed.
class VirtualLoop final : public net::Loop {
 public:
  VirtualLoop(std::uint64_t seed, Instant start) : generator_(seed), start_(start) {}

  [[nodiscard]] net::TimePoint now() const override { return net::TimePoint(std::chrono::hours(1)) + elapsed_; }
  [[nodiscard]] net::WallTime wallTime() const override { return trueTime() + skew_; }
  std::uint64_t randomBelow(std::uint64_t bound) override { return generator_() % bound; }
  [[nodiscard]] net::Handle after(Duration delay, net::Task task) override;
  [[nodiscard]] net::Handle onTerminate(net::Task /*task*/) override { return std::make_unique<net::Pending>(); }
  /// Throws std::logic_error if nothing is left that could make `done` hold.
  void runUntil(const std::function<bool()>& done) override;

  /// A task that nothing can cancel, like a packet on its way.
  void spawn(Duration delay, net::Task task);

  [[nodiscard]] net::WallTime trueTime() const { return start_ + elapsed_; }
  /// Moves the wall clock on while no timer does, as a suspend would.
  void skipTo(net::WallTime time) { start_ = time - elapsed_; }
  /// How wrong the daemons' clock is.
  void setSkew(Duration skew) { skew_ = skew; }

  bool oneIn(std::uint64_t chances) { return randomBelow(chances) == 0; }
  /// Both ends are in.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(randomBelow(static_cast<std::uint64_t>(most - least + 1)));
  }
  Duration upTo(Millis longest) { return Millis(between(0, longest.count())); }

 private:
  using Turn = std::pair<Duration, std::uint64_t>;
  class Wait;

  Turn schedule(Duration delay, net::Task task);

  std::mt19937_64 generator_;
  net::WallTime start_;
  Duration elapsed_{};
  Duration skew_{};
  std::uint64_t scheduled_ = 0;
  std::map<Turn, net::Task> tasks_;
};

}  // namespace downscaler::simulator
