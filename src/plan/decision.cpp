#include "downscaler/plan/decision.hpp"

#include <fmt/core.h>

#include "downscaler/support/json_writer.hpp"

namespace downscaler::plan {
namespace {

using json::Node;

std::string shown(const workload::Value& value) {
  return workload::isAbsent(value) ? "(unset)" : workload::textOf(value);
}

std::string disowningBody(const workload::Record& object) {
  const auto entry = fmt::format("/metadata/managedFields/{}", object.conflictingEntry.value_or(0));
  return Node::array(
             {Node::object(
                  {{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", object.resourceVersion}}),
              Node::object({{"op", "remove"}, {"path", entry}})})
      .dump();
}

}  // namespace

std::string_view nameOf(State state) {
  static constexpr std::array<std::string_view, 5> names{"up", "down", "hold", "excluded", "invalid"};
  return names.at(static_cast<std::size_t>(state));
}

std::string Change::fieldName() const { return text::join(*field, "."); }

std::string Change::describe() const { return fmt::format("{} {} -> {}", fieldName(), shown(from), shown(to)); }

std::string Patch::describe() const {
  if (purpose == Purpose::Disown) return "release field ownership";
  if (saved.get(workload::state::waitingSince)) return "begin to wait";
  if (changes.empty()) return saved.empty() ? "remove saved state" : "write saved state";
  std::vector<std::string> parts;
  parts.reserve(changes.size());
  for (const auto& change : changes) parts.push_back(change.describe());
  return text::join(parts, ", ");
}

std::string_view Patch::contentType() const {
  return purpose == Purpose::Disown ? "application/json-patch+json" : "application/merge-patch+json";
}

std::string Patch::body() const {
  if (purpose == Purpose::Disown) return disowningBody(*object);
  auto root = Node::object({{"metadata", Node::object({{"resourceVersion", object->resourceVersion}})}});
  for (const auto key : workload::state::keys) {
    const auto value = saved.get(key);
    if (value != object->saved.get(key))
      root.setAt({"metadata", "annotations", std::string(key)}, value ? Node(*value) : Node());
  }
  if (!companions.empty()) root.set("spec", Node::parse(companions));
  for (const auto& change : changes) root.setAt(*change.field, Node::parse(workload::toJson(change.to)));
  return root.dump();
}

}  // namespace downscaler::plan
