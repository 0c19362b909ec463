#include "downscaler/workload/value.hpp"

#include <fmt/core.h>

#include "downscaler/support/error.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::workload {

Value Values::at(std::size_t slot) const {
  if (slot == 0) return first;
  return slot <= others.size() ? others[slot - 1] : Value{};
}

std::size_t Values::firstDifference(const Values& other) const {
  std::size_t slot = 0;
  while (slot <= others.size() && at(slot) == other.at(slot)) ++slot;
  return slot;
}

void Values::set(std::size_t slot, Value value) {
  others.resize(std::max(others.size(), slot));
  (slot == 0 ? first : others[slot - 1]) = std::move(value);
}

std::optional<std::int64_t> integerOf(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

std::string textOf(const Value& value) {
  if (const auto* symbol = std::get_if<Symbol>(&value)) return symbol->str();
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  const auto number = integerOf(value);
  return number ? std::to_string(*number) : "";
}

json::Node toJson(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* text = std::get_if<Symbol>(&value)) return text->view();
  return integerOf(value);
}

Value valueOf(json::View view) {
  if (!view.exists()) return {};
  if (const auto number = view.integer()) return *number;
  if (const auto flag = view.boolean()) return *flag;
  return Symbol(view.scalar());
}

std::string pointerTo(const Path& path) {
  std::string pointer;
  for (const auto& key : path) pointer += "/" + text::replaceAll(text::replaceAll(key, "~", "~0"), "/", "~1");
  return pointer;
}

Path parsePath(std::string_view text) {
  Path path;
  for (auto rest = text::trim(text); !rest.empty();) {
    if (rest.starts_with('.')) rest.remove_prefix(1);
    const bool quoted = rest.starts_with("[\"") || rest.starts_with("['");
    const auto end = quoted ? rest.find(fmt::format("{}]", rest[1])) : std::min(rest.find_first_of(".[ "), rest.size());
    if (end == std::string_view::npos || end <= (quoted ? 2U : 0U)) {
      throw InputError(
          fmt::format(R"({} is not a field; write one like spec.size or metadata.annotations["a.io/b"], with no lists)",
                      text::quote(text)));
    }
    path.emplace_back(quoted ? rest.substr(2, end - 2) : rest.substr(0, end));
    rest.remove_prefix(quoted ? end + 2 : end);
  }
  if (path.empty()) throw InputError("the field is empty; write one like spec.size");
  return path;
}

}  // namespace downscaler::workload
