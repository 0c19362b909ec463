#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "downscaler/plan/decision.hpp"
#include "downscaler/support/files.hpp"

namespace downscaler::cli {

enum class Colour : std::uint8_t { None, Bold, Dim, Red, Green, Yellow, Blue };

Colour colourOf(plan::State state);

struct Cell {
  std::string text;
  Colour colour = Colour::None;
};

/// Standard output. It has colour only on a terminal, and whatever comes from a cluster stays text.
class Terminal {
 public:
  explicit Terminal(const Environment& environment);

  [[nodiscard]] std::string paint(std::string_view text, Colour colour) const;
  /// Aligned columns under a heading.
  void table(const std::vector<std::string>& heading, std::vector<std::vector<Cell>> rows) const;

 private:
  bool colours_;
};

/// As it is. Throws std::runtime_error if the output cannot be written.
void print(std::string_view text);

}  // namespace downscaler::cli
