#include "output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace downscaler::cli {

Colour colourOf(plan::State state) {
  static constexpr std::array colours{Colour::Green, Colour::Blue, Colour::Yellow,
                                      Colour::Dim,   Colour::Red,  Colour::Dim};
  return colours.at(static_cast<std::size_t>(state));
}

Colour colourOf(Severity severity) { return severity == Severity::Error ? Colour::Red : Colour::Yellow; }

Terminal::Terminal(const Environment& environment)
    : colours_(::isatty(STDOUT_FILENO) == 1 && variable(environment, "NO_COLOR").empty() &&
               variable(environment, "TERM") != "dumb"),
      width_(static_cast<std::size_t>(text::parseInteger(variable(environment, "COLUMNS")).value_or(120))) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg)
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) width_ = size.ws_col;
}

std::string Terminal::paint(std::string_view text, Colour colour) const {
  static constexpr std::array codes{0, 1, 2, 31, 32, 33, 34};
  if (!colours_ || colour == Colour::None) return text::printable(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(colour)), text::printable(text));
}

void Terminal::table(const std::vector<std::string>& heading, std::vector<std::vector<Cell>> rows) const {
  std::vector<std::size_t> widths;
  table(heading, std::move(rows), widths);
}

void Terminal::table(const std::vector<std::string>& heading, std::vector<std::vector<Cell>> rows,
                     std::vector<std::size_t>& widths) const {
  if (!heading.empty()) {
    auto& first = *rows.emplace(rows.begin());
    for (const auto& title : heading) first.push_back({.text = title, .colour = Colour::Bold});
  }
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].text.size());
  }
  std::string out;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      out += paint(row[column].text, row[column].colour);
      if (column + 1 < row.size()) out.append(widths[column] - row[column].text.size() + 2, ' ');
    }
    out += '\n';
  }
  print(out);
}

void printJson(const json::Node& node) { print(node.dump(2) + "\n"); }

void tell(std::string_view message) { fmt::print(stderr, "{}\n", text::printable(message)); }

void Progress::wipe() {
  if (std::exchange(shown_, false)) static_cast<void>(std::fputs("\x1b[K", stderr));
}

void Progress::show(std::string_view message) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  shown_ = ::isatty(STDERR_FILENO) == 1;
  // The cursor goes back to the start, so that a warning overwrites the line.
  if (shown_) fmt::print(stderr, "\x1b[K{}\r", text::printable(text::prefix(message, 76)));
}

void Progress::count() {
  if (++objects_ % 100 == 0) show(fmt::format("Reading the cluster: {} objects", objects_));
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
}

}  // namespace downscaler::cli
