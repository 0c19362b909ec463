#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>

#include "downscaler/support/error.hpp"
#include "downscaler/support/time.hpp"

namespace downscaler {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline Instant at(std::string_view text) { return parseTimestamp(text); }

/// A dash where there is no time.
inline std::string shown(std::optional<Instant> instant) { return instant ? formatTimestamp(*instant) : "-"; }

/// The message of the InputError that the action throws.
inline std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace downscaler
