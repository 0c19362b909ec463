#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "downscaler/support/text.hpp"

namespace downscaler::text {

/// Reads a text from left to right. Copy it to look ahead.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool done() const { return trim(rest_).empty(); }

  Scanner& skipSpace() {
    takeAnyOf(" \t\r\n");
    return *this;
  }

  /// Takes `word`, in any letter case, if it comes next.
  bool take(std::string_view word) {
    if (!equalsIgnoringCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view takeAnyOf(std::string_view characters) {
    const auto taken = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view digits() { return takeAnyOf("0123456789"); }
  std::string_view letters() { return takeAnyOf("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"); }

  /// Takes the digits that come next; a number if there are from `fewest` to `most` of them.
  std::optional<int> number(std::size_t fewest, std::size_t most) {
    const auto taken = digits();
    if (taken.size() < fewest || taken.size() > most) return std::nullopt;
    return static_cast<int>(parseInteger(taken).value_or(0));
  }

 private:
  std::string_view rest_;
};

}  // namespace downscaler::text
