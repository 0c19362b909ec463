#include "downscaler/support/symbol.hpp"

#include <unordered_map>

namespace downscaler {
namespace {

struct TextHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

using HoldersByText = std::unordered_map<std::string, std::size_t, TextHash, std::equal_to<>>;

HoldersByText& pool() {
  static HoldersByText holders;
  return holders;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  auto found = pool().find(text);
  if (found == pool().end()) found = pool().emplace(text, 0).first;
  entry_ = &*found;
  ++entry_->second;
}

Symbol::~Symbol() {
  if (entry_ != nullptr && --entry_->second == 0) pool().erase(pool().find(entry_->first));
}

}  // namespace downscaler
