#include "stored_status.hpp"

#include <fmt/core.h>

namespace downscaler::controller {
namespace {

/// For the keys and the metadata.
constexpr std::size_t statusOverhead = 4096;

std::string nameSelectedBy(const kube::Collection& place) {
  return place.fieldSelector.substr(place.fieldSelector.find('=') + 1);
}

}  // namespace

std::uint64_t StatusTexts::print() const {
  if (bytes() == 0) return 0;
  text::Fingerprint all;
  all.add(summary);
  all.add(PublishedStatus::withoutTime(decisions));
  all.add(sizes);
  return all.value();
}

std::uint64_t printOfHistory(std::string_view encoded) { return std::hash<std::string_view>{}(encoded); }

StoredStatus StoredStatus::of(json::View configMap, std::string_view daemon) {
  const auto partOf = [&](StatusPart part) { return configMap["data"][keyOf(part, daemon)].text(); };
  const StatusTexts texts{std::string(partOf(StatusPart::Summary)), std::string(partOf(StatusPart::Decisions)),
                          std::string(partOf(StatusPart::Sizes))};
  const auto history = partOf(StatusPart::History);
  std::size_t bytes = 0;
  configMap["data"].forEachMember([&](std::string_view /*key*/, json::View value) { bytes += value.text().size(); });
  return {.version = configMap["metadata"]["resourceVersion"].str(),
          .print = texts.print(),
          .historyPrint = printOfHistory(history),
          .historyBytes = history.size(),
          .othersBytes = bytes - texts.bytes() - history.size()};
}

std::size_t StoredStatus::room() const {
  constexpr std::size_t least = std::size_t{32} << 10U;
  return mostStatusBytes - std::min(othersBytes + statusOverhead, mostStatusBytes - least);
}

StatusTexts encodeStatus(const PublishedStatus& status, const std::vector<plan::SizeCopy>& sizes, std::size_t room,
                         bool withSummary) {
  StatusTexts texts{.summary = withSummary ? status.summary() : "", .sizes = encodeSizes(sizes, room / 8 * 5)};
  texts.decisions = status.encode((room / 8 * 7) - std::min(texts.bytes(), room / 4 * 3));
  return texts;
}

kube::Request statusWrite(const kube::Collection& place, std::string_view daemon, const StoredStatus& stored,
                          const StatusTexts& texts, const std::optional<std::string>& history) {
  using json::Node;
  auto body = Node::object();
  const auto set = [&](StatusPart part, const std::string& content) {
    body.setAt({"data", keyOf(part, daemon)}, content.empty() ? Node() : Node(content));
  };
  set(StatusPart::Summary, texts.summary);
  set(StatusPart::Decisions, texts.decisions);
  set(StatusPart::Sizes, texts.sizes);
  if (history) set(StatusPart::History, *history);

  // An apply that is not forced fails where it would replace what has been written since. Each daemon has its own
  // manager, or it would remove the others' keys.
  text::Fingerprint print;
  print.add(daemon);
  kube::Request request{.method = "PATCH",
                        .path = fmt::format("{}?fieldManager={}-{:08x}", pathOfOnly(place), statusName,
                                            static_cast<std::uint32_t>(print.value())),
                        .contentType = "application/merge-patch+json",
                        .accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"};
  if (stored.version.empty()) {
    request.contentType = "application/apply-patch+yaml";
    body.set("apiVersion", "v1").set("kind", "ConfigMap").setAt({"metadata", "name"}, nameSelectedBy(place));
    body.setAt({"metadata", "labels", "app.kubernetes.io/managed-by"}, workload::ownManager);
  } else {
    body.setAt({"metadata", "resourceVersion"}, stored.version);
  }
  request.body = body.dump();
  return request;
}

std::string pathOfOnly(const kube::Collection& place) { return place.resource.path(place.ns, nameSelectedBy(place)); }

}  // namespace downscaler::controller
