#include "downscaler/support/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <deque>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::json {

using Element = simdjson::dom::element;

/// Keeps the elements that views point at, so that one file alone compiles simdjson's large header.
struct Document {
  simdjson::dom::parser parser;
  simdjson::error_code error = simdjson::SUCCESS;
  std::deque<Element> visited;

  /// An empty view if that fails. Unless the text is padded as simdjson wants it, it is copied first.
  View read(std::string_view text, bool padded) {
    visited.clear();
    Element root;
    error = text.empty() ? simdjson::EMPTY : parser.parse(text.data(), text.size(), !padded).get(root);
    return error == simdjson::SUCCESS ? viewOf(root) : View{};
  }

  [[nodiscard]] View checked(View root) const {
    if (error == simdjson::DEPTH_ERROR)
      throw InputError(fmt::format("nested deeper than {} levels", parser.max_depth()));
    if (error != simdjson::SUCCESS) throw InputError(fmt::format("not JSON: {}", simdjson::error_message(error)));
    return root;
  }

  View viewOf(Element element) { return element.is_null() ? View{} : View(this, &visited.emplace_back(element)); }
};

namespace {

template <typename T>
std::optional<T> as(const Element* element) {
  T value{};
  if (element == nullptr || element->get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

void addContent(text::Fingerprint& print, Element element, std::string_view ignoredKey, std::size_t depth) {
  if (depth > maxDepth) return;
  if (const auto string = as<std::string_view>(&element)) {
    print.add(*string);
  } else if (const auto object = as<simdjson::dom::object>(&element)) {
    for (const auto member : *object) {
      if (member.key == ignoredKey) continue;
      print.add(member.key);
      addContent(print, member.value, ignoredKey, depth + 1);
    }
  } else if (const auto array = as<simdjson::dom::array>(&element)) {
    for (const auto item : *array) addContent(print, item, ignoredKey, depth + 1);
  } else {
    print.add(simdjson::minify(element));
  }
}

}  // namespace

View View::operator[](std::string_view key) const {
  Element member;
  if (element_ == nullptr || element_->at_key(key).get(member) != simdjson::SUCCESS) return {};
  return document_->viewOf(member);
}

View View::at(const std::vector<std::string>& path) const {
  View view = *this;
  for (const auto& key : path) view = view[key];
  return view;
}

bool View::isObject() const { return exists() && element_->is_object(); }
bool View::isArray() const { return exists() && element_->is_array(); }
bool View::isString() const { return exists() && element_->is_string(); }
std::string_view View::text() const { return as<std::string_view>(element_).value_or(""); }
std::optional<std::int64_t> View::integer() const { return as<std::int64_t>(element_); }
std::optional<double> View::number() const { return as<double>(element_); }
std::optional<bool> View::boolean() const { return as<bool>(element_); }
std::string View::scalar() const { return isString() || !exists() ? str() : dump(); }
std::string View::dump() const { return exists() ? simdjson::minify(*element_) : "null"; }

std::vector<View> View::items() const {
  std::vector<View> result;
  if (const auto array = as<simdjson::dom::array>(element_)) {
    result.reserve(array->size());
    for (const auto item : *array) result.push_back(document_->viewOf(item));
  }
  return result;
}

std::vector<std::string> View::texts() const {
  std::vector<std::string> result;
  for (const auto item : items()) result.push_back(item.scalar());
  return result;
}

void View::forEachMember(const std::function<void(std::string_view, View)>& visit) const {
  if (const auto object = as<simdjson::dom::object>(element_)) {
    for (const auto member : *object) visit(member.key, document_->viewOf(member.value));
  }
}

std::uint64_t View::fingerprint(std::string_view ignoredKey) const {
  text::Fingerprint print;
  exists() ? addContent(print, *element_, ignoredKey, 0) : print.add(dump());
  return print.value();
}

Parser::Parser(std::size_t depthLimit) : document_(std::make_unique<Document>()) {
  if (document_->parser.allocate(256, depthLimit) != simdjson::SUCCESS) throw std::bad_alloc();
}

Parser::~Parser() = default;

View Parser::tryParse(std::string_view text) { return document_->read(text, false); }

View Parser::parse(std::string_view text) { return document_->checked(tryParse(text)); }

View Parser::parseAtMost(std::size_t mostValues, std::string text) {
  if (mostValuesIn(text) > mostValues)
    throw InputError(fmt::format("it has more than the limit of {} values", mostValues));
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  return document_->checked(document_->read(text, true));
}

std::size_t mostValuesIn(std::string_view text) {
  const auto beginsValue = [](char one) { return one == ',' || one == '[' || one == '{'; };
  // What is no JSON may have only these, which simdjson indexes all the same. In JSON a value has at most two.
  const auto isOtherMark = [](char one) { return one == ':' || one == ']' || one == '}'; };
  return 1 + static_cast<std::size_t>(
                 std::max(std::ranges::count_if(text, beginsValue), std::ranges::count_if(text, isOtherMark) / 2));
}

}  // namespace downscaler::json
