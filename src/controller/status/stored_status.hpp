#pragma once

#include "downscaler/controller/history.hpp"

namespace downscaler::controller {

/// A daemon's parts of the status as texts, but for the history.
struct StatusTexts {
  std::string summary;
  std::string decisions;
  std::string sizes;

  /// Of all but the time of writing. It is 0 where there are none.
  [[nodiscard]] std::uint64_t print() const;
  [[nodiscard]] std::size_t bytes() const { return summary.size() + decisions.size() + sizes.size(); }
};

std::uint64_t printOfHistory(std::string_view encoded);

/// What a daemon remembers of a ConfigMap, which is enough to write all but the history without reading it again.
struct StoredStatus {
  std::string version;  ///< Empty if there is none.
  std::uint64_t print = 0;
  std::uint64_t historyPrint = 0;
  std::size_t historyBytes = 0;
  std::size_t othersBytes = 0;

  static StoredStatus of(json::View configMap, std::string_view daemon);

  /// What is left for this daemon. Where others have taken too much, it still gets a little.
  [[nodiscard]] std::size_t room() const;
};

/// The sizes come first, and a part of the room is left for the history.
StatusTexts encodeStatus(const PublishedStatus& status, const std::vector<plan::SizeCopy>& sizes, std::size_t room,
                         bool withSummary);

/// A merge patch, or where there is no ConfigMap a server-side apply, which takes no right but on its name. An empty
/// text removes its key.
kube::Request statusWrite(const kube::Collection& place, std::string_view daemon, const StoredStatus& stored,
                          const StatusTexts& texts, const std::optional<std::string>& history);

/// The path of the one ConfigMap that the collection selects.
std::string pathOfOnly(const kube::Collection& place);

}  // namespace downscaler::controller
