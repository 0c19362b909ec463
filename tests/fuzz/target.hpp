#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "downscaler/support/error.hpp"

/// Each target defines this. An InputError is a proper refusal; any other way out is a finding.
void fuzz(const std::string& input);

inline void require(bool holds) {
  if (!holds) std::abort();
}
