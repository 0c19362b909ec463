#pragma once

#include <cstdint>

#include "downscaler/net/loop.hpp"

namespace downscaler::kube {

/// `burst` requests at once, and `perSecond` in the long run. A rate of 0 or less sets no limit.
class TokenBucket {
 public:
  TokenBucket(double perSecond, double burst) : perSecond_(perSecond), burst_(burst), tokens_(burst) {}

  /// Takes a token, on credit if need be, and says how long to wait before using it.
  net::Duration reserve(net::TimePoint now);
  [[nodiscard]] net::Duration untilOne(net::TimePoint now) const { return until(1, now); }
  [[nodiscard]] net::Duration untilFull(net::TimePoint now) const { return until(burst_, now); }

 private:
  [[nodiscard]] double tokensAt(net::TimePoint now) const;
  [[nodiscard]] net::Duration until(double tokens, net::TimePoint now) const;

  double perSecond_;
  double burst_;
  double tokens_;
  net::TimePoint counted_;
};

/// Each further write of the same thing waits twice as long, so that whoever keeps undoing it gets no fight.
class RewriteLimit {
 public:
  /// The first `free` writes do not wait. After a quiet spell the count begins anew.
  RewriteLimit(unsigned free, net::Millis longest) : free_(free), longest_(longest) {}

  /// Zero if the next write may go now.
  net::Duration untilNext(net::TimePoint now);
  void wrote(net::TimePoint now);
  void reset() { writes_ = 0; }
  [[nodiscard]] unsigned writes() const { return writes_; }

 private:
  unsigned free_;
  net::Millis longest_;
  unsigned writes_ = 0;
  net::TimePoint lastWrite_;
};

/// How many writes may be under way. An overloaded server halves it and pauses them; successes win it back.
class Throttle {
 public:
  explicit Throttle(unsigned most) : most_(most), limit_(most) {}

  void succeeded();
  void overloaded(net::Loop& loop, net::Millis retryAfter);

  [[nodiscard]] unsigned limit() const { return limit_; }
  [[nodiscard]] net::TimePoint pausedUntil() const { return pausedUntil_; }

 private:
  unsigned most_;
  unsigned limit_;
  unsigned successes_ = 0;
  unsigned pauses_ = 0;
  net::TimePoint pausedUntil_;
};

}  // namespace downscaler::kube
