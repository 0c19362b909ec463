#include "object.hpp"

#include <algorithm>
#include <span>

#include "downscaler/support/text.hpp"

namespace downscaler::simulator {
namespace {

using Entry = std::pair<std::string_view, std::string_view>;

/// Writes sorted paths, which agree up to `depth` characters, as nested JSON.
void writeTree(std::string& out, std::span<const Entry> entries, std::size_t depth, std::string_view keyPrefix) {
  out += '{';
  while (!entries.empty()) {
    const auto [path, json] = entries.front();
    const auto bar = path.find('|', depth);
    out.append("\"").append(keyPrefix).append(path.substr(depth, bar - depth)).append("\":");
    std::size_t count = 1;
    if (bar == std::string_view::npos) {
      out += json;
    } else {
      while (count < entries.size() && entries[count].first.starts_with(path.substr(0, bar + 1))) ++count;
      writeTree(out, entries.first(count), bar + 1, keyPrefix);
    }
    entries = entries.subspan(count);
    if (!entries.empty()) out += ',';
  }
  out += '}';
}

std::string pathOf(std::string_view pointer) {
  return text::replaceAll(text::replaceAll(text::replaceAll(pointer.substr(1), "/", "|"), "~1", "/"), "~0", "~");
}

}  // namespace

std::string_view Object::get(std::string_view path) const {
  const auto found = leaves_.find(path);
  return found == leaves_.end() ? std::string_view() : found->second.json;
}

std::string_view Object::text(std::string_view path) const {
  const auto json = get(path);
  return json.starts_with('"') ? json.substr(1, json.size() - 2) : json;
}

std::optional<std::int64_t> Object::number(std::string_view path) const { return text::parseInteger(text(path)); }

bool Object::hasUnder(std::string_view prefix) const {
  const auto first = leaves_.lower_bound(prefix);
  return first != leaves_.end() && first->first.starts_with(prefix);
}

void Object::set(std::string_view path, std::string json, const Manager& manager) {
  if (get(path) != json) leaves_.insert_or_assign(std::string(path), Leaf{std::move(json), manager});
}

void Object::eraseUnder(std::string_view prefix) {
  while (hasUnder(prefix)) leaves_.erase(leaves_.lower_bound(prefix));
}

void Object::merge(json::View patch, const Manager& manager, const std::string& path) {
  if (path == "metadata|resourceVersion" || path == "metadata|managedFields") return;
  if (patch.isObject()) {
    patch.forEachMember([&](std::string_view key, json::View value) {
      merge(value, manager, path + (path.empty() ? "" : "|") + std::string(key));
    });
  } else if (patch.exists()) {
    const bool owned = path.starts_with("spec|") || path.starts_with("metadata|annotations|");
    set(path, patch.dump(), owned ? manager : Manager{});
  } else {
    leaves_.erase(path);
    eraseUnder(path + '|');
  }
}

std::string Object::subtree(const std::string& path) const {
  if (!get(path).empty()) return std::string(get(path));
  const auto prefix = path + '|';
  std::vector<Entry> entries;
  for (auto leaf = leaves_.lower_bound(prefix); leaf != leaves_.end() && leaf->first.starts_with(prefix); ++leaf)
    entries.emplace_back(leaf->first, leaf->second.json);
  if (entries.empty()) return "null";
  std::string out;
  writeTree(out, entries, prefix.size(), "");
  return out;
}

bool Object::applyToManagers(json::View operation, std::size_t index) {
  const auto all = managers();
  if (index >= all.size()) return false;
  if (operation["op"].text() == "test") return all[index].name == operation["value"].text();
  for (auto& entry : leaves_) {
    if (entry.second.manager == all[index]) entry.second.manager = {};
  }
  return true;
}

bool Object::applyOperations(json::View operations, const Manager& manager) {
  return std::ranges::all_of(operations.items(), [&](json::View operation) {
    const auto path = pathOf(operation["path"].text());
    if (path.starts_with("metadata|managedFields|"))
      return applyToManagers(operation, std::stoul(std::string(text::split(path, '|').at(2))));
    const auto name = operation["op"].text();
    const auto bar = path.rfind('|');
    const bool hasParent = bar == std::string::npos || hasUnder(std::string_view(path).substr(0, bar + 1));
    if (name == "test") return hasParent && subtree(path) == operation["value"].dump();
    if (name == "remove" && subtree(path) == "null") return false;
    merge(operation["value"], manager, path);
    return true;
  });
}

Manager Object::managerOf(std::string_view path) const {
  const auto found = leaves_.find(path);
  return found == leaves_.end() ? Manager{} : found->second.manager;
}

std::vector<Manager> Object::managers() const {
  std::vector<Manager> all;
  for (const auto& entry : leaves_) {
    const auto& manager = entry.second.manager;
    if (!manager.name.empty() && std::ranges::find(all, manager) == all.end()) all.push_back(manager);
  }
  std::ranges::sort(all);
  return all;
}

std::string Object::toJson(std::uint64_t version) const {
  std::vector<Entry> entries;
  entries.reserve(leaves_.size());
  auto members = R"("resourceVersion":")" + std::to_string(version) + R"(","managedFields":[)";
  for (const auto& manager : managers()) {
    entries.clear();
    for (const auto& [path, leaf] : leaves_) {
      if (leaf.manager == manager) entries.emplace_back(path, "{}");
    }
    members.append(members.ends_with('[') ? "" : ",").append(R"({"manager":")").append(manager.name.view());
    std::string_view time;
    for (const auto path : {field::releasedAt, field::editedAt}) {
      if (managerOf(path) == manager) time = std::max(time, text(path));
    }
    if (!time.empty()) members.append(R"(","time":")").append(time);
    members.append(manager.name == "helm" ? R"(","operation":"Apply)" : R"(","operation":"Update)");
    members.append(manager.viaScale ? R"(","subresource":"scale","fieldsV1":)" : R"(","fieldsV1":)");
    writeTree(members, entries, 0, "f:");
    members += '}';
  }
  entries.clear();
  for (const auto& [path, leaf] : leaves_) entries.emplace_back(path, leaf.json);
  std::string out;
  writeTree(out, entries, 0, "");
  constexpr std::string_view metadata = R"("metadata":{)";
  return out.insert(out.find(metadata) + metadata.size(), members.append("],"));
}

bool hasSavedState(const Object& object) {
  return std::ranges::any_of(field::statePrefixes, [&](auto prefix) { return object.hasUnder(prefix); });
}

void dropSavedState(Object& object) {
  for (const auto prefix : field::statePrefixes) object.eraseUnder(prefix);
}

}  // namespace downscaler::simulator
