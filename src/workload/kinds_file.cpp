#include "downscaler/workload/kinds_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "downscaler/support/error.hpp"
#include "downscaler/support/text.hpp"
#include "downscaler/support/yaml.hpp"

namespace downscaler::workload {
namespace {

Path fieldOf(json::View field) {
  auto path = parsePath(field.scalar());
  const bool inMetadata =
      path.size() == 3 && path[0] == "metadata" && (path[1] == "annotations" || path[1] == "labels");
  if (!inMetadata && (path[0] == "metadata" || path[0] == "status" || path.size() < 2)) {
    throw InputError(
        fmt::format(R"({} cannot be written; name a field such as spec.size or metadata.annotations["a.io/b"])",
                    text::quote(field.scalar())));
  }
  return path;
}

StatusTest readinessOf(json::View ready) {
  std::size_t keys = 0;
  ready.forEachMember([&](std::string_view, json::View) { ++keys; });
  const auto condition = std::string(text::trim(ready["condition"].text()));
  if (keys == 1 && !condition.empty()) return {.condition = condition};
  if (keys == 2 && ready["field"].isString() && ready["equals"].exists())
    return {.field = parsePath(ready["field"].text()), .equals = ready["equals"].scalar()};
  throw InputError("write ready as {condition: Ready}, or as {field: status.state, equals: available}");
}

Value valueFor(const Path& field, json::View value) {
  if (value.isObject() || value.isArray()) throw InputError("down and up are each a text, a number, true or false");
  return field.front() == "metadata" ? Symbol(value.scalar()) : valueOf(value);
}

/// What an entry may say beside how the kind goes down.
void readTraits(json::View entry, Kind& kind, std::string& key) {
  key = "up";
  if (entry[key].exists()) {
    kind.up = valueFor(kind.field, entry[key]);
    if (kind.strategy != Strategy::Swap || kind.up == kind.down)
      throw InputError("up needs a value for down, and must differ from it");
  }
  key = "ready";
  kind.reportsReady = entry[key].exists();
  if (kind.reportsReady) kind.ready = {readinessOf(entry[key])};
  key = "scope";
  const auto scope = text::lower(text::trim(entry[key].scalar()));
  if (!scope.empty() && scope != "cluster" && scope != "namespaced") throw InputError("scope is Cluster or Namespaced");
  kind.clusterScoped = scope == "cluster";
}

/// Sets `key` to the key that it is reading, for the line of an error.
Kind readEntry(json::View entry, const Kinds& kinds, std::string& key) {
  if (!entry.isObject()) throw InputError("expected an entry with resource, field and perhaps down or default");
  entry.forEachMember([&](std::string_view member, json::View) {
    constexpr std::array<std::string_view, 7> keys{"resource", "field", "down", "default", "up", "ready", "scope"};
    if (std::ranges::count(keys, member) > 0) return;
    key = member;
    throw InputError(
        fmt::format("{} is not a key; an entry has resource, field and perhaps down, up, default, ready or scope",
                    text::quote(member)));
  });

  key = "resource";
  const auto written = text::lower(text::trim(entry[key].scalar()));
  const auto* known = kinds.named(written);
  if (known == nullptr && written.find('.') == std::string::npos)
    throw InputError("write the resource's plural and group, like widgets.example.com");
  const Symbol resource(known != nullptr ? known->resource() : written);
  Kind kind{.group = std::string(groupOf(resource)), .plural = std::string(kindNameOf(resource))};

  key = "field";
  kind.field = fieldOf(entry[key]);
  const bool inMetadata = kind.field.front() == "metadata";

  key = "down";
  const auto down = entry[key];
  if (!down.exists() && inMetadata) throw InputError("an annotation or label needs its value when down");
  if (down.exists()) {
    kind.strategy = Strategy::Swap;
    kind.down = valueFor(kind.field, down);
    kind.savesJson = true;
  }

  key = "default";
  if (const auto absent = entry[key]; absent.exists()) {
    if (down.exists()) throw InputError("default is for a count; with down, an absent field needs none");
    kind.absentCount = text::parseInteger(absent.scalar());
    kind.restoresAbsence = true;
    if (kind.absentCount.value_or(-1) < 0 || kind.absentCount > std::numeric_limits<std::int32_t>::max())
      throw InputError("default is the count that an absent field stands for, such as 1");
  }
  readTraits(entry, kind, key);
  key = "resource";
  return kind;
}

void addPart(Kind& kind, Kind part) {
  constexpr std::size_t mostFields = 16;
  for (std::size_t slot = 0; slot < kind.slots(); ++slot) {
    const auto [one, other] = std::ranges::mismatch(kind.pathAt(slot), part.field);
    if (one == kind.pathAt(slot).end() || other == part.field.end())
      throw InputError(fmt::format("{} of {} is listed twice; keep one", text::join(part.field, "."), kind.resource()));
  }
  if (kind.slots() == mostFields)
    throw InputError(fmt::format("{} has more than the limit of {} fields", kind.resource(), mostFields));
  kind.reportsReady |= part.reportsReady;
  kind.clusterScoped |= part.clusterScoped;
  kind.ready.insert(kind.ready.end(), part.ready.begin(), part.ready.end());
  kind.parts.push_back(std::move(part));
}

}  // namespace

void readKindsFile(const std::string& content, std::string_view name, Kinds& kinds) {
  json::Parser parser;
  std::map<std::string, Kind*> defined;
  for (const auto& document : yaml::parseSettings(content, name, 3)) {
    const auto root = parser.parse(document.json);
    const auto list = root["kinds"].exists() ? root["kinds"] : root;
    const std::string listPath = root["kinds"].exists() ? "/kinds" : "";
    for (std::size_t index = 0; const auto entry : list.isArray() ? list.items() : std::vector{list}) {
      const auto path = list.isArray() ? fmt::format("{}/{}", listPath, index++) : listPath;
      std::string key;
      try {
        auto kind = readEntry(entry, kinds, key);
        auto*& row = defined[kind.resource()];
        if (row != nullptr) {
          addPart(*row, std::move(kind));
        } else {
          row = &kinds.define(std::move(kind));
        }
      } catch (const InputError& error) {
        throw FileError(name, document.lineOf(fmt::format("{}/{}", path, key)), error.what());
      }
    }
  }
}

}  // namespace downscaler::workload
