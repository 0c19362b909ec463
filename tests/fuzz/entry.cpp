#include <span>

#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::span bytes(data, size);
  try {
    fuzz({bytes.begin(), bytes.end()});
  } catch (const downscaler::InputError& error) {
    require(*error.what() != '\0');
  }
  return 0;
}
