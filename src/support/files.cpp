#include "downscaler/support/files.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "downscaler/support/error.hpp"

namespace downscaler {

std::string readFile(const std::string& path, std::size_t limitBytes) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string content;
  std::array<char, 65536> block{};
  while (file) {
    file.read(block.data(), block.size());
    content.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (content.size() > limitBytes)
      throw FileError(path, 0, fmt::format("larger than the limit of {} MiB", limitBytes / mebibyte));
  }
  if (!file.eof()) throw FileError(path, 0, std::generic_category().message(errno));
  return content;
}

std::string variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

}  // namespace downscaler
