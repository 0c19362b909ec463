#include "world.hpp"

#include <fmt/core.h>

#include "downscaler/support/yaml.hpp"
#include "downscaler/workload/decode.hpp"
#include "downscaler/workload/kinds_file.hpp"

namespace downscaler {
namespace {

using json::Node;
using workload::ObjectKey;
using workload::Route;

void forEachLeaf(json::View view, const workload::Path& path,
                 const std::function<void(const workload::Path&, json::View)>& visit) {
  if (!view.isObject()) return visit(path, view);
  view.forEachMember([&](std::string_view key, json::View value) {
    auto deeper = path;
    deeper.emplace_back(key);
    forEachLeaf(value, deeper, visit);
  });
}

}  // namespace

World::World(policy::Config config, std::string_view included, const std::string& kindsFile)
    : planner_(std::move(config)) {
  for (const auto name : text::split(included, ',')) kinds_.include(name);
  workload::readKindsFile(kindsFile, "kinds.yaml", kinds_);
  kinds_.learnName("example.com", "Widget");
  apply("ns/shop", "{}");
}

ObjectKey World::keyOf(const std::string& name) const {
  const auto slash = name.find('/');
  return {.ns = Symbol("shop"), .type = kinds_.named(name.substr(0, slash))->type(), .name = name.substr(slash + 1)};
}

void World::write(const ObjectKey& key, const std::string& patch, const std::string& manager, Route route) {
  auto& object = objects_[key];
  json::Parser parser;
  json::Parser earlierParser;
  const auto earlier = earlierParser.parse(object.body.dump());
  forEachLeaf(parser.parse(patch), {}, [&](const workload::Path& path, json::View value) {
    if (value.scalar() != earlier.at(path).scalar()) object.owners[path] = {manager, route};
    if (value.exists()) return;
    std::erase_if(object.owners,
                  [&](const auto& entry) { return std::ranges::mismatch(path, entry.first).in1 == path.end(); });
  });
  object.body.mergePatch(Node::parse(patch));
  object.body.setAt({"metadata", "name"}, key.name).setAt({"metadata", "namespace"}, "shop");

  std::map<std::pair<std::string, Route>, Node> entries;
  for (const auto& [path, owner] : object.owners) {
    workload::Path fields{"fieldsV1"};
    for (const auto& part : path) fields.push_back("f:" + part);
    const auto entry =
        Node::object({{"manager", owner.first}, {"subresource", owner.second == Route::Scale ? "scale" : ""}});
    entries.try_emplace(owner, entry).first->second.setAt(fields, Node::object());
  }
  auto managedFields = Node::array();
  for (auto& entry : entries)
    managedFields.push(entry.second.set("time", writtenAt ? formatTimestamp(*writtenAt) : Node()));
  auto served = object.body;
  served.setAt({"metadata", "managedFields"}, managedFields);

  const auto before = inventory_.put(
      workload::decode(
          parser.parse(served.dump()), *kinds_.find(key.type),
          {.deploymentTimeAnnotation = planner_.resolver().config().deploymentTimeAnnotation, .keepLabels = true}),
      changedAt);
  if (before) plan::remember(memories_[before->unitKey()], *before, inventory_.find(key));
}

void World::apply(const std::string& name, const std::string& yaml, const std::string& manager, Route route) {
  write(keyOf(name), yaml::parse(yaml, "test").front().json, manager, route);
}

void World::annotate(const std::string& name, const Settings& settings) {
  auto patch = Node::object();
  for (const auto& [key, value] : settings) patch.setAt({"metadata", "annotations", "downscaler/" + key}, value);
  write(keyOf(name), patch.dump(), "kubectl-annotate", Route::Object);
}

void World::deployment(std::int64_t replicas, const Settings& settings, const std::string& name) {
  apply(name, fmt::format("spec: {{replicas: {}, template: {{image: one}}}}", replicas));
  annotate(name, settings);
}

void World::hpa(std::int64_t min, std::int64_t max, const Settings& settings) {
  apply("hpa/web", fmt::format("spec: {{minReplicas: {}, maxReplicas: {}, scaleTargetRef: {{name: web}}}}", min, max));
  annotate("hpa/web", settings);
}

void World::addBackend(std::string_view kind, const std::string& yaml) {
  inventory_.backends().put(kind, json::Parser().parse(yaml::parse(yaml, "test").front().json));
}

void World::remove(const std::string& name) {
  objects_.erase(keyOf(name));
  if (const auto gone = inventory_.erase(keyOf(name))) plan::remember(memories_[gone->unitKey()], *gone, nullptr);
}

plan::Decision World::decide(Instant now, const std::string& name) const {
  const auto memory = memories_.find(keyOf(name));
  return planner_.decide(inventory_.unit(keyOf(name)), now,
                         memory != memories_.end() ? memory->second : plan::Memory{});
}

std::string World::outcome(Instant now, const std::string& name) const {
  const auto decision = decide(now, name);
  std::string result(plan::nameOf(decision.state));
  for (const auto& patch : decision.patches) result += ": " + text::replaceAll(patch.describe(), "spec.", "");
  return result;
}

std::string World::warnings(Instant now, const std::string& name) const {
  std::string result;
  for (const auto& warning : decide(now, name).warnings) result += warning.describe() + "\n";
  return result;
}

std::string World::nextChange(Instant now, const std::string& name) const {
  return shown(planner_.nextChange(inventory_.unit(keyOf(name)), decide(now, name), now));
}

plan::WorkloadView World::view(Instant now, const std::string& name, const plan::Evidence& evidence) const {
  const auto unit = inventory_.unit(keyOf(name));
  return plan::viewOf(unit, plan::verdictOf(unit, decide(now, name), planner_, now), evidence);
}

int World::settle(Instant now, int mostWrites) {
  int writes = 0;
  for (int before = -1; before != writes;) {
    before = writes;
    std::vector<ObjectKey> keys;
    inventory_.forEachUnitKey({}, [&](const ObjectKey& key) { keys.push_back(key); });
    for (const auto& key : keys) {
      const auto decision = planner_.decide(inventory_.unit(key), now, memories_[key]);
      memories_[key] = decision.memory;
      if (decision.patches.empty() || writes == mostWrites) continue;
      const auto& patch = decision.patches.front();
      const ObjectKey written(patch.object->key);
      const bool disowns = patch.purpose == plan::Purpose::Disown;
      if (disowns)
        std::erase_if(objects_[written].owners,
                      [](const auto& entry) { return entry.second.first == workload::ownManager; });
      write(written, disowns ? "{}" : patch.body(), std::string(workload::ownManager), Route::Object);
      ++writes;
    }
  }
  return writes;
}

std::string World::at(const std::string& name, std::string_view field) const {
  json::Parser parser;
  return parser.parse(objects_.at(keyOf(name)).body.dump()).at(workload::parsePath(field)).dump();
}

std::int64_t World::count(const std::string& name) const { return find(name)->count().value_or(-1); }

std::pair<std::int64_t, std::int64_t> World::bounds() const {
  return {count("hpa/web"), workload::integerOf(find("hpa/web")->second().value).value_or(-1)};
}

bool World::hasSavedState() const {
  bool found = false;
  inventory_.forEachRecord({}, [&](const workload::Record& record) { found = found || !record.saved.empty(); });
  return found;
}

}  // namespace downscaler
