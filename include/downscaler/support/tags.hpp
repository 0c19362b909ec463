#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "downscaler/support/symbol.hpp"

namespace downscaler {

/// One annotation or label.
struct Tag {
  Symbol key;
  Symbol value;
  bool operator==(const Tag&) const = default;
};

using Tags = std::vector<Tag>;

inline std::optional<std::string_view> lookup(const Tags& tags, std::string_view key) {
  for (const auto& tag : tags) {
    if (tag.key == key) return tag.value.view();
  }
  return std::nullopt;
}

}  // namespace downscaler
