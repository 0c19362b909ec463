#include "downscaler/support/selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "downscaler/support/error.hpp"
#include "downscaler/support/scanner.hpp"

namespace downscaler {
namespace {

/// With what a cluster's name may have too, as in `arn:aws:eks:...` or `admin@prod`.
Symbol scanWord(text::Scanner& scanner) {
  return Symbol(scanner.skipSpace().takeAnyOf("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@+"));
}

std::uint32_t shortHashOf(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
}

/// `encode` turns a key or a value into the form that the labels have.
template <typename Label, typename Encode>
bool meets(const std::vector<Label>& labels, const std::vector<Selector::Requirement>& requirements, Encode encode) {
  return std::ranges::all_of(requirements, [&](const Selector::Requirement& requirement) {
    const auto label = std::ranges::find(labels, encode(requirement.key), &Label::key);
    const auto& values = requirement.values;
    const bool has =
        label != labels.end() && (values.empty() || std::ranges::find(values, label->value, encode) != values.end());
    return has == requirement.wanted;
  });
}

[[noreturn]] void refuse() { throw InputError("write a selector like app=web,tier!=db, or env in (dev,test)"); }

Selector::Requirement scanRequirement(text::Scanner& scanner) {
  const bool absent = scanner.skipSpace().take("!");
  Selector::Requirement requirement{.key = scanWord(scanner), .wanted = !absent};
  if (requirement.key.empty()) refuse();
  if (absent) return requirement;
  if (const bool unequal = scanner.skipSpace().take("!="); unequal || scanner.take("==") || scanner.take("=")) {
    requirement.wanted = !unequal;
    requirement.values.push_back(scanWord(scanner));
  } else if (const bool outside = scanner.take("notin"); outside || scanner.take("in")) {
    requirement.wanted = !outside;
    if (!scanner.skipSpace().take("(")) refuse();
    for (bool more = true; more; more = scanner.skipSpace().take(",")) requirement.values.push_back(scanWord(scanner));
    if (!scanner.take(")")) refuse();
  }
  return requirement;
}

}  // namespace

Tags tagsOf(json::View labels) {
  Tags tags;
  labels.forEachMember([&](std::string_view key, json::View value) {
    tags.push_back({.key = Symbol(key), .value = Symbol(value.scalar())});
  });
  return tags;
}

HashedLabels hashedLabelsOf(json::View labels) {
  HashedLabels hashed;
  labels.forEachMember([&](std::string_view key, json::View value) {
    hashed.push_back({shortHashOf(key), value.isString() ? shortHashOf(value.text()) : shortHashOf(value.scalar())});
  });
  hashed.shrink_to_fit();
  return hashed;
}

Selector Selector::parse(std::string_view text) {
  Selector selector;
  text::Scanner scanner(text);
  for (bool more = true; more && !scanner.done(); more = scanner.skipSpace().take(","))
    selector.requirements.push_back(scanRequirement(scanner));
  if (!scanner.done()) refuse();
  return selector;
}

Selector Selector::of(json::View selector) {
  Selector result;
  for (const auto& label : tagsOf(selector["matchLabels"]))
    result.requirements.push_back({.key = label.key, .values = {label.value}});
  for (const auto expression : selector["matchExpressions"].items()) {
    const auto operation = expression["operator"].text();
    Requirement requirement{.key = Symbol(expression["key"].text()),
                            .wanted = operation == "In" || operation == "Exists"};
    for (const auto value : expression["values"].items()) requirement.values.emplace_back(value.scalar());
    result.requirements.push_back(std::move(requirement));
  }
  return result;
}

bool Selector::matches(const Tags& labels) const { return meets(labels, requirements, std::identity()); }

bool Selector::matches(const HashedLabels& labels) const {
  return meets(labels, requirements, [](const Symbol& word) { return shortHashOf(word.view()); });
}

bool Selector::covers(const Selector& other) const {
  const auto within = [](const Requirement& few, const Requirement& many) {
    return many.values.empty() || (!few.values.empty() && std::ranges::all_of(few.values, [&](const Symbol& value) {
             return std::ranges::count(many.values, value) > 0;
           }));
  };
  return std::ranges::all_of(requirements, [&](const Requirement& ours) {
    return std::ranges::any_of(other.requirements, [&](const Requirement& theirs) {
      if (ours.key != theirs.key) return false;
      if (ours.wanted == theirs.wanted) return ours.wanted ? within(theirs, ours) : within(ours, theirs);
      const auto isOurs = [&](const Symbol& value) { return std::ranges::count(ours.values, value) > 0; };
      return theirs.wanted && !ours.values.empty() && !theirs.values.empty() &&
             std::ranges::none_of(theirs.values, isOurs);
    });
  });
}

std::string Selector::describe() const {
  std::vector<std::string> parts;
  for (const auto& [key, values, wanted] : requirements) {
    std::vector<std::string> words;
    std::ranges::transform(values, std::back_inserter(words), &Symbol::str);
    if (words.empty()) {
      parts.push_back((wanted ? "" : "!") + key.str());
    } else if (words.size() == 1) {
      parts.push_back(fmt::format("{}{}{}", key.view(), wanted ? "=" : "!=", words.front()));
    } else {
      parts.push_back(fmt::format("{} {} ({})", key.view(), wanted ? "in" : "notin", text::join(words, ",")));
    }
  }
  return text::join(parts, ",");
}

}  // namespace downscaler
