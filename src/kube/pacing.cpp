#include "downscaler/kube/pacing.hpp"

#include <algorithm>
#include <random>

namespace downscaler::kube {

using FractionalSeconds = std::chrono::duration<double>;

std::uint64_t randomBelow(std::uint64_t bound) {
  static std::mt19937_64 generator{std::random_device{}()};
  return std::uniform_int_distribution<std::uint64_t>(0, bound - 1)(generator);
}

Millis backoff(unsigned failures, Millis first, Millis longest) {
  const auto delay = std::min(first * (1U << std::min(std::max(failures, 1U) - 1, 20U)), longest);
  return delay - Millis(randomBelow(static_cast<std::uint64_t>(delay.count()) / 2 + 1));
}

double TokenBucket::tokensAt(Steady::time_point now) const {
  return std::min(burst_, tokens_ + (FractionalSeconds(now - counted_).count() * perSecond_));
}

Steady::duration TokenBucket::until(double tokens, Steady::time_point now) const {
  if (perSecond_ <= 0) return {};
  return std::chrono::ceil<Steady::duration>(FractionalSeconds(std::max(0.0, tokens - tokensAt(now)) / perSecond_));
}

Steady::duration TokenBucket::reserve(Steady::time_point now) {
  if (perSecond_ <= 0) return {};
  const auto wait = untilOne(now);
  tokens_ = tokensAt(now) - 1;
  counted_ = now;
  return wait;
}

void Throttle::succeeded() {
  constexpr unsigned successesPerStep = 50;
  pauses_ = 0;
  if (++successes_ < successesPerStep) return;
  successes_ = 0;
  limit_ = std::min(limit_ + 1, most_);
}

void Throttle::overloaded(Steady::time_point now, Millis retryAfter) {
  // The writes that were under way together fail together, and count as one.
  if (now >= pausedUntil_) {
    limit_ = std::max(limit_ / 2, 1U);
    successes_ = 0;
    pausedUntil_ = now + backoff(++pauses_, Millis(100), Seconds(5));
  }
  pausedUntil_ = std::max(pausedUntil_, now + retryAfter);
}

}  // namespace downscaler::kube
