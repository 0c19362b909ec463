#include "downscaler/workload/kinds_file.hpp"

#include <fmt/core.h>

#include <algorithm>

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

/// Sets `key` to the key that it is reading, for the line of an error.
Kind readEntry(json::View entry, const Kinds& kinds, std::string& key) {
  if (!entry.isObject()) throw InputError("expected an entry with resource, field and perhaps down");
  entry.forEachMember([&](std::string_view member, json::View) {
    const auto nearest = text::nearest(member, {"resource", "field", "down"});
    if (nearest == member) return;
    key = member;
    throw InputError(
        fmt::format("{} is not a key; an entry has resource, field and perhaps down", text::quote(member)));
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
  if (down.isObject() || down.isArray()) throw InputError("down is a text, a number, true or false");
  if (!down.exists() && inMetadata) throw InputError("an annotation or label needs its value when down");
  if (down.exists()) {
    kind.strategy = Strategy::Swap;
    kind.down = inMetadata ? Symbol(down.scalar()) : valueOf(down);
    kind.savesJson = true;
  }
  key = "resource";
  return kind;
}

}  // namespace

void readKindsFile(const std::string& content, std::string_view name, Kinds& kinds) {
  json::Parser parser;
  std::vector<std::string> defined;
  for (const auto& document : yaml::parse(content, name, 3)) {
    const auto root = parser.parse(document.json);
    const auto list = root["kinds"].exists() ? root["kinds"] : root;
    const std::string listPath = root["kinds"].exists() ? "/kinds" : "";
    for (std::size_t index = 0; const auto entry : list.isArray() ? list.items() : std::vector{list}) {
      const auto path = list.isArray() ? fmt::format("{}/{}", listPath, index++) : listPath;
      std::string key;
      try {
        auto kind = readEntry(entry, kinds, key);
        if (std::ranges::find(defined, kind.resource()) != defined.end())
          throw InputError(kind.resource() + " is listed twice; keep one");
        defined.push_back(kind.resource());
        kinds.define(std::move(kind));
      } catch (const InputError& error) {
        throw InputError(
            fmt::format("{}:{}: {}", name, document.lineOf(fmt::format("{}/{}", path, key)), error.what()));
      }
    }
  }
}

}  // namespace downscaler::workload
