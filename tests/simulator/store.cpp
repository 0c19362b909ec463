#include "store.hpp"

#include <fmt/core.h>

namespace downscaler::simulator {

Id idOf(std::string_view resource, std::string_view ns, std::string_view name) {
  return std::string(resource).append("/").append(ns).append("/").append(name);
}

Revision Store::find(std::string_view id) const {
  const auto found = present_.objects.find(id);
  return found == present_.objects.end() ? nullptr : found->second;
}

std::vector<Revision> Store::list(std::string_view prefix, std::uint64_t asOf) const {
  std::map<std::string_view, Revision> then;
  for (auto entry = present_.objects.lower_bound(prefix);
       entry != present_.objects.end() && entry->first.starts_with(prefix); ++entry)
    then.emplace_hint(then.end(), entry->first, entry->second);
  for (auto event = history_.rbegin(); event != history_.rend() && event->after->version > asOf; ++event) {
    if (event->after->id.starts_with(prefix)) then[event->after->id] = event->before;
  }
  std::vector<Revision> revisions;
  for (const auto& entry : then) {
    if (entry.second != nullptr) revisions.push_back(entry.second);
  }
  return revisions;
}

Revision Store::put(const Id& id, Object object) {
  if (auto present = find(id)) return present->object == object ? present : commit(id, std::move(object), false);
  const auto ns = id.substr(id.find('/') + 1, id.rfind('/') - id.find('/') - 1);
  if (!ns.empty()) object.set("metadata|namespace", '"' + ns + '"');
  object.set("metadata|name", '"' + id.substr(id.rfind('/') + 1) + '"');
  object.set("metadata|uid", fmt::format(R"("uid-{}")", ++created_));
  return commit(id, std::move(object), false);
}

void Store::change(const Id& id, const std::function<void(Object&)>& edit) {
  const auto present = find(id);
  if (present == nullptr) return;
  auto object = present->object;
  edit(object);
  put(id, std::move(object));
}

void Store::erase(const Id& id) {
  if (const auto present = find(id)) commit(id, present->object, true);
}

Revision Store::commit(const Id& id, Object object, bool deleted) {
  constexpr std::size_t longestHistory = 1000;
  auto json = object.toJson(++present_.version);
  const Event event{
      find(id), std::make_shared<Stored>(Stored{id, present_.version, std::move(object), std::move(json)}), deleted};
  deleted ? void(present_.objects.erase(id)) : void(present_.objects[id] = event.after);
  history_.push_back(event);
  if (history_.size() > longestHistory) history_.pop_front();
  for (const auto& observer : observers_) observer(event);
  return event.after;
}

void Store::restore(Snapshot snapshot, std::uint64_t laterWrites) {
  present_ = std::move(snapshot);
  present_.version += laterWrites;
  compact();
}

}  // namespace downscaler::simulator
