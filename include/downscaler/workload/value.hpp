#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/symbol.hpp"

namespace downscaler::workload {

/// The keys that lead to a field.
using Path = std::vector<std::string>;

/// What a field that we change can hold; the first alternative is "absent".
using Value = std::variant<std::monostate, bool, std::int64_t, Symbol>;

/// One value for each of a kind's slots.
struct Values {
  Value first;
  std::vector<Value> others;  ///< Most kinds have none, and so need no allocation.

  /// Absent past the end.
  [[nodiscard]] Value at(std::size_t slot) const;
  /// One past the last slot if there is none.
  [[nodiscard]] std::size_t firstDifference(const Values& other) const;
  void set(std::size_t slot, Value value);
  bool operator==(const Values&) const = default;
};

inline bool isAbsent(const Value& value) { return std::holds_alternative<std::monostate>(value); }
std::optional<std::int64_t> integerOf(const Value& value);
/// Without quotes; empty if absent.
std::string textOf(const Value& value);
json::Node toJson(const Value& value);
Value valueOf(json::View view);

/// RFC 6901, like `/spec/replicas`.
std::string pointerTo(const Path& path);

/// Reads `spec.size` or `metadata.annotations["example.com/off"]`. Throws InputError.
Path parsePath(std::string_view text);

}  // namespace downscaler::workload
