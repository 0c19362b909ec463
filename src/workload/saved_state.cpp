#include "downscaler/workload/saved_state.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::workload {
namespace {

constexpr std::int64_t wasAbsent = -1;
constexpr std::int64_t mostReverts = 1000;

std::optional<std::int64_t> parseCount(std::string_view text) {
  const auto count = text::parseInteger(text);
  return count >= 0 && count <= std::numeric_limits<std::int32_t>::max() ? count : std::nullopt;
}

// Python saves a running object as 1 and Go saves "it was not stopped".
std::optional<bool> wasRunning(std::string_view text) {
  if (const auto count = parseCount(text)) return *count > 0;
  const auto stopped = text::parseBoolean(text);
  return stopped ? std::optional(!*stopped) : std::nullopt;
}

std::optional<Value> decodeJson(std::string_view text) {
  if (text == "null") return Value{};
  json::Parser parser;
  const auto view = parser.tryParse(text);
  return view.exists() && !view.isObject() && !view.isArray() ? std::optional(valueOf(view)) : std::nullopt;
}

bool isOriginal(const Tag& tag) { return tag.key != state::applied && tag.key != state::waitingSince; }

/// The first part whose original the text could be.
std::optional<std::size_t> slotFitting(const Kind& kind, std::string_view text) {
  for (std::size_t slot = 0; slot <= kind.parts.size(); ++slot) {
    if (decodeOriginal(kind.partAt(slot), text)) return slot;
  }
  return std::nullopt;
}

std::string keyOfPart(const Kind& kind, std::size_t slot) { return text::join(kind.pathAt(slot), "."); }

/// A field that has left the kinds file cannot be restored, and must not be forgotten.
bool areKnownFields(const Kind& kind, json::View fields) {
  if (!fields.isObject() || !kind.companions.empty()) return fields.isObject();
  std::size_t unknown = 0;
  fields.forEachMember([&](std::string_view, json::View) { ++unknown; });
  for (std::size_t slot = 0; slot <= kind.parts.size(); ++slot) {
    const auto original = fields[keyOfPart(kind, slot)];
    if (original.exists() && decodeOriginal(kind.partAt(slot), original.scalar())) --unknown;
  }
  return unknown == 0;
}

bool isReadable(const Kind& kind, const Tag& tag) {
  if (tag.key == state::original) return slotFitting(kind, tag.value.view()).has_value();
  if (tag.key == state::originalFields) return areKnownFields(kind, json::Parser().tryParse(tag.value.view()));
  if (tag.key == state::originalMax && kind.strategy == Strategy::Pause)
    return decodeOriginal(kind, tag.value.view()).has_value();
  // The originals restore without our other notes, so a damaged one only counts as stale.
  return !isOriginal(tag) || parseCount(tag.value.view()).has_value();
}

/// Valid until the next call.
json::View parseApplied(const SavedState& saved) {
  static json::Parser parser;  // Making one costs more than this short text does.
  const auto written = saved.get(state::applied);
  return written && saved.hasOriginals() ? parser.tryParse(*written) : json::View();
}

}  // namespace

bool isStateKey(std::string_view annotation) { return std::ranges::find(state::keys, annotation) != state::keys.end(); }

std::optional<std::int64_t> SavedState::count(std::string_view key) const { return parseCount(get(key).value_or("")); }

void SavedState::set(std::string_view key, std::optional<std::string_view> value) {
  Tag tag{.key = Symbol(key), .value = Symbol(value.value_or(""))};
  std::erase_if(tags_, [&](const Tag& other) { return other.key == tag.key; });
  if (value) tags_.insert(std::ranges::lower_bound(tags_, tag.key, {}, &Tag::key), std::move(tag));
}

void SavedState::setCount(std::string_view key, std::optional<std::int64_t> count) {
  if (count) {
    set(key, std::to_string(*count));
  } else {
    set(key, std::nullopt);
  }
}

std::optional<std::string> SavedState::originalOf(const Kind& kind, std::size_t slot) const {
  if (const auto fields = get(state::originalFields); fields && !kind.parts.empty()) {
    json::Parser parser;
    const auto original = parser.tryParse(*fields)[keyOfPart(kind, slot)];
    return original.exists() ? std::optional(original.scalar()) : std::nullopt;
  }
  // Saved while the kind had one field.
  const auto only = get(state::original);
  return only && (kind.parts.empty() || slotFitting(kind, *only) == slot) ? std::optional(std::string(*only))
                                                                          : std::nullopt;
}

void SavedState::setOriginalOf(const Kind& kind, std::size_t slot, const std::optional<std::string>& text) {
  if (kind.parts.empty()) return set(state::original, text);
  auto fields = json::Node::object();
  std::optional<std::string> first;
  for (std::size_t each = 0; each < kind.slots(); ++each) {
    const auto original = each == slot ? text : originalOf(kind, each);
    if (original) fields.set(keyOfPart(kind, each), *original);
    if (!first) first = original;
  }
  set(state::original, first);
  set(state::originalFields, first ? std::optional(fields.dump()) : std::nullopt);
}

bool SavedState::hasOriginals() const { return std::ranges::any_of(tags_, isOriginal); }

bool SavedState::hasOriginalsOf(const SavedState& other) const {
  return std::ranges::all_of(
      other.tags_, [&](const Tag& tag) { return !isOriginal(tag) || get(tag.key.view()) == tag.value.view(); });
}

bool SavedState::isRaised() const {
  const auto original = count(state::original);
  return original && integerOf(valueOf(parseApplied(*this)["value"])) > original;
}

std::optional<Applied> SavedState::applied() const {
  const auto root = parseApplied(*this);
  if (!root.isObject()) return std::nullopt;
  Applied applied{.values = {valueOf(root["value"]), {valueOf(root["second"])}},
                  .podTemplate = root["template"].str(),
                  .policy = root["policy"].str(),
                  .target = root["target"].str(),
                  .targetReplicas = parseCount(root["targetReplicas"].scalar()),
                  .overruled = root["overruled"].boolean() == true,
                  .by = root["by"].str(),
                  .listed = root["listed"].boolean() == true};
  for (const auto value : root["more"].items()) applied.values.others.push_back(valueOf(value));
  root["reverts"].forEachMember([&](std::string_view manager, json::View count) {
    applied.reverts.emplace(manager, std::clamp<std::int64_t>(count.integer().value_or(0), 0, mostReverts));
  });
  return applied;
}

void SavedState::setApplied(const Applied& applied) {
  const auto nodeAt = [&](std::size_t slot) { return toJson(applied.values.at(slot)); };
  auto root = json::Node::object({{"value", nodeAt(0)}});
  if (!isAbsent(applied.values.at(1))) root.set("second", nodeAt(1));
  if (!std::ranges::all_of(applied.values.others | std::views::drop(1), isAbsent)) {
    auto more = json::Node::array();
    for (std::size_t slot = 2; slot <= applied.values.others.size(); ++slot) more.push(nodeAt(slot));
    root.set("more", std::move(more));
  }
  if (!applied.podTemplate.empty()) root.set("template", applied.podTemplate);
  for (const auto& [manager, count] : applied.reverts) root.setAt({"reverts", manager}, count);
  if (!applied.reverts.empty()) root.set("policy", applied.policy);
  if (applied.targetReplicas) root.set("target", applied.target).set("targetReplicas", *applied.targetReplicas);
  if (applied.overruled) root.set("overruled", true);
  if (!applied.by.empty()) root.set("by", applied.by);
  if (applied.listed) root.set("listed", true);
  set(state::applied, root.dump());
}

std::optional<std::string_view> SavedState::unreadableKey(const Kind& kind) const {
  const auto found = std::ranges::find_if(tags_, [&](const Tag& tag) { return !isReadable(kind, tag); });
  return found == tags_.end() ? std::nullopt : std::optional(found->key.view());
}

std::string encodeOriginal(const Kind& kind, const Value& value) {
  if (kind.savesJson) return toJson(value).dump();
  if (kind.strategy == Strategy::Suspend || kind.strategy == Strategy::NodeSelector) return "1";
  return isAbsent(value) ? std::to_string(wasAbsent) : textOf(value);
}

std::optional<Value> decodeOriginal(const Kind& kind, std::string_view text) {
  text = text::trim(text);
  if (kind.savesJson) {
    // An annotation is a text, so a number is the original of another part.
    const auto value = decodeJson(text);
    return value && integerOf(*value) && kind.field.front() == "metadata" ? std::nullopt : value;
  }
  if (kind.strategy == Strategy::Swap) return text.empty() ? std::nullopt : std::optional<Value>(Symbol(text));
  if (kind.strategy == Strategy::Suspend || kind.strategy == Strategy::NodeSelector) {
    const auto running = wasRunning(text);
    if (!running) return std::nullopt;
    if (!*running) return kind.down;
    return kind.strategy == Strategy::Suspend ? Value(false) : Value{};
  }
  if (kind.strategy == Strategy::Budget && text.ends_with('%') && parseCount(text.substr(0, text.size() - 1)))
    return Symbol(text);
  if (const auto count = parseCount(text)) return *count;
  return text::parseInteger(text) == wasAbsent && kind.strategy != Strategy::Budget ? std::optional(Value{})
                                                                                    : std::nullopt;
}

}  // namespace downscaler::workload
