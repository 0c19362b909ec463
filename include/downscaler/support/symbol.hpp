#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace downscaler {

/// A text that many objects share, stored once for as long as any of them holds it. For one thread.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);
  Symbol(const Symbol& other) : entry_(other.entry_) {
    if (entry_ != nullptr) ++entry_->second;
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol();

  [[nodiscard]] std::string_view view() const { return entry_ != nullptr ? entry_->first : std::string_view(""); }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  [[nodiscard]] bool empty() const { return entry_ == nullptr; }

  bool operator==(const Symbol&) const = default;
  bool operator==(std::string_view text) const { return view() == text; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : view() <=> other.view();
  }

 private:
  std::pair<const std::string, std::size_t>* entry_ = nullptr;
};

}  // namespace downscaler
