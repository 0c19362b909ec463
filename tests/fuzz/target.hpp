#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

#include "downscaler/support/error.hpp"

/// Each target defines this. An InputError is a proper refusal; any other way out is a finding.
void fuzz(const std::string& input);

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

inline void require(bool holds) {
  if (!holds) std::abort();
}
