#pragma once

#include <stdexcept>

namespace downscaler {

/// A value or file that a person wrote is wrong. The message says what is wrong and how to mend it.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace downscaler
