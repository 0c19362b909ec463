#include "downscaler/plan/patch.hpp"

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
  return Node::array({Node::object({{"op", "test"}, {"path", entry + "/manager"}, {"value", workload::ownManager}}),
                      Node::object({{"op", "remove"}, {"path", entry}})})
      .dump();
}

/// Whether a field that we tried to change from `was` to `wanted` came out well enough.
bool shows(const workload::Value& found, const workload::Value& was, const workload::Value& wanted, Purpose purpose) {
  if (found == wanted || was == wanted) return true;
  if (found == was) return false;
  // The server fills in defaults, and a webhook that passes the object through may leave a false out.
  if (workload::isAbsent(wanted) || (workload::isAbsent(found) && wanted == workload::Value(false))) return true;
  return purpose == Purpose::Wake && workload::integerOf(wanted) &&
         workload::integerOf(found) > workload::integerOf(wanted);
}

}  // namespace

std::string Change::fieldName() const { return text::join(*field, "."); }

std::string Change::describe() const { return fmt::format("{} {} -> {}", fieldName(), shown(from), shown(to)); }

std::string Patch::describe() const {
  if (purpose == Purpose::Disown) return "release field ownership";
  if (purpose == Purpose::Verify) return "check that its target runs";
  if (purpose == Purpose::Note) return "correct asleep-until and asleep-because";
  if (purpose == Purpose::SaveActivity) return fmt::format("note {}", nameOf(activityTimes.front().first));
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
    if (value != object->saved.get(key)) root.setAt({"metadata", "annotations", std::string(key)}, value);
  }
  using workload::Note;
  for (const auto& [key, member] :
       {std::pair(Note::untilKey, &Note::until), std::pair(Note::becauseKey, &Note::because)}) {
    if (const auto& value = note.*member; value != object->note.*member)
      root.setAt({"metadata", "annotations", std::string(key)}, value.empty() ? Node() : Node(value.view()));
  }
  for (const auto& [key, time] : activityTimes)
    root.setAt({"metadata", "annotations", std::string(annotationOf(key))}, formatTimestamp(time));
  for (const auto& [field, value] : companions) root.setAt(*field, value);
  for (const auto& change : changes) root.setAt(*change.field, workload::toJson(change.to));
  return root.dump();
}

Attempt::Attempt(const Patch& patch)
    : object(patch.object->key), purpose(patch.purpose), before(Snapshot::of(*patch.object)), wanted(before) {
  if (purpose != Purpose::Disown) wanted.saved = patch.saved;
  for (const auto& change : patch.changes) wanted.values.set(change.slot, change.to);
}

Effect Attempt::effectOn(const workload::Record& result) const {
  if (purpose == Purpose::Disown) return Effect::AsAsked;
  if (!result.saved.hasOriginalsOf(wanted.saved)) return Effect::StateDropped;
  const bool impliesCount = result.kind->strategy == workload::Strategy::Count && result.count() &&
                            result.count() == workload::integerOf(wanted.values.first);
  for (std::size_t slot = impliesCount ? 1 : 0; slot < result.kind->slots(); ++slot) {
    if (!shows(result.fieldAt(slot).value, before.values.at(slot), wanted.values.at(slot), purpose))
      return Effect::ValueChanged;
  }
  return Effect::AsAsked;
}

}  // namespace downscaler::plan
