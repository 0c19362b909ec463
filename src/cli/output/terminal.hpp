#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "downscaler/plan/lint.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/json_writer.hpp"

namespace downscaler::cli {

enum class Colour : std::uint8_t { None, Bold, Dim, Red, Green, Yellow, Blue };

Colour colourOf(plan::State state);
Colour colourOf(Severity severity);

struct Cell {
  std::string text;
  Colour colour = Colour::None;

  bool operator==(const Cell&) const = default;
};

/// Standard output. It has colour only on a terminal, and whatever comes from a cluster stays text.
class Terminal {
 public:
  explicit Terminal(const Environment& environment);

  [[nodiscard]] std::string paint(std::string_view text, Colour colour) const;
  /// In letters. Output that goes elsewhere has that of the variable COLUMNS, or else a usual one.
  [[nodiscard]] std::size_t width() const { return width_; }
  /// Aligned columns under a heading.
  void table(const std::vector<std::string>& heading, std::vector<std::vector<Cell>> rows) const;
  /// The same with any heading or none, and columns no narrower than those of earlier rows.
  void table(const std::vector<std::string>& heading, std::vector<std::vector<Cell>> rows,
             std::vector<std::size_t>& widths) const;

 private:
  bool colours_;
  std::size_t width_;
};

/// As it is. Throws std::runtime_error if the output cannot be written.
void print(std::string_view text);
void printJson(const json::Node& node);
/// A line on standard error.
void tell(std::string_view message);

/// A line on standard error that is redrawn and then wiped, if that is a terminal and the work is slow.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { wipe(); }

  void wipe();
  void show(std::string_view message);
  /// Counts one more object.
  void count();

 private:
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  std::size_t objects_ = 0;
  bool shown_ = false;
};

}  // namespace downscaler::cli
