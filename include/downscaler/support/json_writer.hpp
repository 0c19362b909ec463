#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "downscaler/support/json.hpp"

namespace downscaler::json {

/// JSON that we write; null by default. It wraps nlohmann/json so that one file alone compiles that header.
class Node {
 public:
  // NOLINTBEGIN(google-explicit-constructor): values convert, so that objects read like JSON.
  Node();
  Node(std::string_view text);
  Node(const std::string& text) : Node(std::string_view(text)) {}
  Node(const char* text) : Node(std::string_view(text)) {}
  Node(bool flag);
  Node(double number);
  Node(std::int64_t number);
  Node(View parsed);
  /// Null if it is unset.
  template <typename Value>
  Node(const std::optional<Value>& value) : Node(value ? Node(*value) : Node()) {}
  template <std::integral Number>
  Node(Number number) : Node(static_cast<std::int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)
  Node(const Node& other);
  Node(Node&& other) noexcept;
  Node& operator=(Node other) noexcept;
  ~Node();

  static Node object(std::initializer_list<std::pair<std::string_view, Node>> members = {});
  static Node array(std::initializer_list<Node> items = {});
  /// With what `convert` makes of each item.
  template <typename Items, typename Convert = std::identity>
  static Node arrayOf(Items&& items, Convert convert = {}) {
    auto list = array();
    for (const auto& item : std::forward<Items>(items)) list.push(convert(item));
    return list;
  }
  /// Null if the text is not JSON.
  static Node parse(std::string_view text);

  Node& set(std::string_view key, Node value);
  /// Makes the objects on the way.
  Node& setAt(const std::vector<std::string>& path, Node value);
  Node& push(Node item);
  /// RFC 7386.
  Node& mergePatch(const Node& patch);

  /// On one line, or indented. Bytes that are not UTF-8 are replaced.
  [[nodiscard]] std::string dump(int indent = -1) const;

 private:
  std::unique_ptr<nlohmann::ordered_json> value_;
};

/// A value in a tenth of the memory that a Node takes, for keeping and for sending many times.
class Packed {
 public:
  explicit Packed(const Node& value) : text_(value.dump()) {}

  [[nodiscard]] std::size_t bytes() const { return text_.size(); }
  [[nodiscard]] Node unpack() const { return Node::parse(text_); }

 private:
  friend class PackedArray;
  std::string text_;
};

/// An array of thousands of items, of which no tree is built.
class PackedArray {
 public:
  void push(const Packed& item);
  [[nodiscard]] std::size_t bytes() const { return items_.size(); }
  /// Dumps the object, with this array as its last member.
  [[nodiscard]] std::string dumpIn(Node object, std::string_view key) const;

 private:
  std::string items_;
};

}  // namespace downscaler::json
