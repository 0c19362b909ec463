#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "downscaler/support/tags.hpp"
#include "downscaler/workload/kinds.hpp"

namespace downscaler::workload {

/// The annotations that hold saved state.
namespace state {
inline constexpr std::string_view original = "downscaler/original-replicas";
inline constexpr std::string_view originalMax = "downscaler/original-max-replicas";
inline constexpr std::string_view originalFloor = "downscaler/original-min-replica-count";
inline constexpr std::string_view originalTarget = "downscaler/original-target-replicas";
inline constexpr std::string_view originalPause = "downscaler/original-pause-replicas";
inline constexpr std::string_view originalFields = "downscaler/original-fields";
inline constexpr std::string_view applied = "downscaler/applied";
inline constexpr std::string_view waitingSince = "downscaler/waiting-since";
inline constexpr std::array keys{original,      originalMax,    originalFloor, originalTarget,
                                 originalPause, originalFields, applied,       waitingSince};
}  // namespace state

bool isStateKey(std::string_view annotation);

/// The content of `downscaler/applied`.
struct Applied {
  Values values;  ///< What we set the kind's fields to.
  std::string podTemplate;
  /// How often each manager has undone our change, under this `policy` and `podTemplate`.
  std::map<std::string, std::int64_t> reverts;
  std::string policy;
  /// On an HPA: its target, and that target's count when we lowered the bounds.
  std::string target;
  std::optional<std::int64_t> targetReplicas;
  /// Admission changed the morning's write, so the state stays until the object shows its daytime value.
  bool overruled = false;
  std::string by;  ///< The namespace of the daemon that wrote it.
  /// That daemon names its namespaces, so one that excludes this one may be another instance beside it.
  bool listed = false;
};

/// The state annotations of one object, as they are written.
class SavedState {
 public:
  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const { return lookup(tags_, key); }
  [[nodiscard]] std::optional<std::int64_t> count(std::string_view key) const;
  void set(std::string_view key, std::optional<std::string_view> value);
  void setCount(std::string_view key, std::optional<std::int64_t> count);

  /// The original of one part of the kind. With several parts, `original-fields` has each under its path, and
  /// `original-replicas` repeats the first.
  [[nodiscard]] std::optional<std::string> originalOf(const Kind& kind, std::size_t slot) const;
  void setOriginalOf(const Kind& kind, std::size_t slot, const std::optional<std::string>& text);

  /// Unset if it is absent, unreadable, or left over with no original beside it.
  [[nodiscard]] std::optional<Applied> applied() const;
  void setApplied(const Applied& applied);

  [[nodiscard]] const Tags& annotations() const { return tags_; }
  [[nodiscard]] bool empty() const { return tags_.empty(); }
  [[nodiscard]] bool hasOriginals() const;
  [[nodiscard]] bool hasOriginalsOf(const SavedState& other) const;
  /// Whether we set the count above its original, for a peak.
  [[nodiscard]] bool isRaised() const;
  /// The first key whose value is not one that we or a peer would write on this kind.
  [[nodiscard]] std::optional<std::string_view> unreadableKey(const Kind& kind) const;

  bool operator==(const SavedState&) const = default;

 private:
  Tags tags_;  // Sorted by key.
};

/// `original-replicas` as py-kube-downscaler writes it, or as GoKubeDownscaler does for the kinds only it has.
std::string encodeOriginal(const Kind& kind, const Value& value);
/// The field's value by day, from either peer's form. Unset if the text is neither.
std::optional<Value> decodeOriginal(const Kind& kind, std::string_view text);

}  // namespace downscaler::workload
