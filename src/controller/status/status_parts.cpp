// The keys of the status, and the part with the sizes.

#include <fmt/core.h>

#include "downscaler/controller/published_settings.hpp"
#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller {
namespace {

/// A reader of downscaler-settings takes what has a `format` for settings.
constexpr std::string_view statusFormatKey = "statusFormat";

std::pair<std::string_view, std::string_view> prefixAndSuffixOf(StatusPart part) {
  static constexpr std::array<std::string_view, 4> prefixes{"about.", "status.", "sizes.", "history."};
  return {prefixes.at(static_cast<std::size_t>(part)), part == StatusPart::Summary ? ".txt" : ".json"};
}

json::Node withoutUid(const plan::SizeCopy& copy) {
  auto node = json::Node::object({{"type", copy.type.view()}});
  if (copy.orphaned) node.set("withoutAutoscaler", copy.orphaned->count).set("mayBeAtZero", copy.orphaned->mayBeAtZero);
  for (const auto& [key, value] : copy.saved.annotations()) node.setAt({"annotations", key.str()}, value.view());
  return node;
}

}  // namespace

kube::Collection statusCollection() {
  return {.resource = {.plural = "configmaps"}, .fieldSelector = fmt::format("metadata.name={}", statusName)};
}

kube::Collection clusterStatusCollection(const std::string& daemonsNamespace) {
  return {{.plural = "configmaps"}, daemonsNamespace, fmt::format("metadata.name={}", settingsName)};
}

std::string keyOf(StatusPart part, std::string_view daemon) {
  const auto [prefix, suffix] = prefixAndSuffixOf(part);
  return fmt::format("{}{}{}", prefix, daemon, suffix);
}

std::string_view daemonIn(std::string_view key, StatusPart part) {
  const auto [prefix, suffix] = prefixAndSuffixOf(part);
  if (!key.starts_with(prefix) || !key.substr(prefix.size()).ends_with(suffix)) return {};
  return key.substr(prefix.size(), key.size() - prefix.size() - suffix.size());
}

void forEachPart(json::View configMap, StatusPart part, const std::function<void(std::string_view, json::View)>& read) {
  configMap["data"].forEachMember([&](std::string_view key, json::View value) {
    const auto daemon = daemonIn(key, part);
    if (daemon.empty() || value.text().size() > mostStatusBytes) return;
    try {
      json::Parser parser;
      if (const auto root = parser.parse(value.text()); root[statusFormatKey].integer() == statusFormat)
        read(daemon, root);
    } catch (const InputError&) {
      return;  // Its daemon writes it again, and it must not cost the others theirs.
    }
  });
}

json::Node newPart() { return json::Node::object({{statusFormatKey, statusFormat}}); }

std::string encodeSizes(const std::vector<plan::SizeCopy>& copies, std::size_t room) {
  constexpr std::size_t punctuation = 12;
  std::map<std::string, std::set<std::string_view>> uidsBySize;
  std::size_t bytes = 0;
  const plan::SizeCopy* latest = nullptr;
  std::string size;
  for (const auto& copy : copies) {
    if (latest == nullptr ||
        std::tie(latest->type, latest->saved, latest->orphaned) != std::tie(copy.type, copy.saved, copy.orphaned))
      size = withoutUid(copy).dump();
    latest = &copy;
    bytes += copy.uid.size() + 3 + (uidsBySize.contains(size) ? 0 : size.size() + punctuation);
    if (bytes > room) break;
    uidsBySize[size].insert(copy.uid);
  }
  json::PackedArray sizes;
  for (const auto& [shared, uids] : uidsBySize)
    sizes.push(json::Packed(json::Node::parse(shared).set("uids", json::Node::arrayOf(uids))));
  return sizes.dumpIn(newPart(), "sizes");
}

std::vector<plan::SizeCopy> sizesIn(json::View configMap, std::string_view daemon) {
  std::vector<plan::SizeCopy> copies;
  forEachPart(configMap, StatusPart::Sizes, [&](std::string_view writer, json::View root) {
    if (!daemon.empty() && writer != daemon) return;
    for (const auto size : root["sizes"].items()) {
      plan::SizeCopy copy{.type = Symbol(size["type"].text())};
      size["annotations"].forEachMember([&](std::string_view key, json::View value) {
        if (workload::isStateKey(key)) copy.saved.set(key, value.text());
      });
      if (const auto count = size["withoutAutoscaler"].integer(); count > 0 && count <= INT32_MAX)
        copy.orphaned = {*count, size["mayBeAtZero"].boolean() == true};
      for (const auto uid : size["uids"].items()) {
        copy.uid = uid.text();
        copies.push_back(copy);
      }
    }
  });
  return copies;
}

}  // namespace downscaler::controller
