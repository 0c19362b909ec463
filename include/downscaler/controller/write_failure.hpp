#pragma once

#include <cstdint>
#include <string>

#include "downscaler/support/time.hpp"

namespace downscaler::controller {

/// Why a write is not done.
struct WriteFailure {
  enum class Cause : std::uint8_t {
    Conflict,  ///< The object may not be what we hold, or may be gone.
    Throttled,
    Unanswered,
    ServerError,
    Refused,
    Ignored,  ///< It was accepted, and admission left the object as it was.
    Altered,  ///< It was accepted, and admission made something else of it.
  };

  Cause cause = Cause::Refused;
  std::string detail;
  Seconds retryAfter{};
};

}  // namespace downscaler::controller
