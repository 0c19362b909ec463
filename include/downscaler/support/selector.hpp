#pragma once

#include <string>
#include <vector>

#include "downscaler/support/json.hpp"
#include "downscaler/support/tags.hpp"

namespace downscaler {

Tags tagsOf(json::View labels);

/// A label in eight bytes, for those that every workload keeps and that are hardly ever matched.
struct HashedLabel {
  std::uint32_t key = 0;
  std::uint32_t value = 0;

  bool operator==(const HashedLabel&) const = default;
};

using HashedLabels = std::vector<HashedLabel>;

HashedLabels hashedLabelsOf(json::View labels);

/// A label selector. With no requirements it matches everything.
struct Selector {
  struct Requirement {
    Symbol key;
    std::vector<Symbol> values;  ///< Empty for any.
    bool wanted = true;
  };
  std::vector<Requirement> requirements;

  /// As kubectl's `-l` takes it. Throws InputError.
  static Selector parse(std::string_view text);
  /// From `matchLabels` and `matchExpressions`.
  static Selector of(json::View selector);

  [[nodiscard]] bool matches(const Tags& labels) const;
  [[nodiscard]] bool matches(const HashedLabels& labels) const;
  /// Whether all that `other` matches is sure to match this too.
  [[nodiscard]] bool covers(const Selector& other) const;
  /// In the form that `parse` reads.
  [[nodiscard]] std::string describe() const;
};

}  // namespace downscaler
