#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace simdjson::dom {
class element;
}

namespace downscaler::json {

struct Document;

/// For what people write.
inline constexpr std::size_t maxDepth = 100;

/// An upper bound on the values in a text, found without parsing it.
std::size_t mostValuesIn(std::string_view text);

/// A part of a parsed document, valid until its parser is used again. Whatever is missing, null or of
/// another type reads as empty, so a path can be followed without a check at each step.
class View {
 public:
  View() = default;

  View operator[](std::string_view key) const;
  [[nodiscard]] View at(const std::vector<std::string>& path) const;

  [[nodiscard]] bool exists() const { return element_ != nullptr; }
  [[nodiscard]] bool isObject() const;
  [[nodiscard]] bool isArray() const;
  [[nodiscard]] bool isString() const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::string str() const { return std::string(text()); }
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> boolean() const;
  /// A string as it is, and anything else as JSON: YAML's `exclude: true` means "true".
  [[nodiscard]] std::string scalar() const;
  [[nodiscard]] std::string dump() const;

  [[nodiscard]] std::vector<View> items() const;
  /// The items, as strings.
  [[nodiscard]] std::vector<std::string> texts() const;
  void forEachMember(const std::function<void(std::string_view, View)>& visit) const;

  /// Equal for equal content in equal order. Members named `ignoredKey` don't count, nor does what is below `maxDepth`.
  [[nodiscard]] std::uint64_t fingerprint(std::string_view ignoredKey) const;

 private:
  friend struct Document;
  View(Document* document, const simdjson::dom::element* element) : document_(document), element_(element) {}

  Document* document_ = nullptr;
  const simdjson::dom::element* element_ = nullptr;
};

/// Keeps its buffers from one document to the next.
class Parser {
 public:
  explicit Parser(std::size_t depthLimit = maxDepth);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  /// Throws InputError.
  View parse(std::string_view text);
  /// An empty view if the text is not JSON.
  View tryParse(std::string_view text);
  /// For a large text from elsewhere, whose parts take many times their size in memory. It frees the text.
  /// Throws InputError, also if there may be more values than that.
  View parseAtMost(std::size_t mostValues, std::string text);

 private:
  std::unique_ptr<Document> document_;
};

}  // namespace downscaler::json
