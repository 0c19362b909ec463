#include "downscaler/support/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <bit>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::json {

using Element = simdjson::dom::element;

struct ViewAccess {
  static View wrap(Element element) {
    View view;
    view.element_ = std::bit_cast<decltype(view.element_)>(element);
    view.exists_ = !element.is_null();
    return view;
  }

  static Element unwrap(View view) { return std::bit_cast<Element>(view.element_); }

  template <typename T>
  static std::optional<T> as(View view) {
    T value{};
    if (!view.exists_ || unwrap(view).get(value) != simdjson::SUCCESS) return std::nullopt;
    return value;
  }
};

namespace {

void addContent(text::Fingerprint& print, View view, std::string_view ignoredKey, std::size_t depth) {
  if (depth > maxDepth) return;
  if (const auto string = ViewAccess::as<std::string_view>(view)) {
    print.add(*string);
  } else if (const auto object = ViewAccess::as<simdjson::dom::object>(view)) {
    for (const auto member : *object) {
      if (member.key == ignoredKey) continue;
      print.add(member.key);
      addContent(print, ViewAccess::wrap(member.value), ignoredKey, depth + 1);
    }
  } else if (const auto array = ViewAccess::as<simdjson::dom::array>(view)) {
    for (const auto item : *array) addContent(print, ViewAccess::wrap(item), ignoredKey, depth + 1);
  } else {
    print.add(view.dump());
  }
}

}  // namespace

View View::operator[](std::string_view key) const {
  Element member;
  if (!exists_ || ViewAccess::unwrap(*this).at_key(key).get(member) != simdjson::SUCCESS) return {};
  return ViewAccess::wrap(member);
}

View View::at(const std::vector<std::string>& path) const {
  View view = *this;
  for (const auto& key : path) view = view[key];
  return view;
}

bool View::isObject() const { return exists_ && ViewAccess::unwrap(*this).is_object(); }
bool View::isArray() const { return exists_ && ViewAccess::unwrap(*this).is_array(); }
bool View::isString() const { return exists_ && ViewAccess::unwrap(*this).is_string(); }
std::string_view View::text() const { return ViewAccess::as<std::string_view>(*this).value_or(""); }
std::optional<std::int64_t> View::integer() const { return ViewAccess::as<std::int64_t>(*this); }
std::optional<bool> View::boolean() const { return ViewAccess::as<bool>(*this); }
std::string View::scalar() const { return isString() || !exists_ ? str() : dump(); }
std::string View::dump() const { return exists_ ? simdjson::minify(ViewAccess::unwrap(*this)) : "null"; }

std::vector<View> View::items() const {
  std::vector<View> result;
  if (const auto array = ViewAccess::as<simdjson::dom::array>(*this)) {
    result.reserve(array->size());
    for (const auto item : *array) result.push_back(ViewAccess::wrap(item));
  }
  return result;
}

void View::forEachMember(const std::function<void(std::string_view, View)>& visit) const {
  if (const auto object = ViewAccess::as<simdjson::dom::object>(*this)) {
    for (const auto member : *object) visit(member.key, ViewAccess::wrap(member.value));
  }
}

std::uint64_t View::fingerprint(std::string_view ignoredKey) const {
  text::Fingerprint print;
  addContent(print, *this, ignoredKey, 0);
  return print.value();
}

struct Parser::State {
  simdjson::dom::parser parser;
  simdjson::error_code error = simdjson::SUCCESS;
};

Parser::Parser(std::size_t depthLimit) : state_(std::make_unique<State>()) {
  if (state_->parser.allocate(256, depthLimit) != simdjson::SUCCESS) throw std::bad_alloc();
}

Parser::~Parser() = default;

View Parser::tryParse(std::string_view text) {
  Element root;
  state_->error = text.empty() ? simdjson::EMPTY : state_->parser.parse(text.data(), text.size()).get(root);
  return state_->error == simdjson::SUCCESS ? ViewAccess::wrap(root) : View{};
}

View Parser::parse(std::string_view text) {
  const View root = tryParse(text);
  if (state_->error == simdjson::DEPTH_ERROR)
    throw InputError(fmt::format("nested deeper than {} levels", state_->parser.max_depth()));
  if (state_->error != simdjson::SUCCESS) {
    throw InputError(fmt::format("not JSON: {}", simdjson::error_message(state_->error)));
  }
  return root;
}

}  // namespace downscaler::json
