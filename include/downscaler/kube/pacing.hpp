#pragma once

#include <cstdint>

#include "downscaler/kube/loop.hpp"

namespace downscaler::kube {

/// Doubles from `first` with each failure, up to `longest`, and is then shortened by up to half at random.
Millis backoff(unsigned failures, Millis first, Millis longest);

/// From 0 up to, but without, `bound`.
std::uint64_t randomBelow(std::uint64_t bound);

/// `burst` requests at once, and `perSecond` in the long run. A rate of 0 or less sets no limit.
class TokenBucket {
 public:
  TokenBucket(double perSecond, double burst) : perSecond_(perSecond), burst_(burst), tokens_(burst) {}

  /// Takes a token, on credit if need be, and says how long to wait before using it.
  Steady::duration reserve(Steady::time_point now);
  [[nodiscard]] Steady::duration untilOne(Steady::time_point now) const { return until(1, now); }
  [[nodiscard]] Steady::duration untilFull(Steady::time_point now) const { return until(burst_, now); }

 private:
  [[nodiscard]] double tokensAt(Steady::time_point now) const;
  [[nodiscard]] Steady::duration until(double tokens, Steady::time_point now) const;

  double perSecond_;
  double burst_;
  double tokens_;
  Steady::time_point counted_;
};

/// How many writes may be under way. An overloaded server halves it and pauses them; successes win it back.
class Throttle {
 public:
  explicit Throttle(unsigned most) : most_(most), limit_(most) {}

  void succeeded();
  void overloaded(Steady::time_point now, Millis retryAfter);

  [[nodiscard]] unsigned limit() const { return limit_; }
  [[nodiscard]] Steady::time_point pausedUntil() const { return pausedUntil_; }

 private:
  unsigned most_;
  unsigned limit_;
  unsigned successes_ = 0;
  unsigned pauses_ = 0;
  Steady::time_point pausedUntil_;
};

}  // namespace downscaler::kube
