#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  template <std::integral Number>
  Node(Number number) : Node(static_cast<std::int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)
  Node(const Node& other);
  Node(Node&& other) noexcept;
  Node& operator=(Node other) noexcept;
  ~Node();

  static Node object(std::initializer_list<std::pair<std::string_view, Node>> members = {});
  static Node array(std::initializer_list<Node> items = {});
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

}  // namespace downscaler::json
