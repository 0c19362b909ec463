#pragma once

// What `wake --id` writes: one annotation for each wake, so that none disturbs another.

#include <string>

#include "downscaler/schedule/schedule.hpp"
#include "downscaler/support/tags.hpp"

namespace downscaler::policy {

inline constexpr std::string_view namedWakePrefix = "downscaler/wake.";
inline constexpr std::size_t mostNamedWakes = 20;  ///< On one object.

struct NamedWake {
  std::string id;
  Instant from;
  Instant until;
  std::string requester;
  std::string reason;

  /// Throws InputError.
  static NamedWake read(std::string_view annotation, std::string_view value);
  [[nodiscard]] std::string annotation() const { return std::string(namedWakePrefix) + id; }
  [[nodiscard]] std::string value() const;
  [[nodiscard]] bool isInForce(Instant now) const { return from <= now && now < until; }
};

/// In lower case. Throws InputError.
std::string parseWakeId(std::string_view text);
/// Those that can be read, ended ones too.
std::vector<NamedWake> namedWakesIn(const Tags& annotations);
/// The unbroken stretch that a span makes with those of the others that overlap or touch it, directly or not.
schedule::AbsoluteSpan stretchAround(schedule::AbsoluteSpan span, const std::vector<schedule::AbsoluteSpan>& others);

}  // namespace downscaler::policy
