// Takes libFuzzer's place: runs the target once on each file of a folder.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

#include "target.hpp"

int main(int count, char** words) {
  const std::span arguments(words, static_cast<std::size_t>(count));
  int seeds = 0;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(arguments.back(), error)) {
    std::cerr << entry.path() << '\n';
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(input.data(), input.size());
    ++seeds;
  }
  return seeds > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
