#include "downscaler/support/json_writer.hpp"

#include <nlohmann/json.hpp>

namespace downscaler::json {

using Json = nlohmann::ordered_json;

Node::Node() : value_(std::make_unique<Json>()) {}
Node::Node(std::string_view text) : value_(std::make_unique<Json>(text)) {}
Node::Node(bool flag) : value_(std::make_unique<Json>(flag)) {}
Node::Node(double number) : value_(std::make_unique<Json>(number)) {}
Node::Node(std::int64_t number) : value_(std::make_unique<Json>(number)) {}
Node::Node(View parsed) : Node(parse(parsed.dump())) {}
Node::Node(const Node& other) : value_(std::make_unique<Json>(*other.value_)) {}
Node::Node(Node&& other) noexcept = default;
Node::~Node() = default;

Node& Node::operator=(Node other) noexcept {
  value_.swap(other.value_);
  return *this;
}

Node Node::object(std::initializer_list<std::pair<std::string_view, Node>> members) {
  Node node;
  *node.value_ = Json::object();
  for (const auto& [key, value] : members) node.set(key, value);
  return node;
}

Node Node::array(std::initializer_list<Node> items) {
  Node node;
  *node.value_ = Json::array();
  for (const auto& item : items) node.push(item);
  return node;
}

Node Node::parse(std::string_view text) {
  Node node;
  if (auto parsed = Json::parse(text, nullptr, false); !parsed.is_discarded()) *node.value_ = std::move(parsed);
  return node;
}

Node& Node::set(std::string_view key, Node value) {
  (*value_)[std::string(key)] = std::move(*value.value_);
  return *this;
}

Node& Node::setAt(const std::vector<std::string>& path, Node value) {
  Json* place = value_.get();
  for (const auto& key : path) place = &(*place)[key];
  *place = std::move(*value.value_);
  return *this;
}

Node& Node::push(Node item) {
  value_->push_back(std::move(*item.value_));
  return *this;
}

Node& Node::mergePatch(const Node& patch) {
  value_->merge_patch(*patch.value_);
  return *this;
}

std::string Node::dump(int indent) const { return value_->dump(indent, ' ', false, Json::error_handler_t::replace); }

void PackedArray::push(const Packed& item) { items_.append(items_.empty() ? "" : ",").append(item.text_); }

std::string PackedArray::dumpIn(Node object, std::string_view key) const {
  auto text = object.set(key, Node::array()).dump();
  return text.insert(text.rfind(']'), items_);
}

}  // namespace downscaler::json
