#pragma once

// What a daemon has decided in one namespace, as it says in the ConfigMap downscaler-status there. For cluster-scoped
// objects and overrides it says the same in downscaler-settings. A team can edit the first, so it is read as input.

#include "downscaler/kube/reflector.hpp"
#include "downscaler/plan/size_copy.hpp"
#include "downscaler/plan/verdict.hpp"
#include "downscaler/support/json_writer.hpp"

namespace downscaler::controller {

inline constexpr std::string_view statusName = "downscaler-status";
inline constexpr std::int64_t statusFormat = 1;
inline constexpr std::size_t mostStatusBytes = std::size_t{256} << 10U;

/// The ConfigMaps of all namespaces, which rights on that one name are enough to list and watch.
kube::Collection statusCollection();
/// The ConfigMap that has the status of what is cluster-scoped.
kube::Collection clusterStatusCollection(const std::string& daemonsNamespace);

/// Each is under a key of its own, for each daemon.
enum class StatusPart : std::uint8_t { Summary, Decisions, Sizes, History };
inline constexpr std::array statusParts{StatusPart::Summary, StatusPart::Decisions, StatusPart::Sizes,
                                        StatusPart::History};

/// Like `history.downscaler.json`.
std::string keyOf(StatusPart part, std::string_view daemon);
/// The daemon whose part that key holds; empty if it holds another.
std::string_view daemonIn(std::string_view key, StatusPart part);
/// Each daemon's part, unless it is garbled, too large or of another format. `read` may throw InputError.
void forEachPart(json::View configMap, StatusPart part,
                 const std::function<void(std::string_view daemon, json::View)>& read);
/// An object with the format's number.
json::Node newPart();

/// What the daemon says of all the workloads that it has decided alike. Where that names the workload as a source, it
/// says `${workload}`, and a warning about the workload itself has no object.
struct SharedDecision {
  plan::Verdict verdict;
  bool asleep = false;
  std::optional<plan::Details> details;  ///< Unset where they did not fit.

  /// Puts the unit's name in, or takes it out.
  [[nodiscard]] static plan::Verdict named(plan::Verdict verdict, const workload::ObjectKey& unit);
  [[nodiscard]] static plan::Details named(plan::Details details, const workload::ObjectKey& unit);
  [[nodiscard]] static plan::Verdict unnamed(plan::Verdict verdict, const workload::ObjectKey& unit);
  [[nodiscard]] static plan::Details unnamed(plan::Details details, const workload::ObjectKey& unit);
};

/// How a reader gets at the workloads with no right to the daemon's settings, and no discovery.
struct IncludedKinds {
  std::string includeResources;
  std::string kindsFile;
  std::vector<kube::Resource> resources;  ///< That the namespace's units consist of.
};

struct PublishedStatus {
  std::string daemon;  ///< Its namespace, and after a dot what tells it from others there.
  Instant updated;
  IncludedKinds kinds;
  std::optional<plan::OptOutLimit> limit;  ///< Of the namespace as such.
  std::vector<plan::PlacedOverride> overrides;
  std::vector<SharedDecision> decisions;
  std::map<workload::ObjectKey, std::size_t> units;  ///< Each with its place in `decisions`.
  bool isPartial = false;                            ///< Some decisions, or their details, did not fit.

  [[nodiscard]] std::string_view daemonsNamespace() const {
    return std::string_view(daemon).substr(0, daemon.find('.'));
  }
  /// Null for a unit that it does not name.
  [[nodiscard]] const SharedDecision* find(const workload::ObjectKey& unit) const;
  /// The earliest that any decision names.
  [[nodiscard]] std::optional<Instant> nextChange() const;

  /// Leaves out the details of the decisions with the fewest workloads, and then those decisions, until it fits.
  [[nodiscard]] std::string encode(std::size_t room) const;
  /// What is left of that text is the same whenever it was written.
  static std::string_view withoutTime(std::string_view encoded);
  /// A few lines for people who have only kubectl.
  [[nodiscard]] std::string summary() const;
  /// Of each daemon. An empty namespace is for the cluster-scoped.
  static std::vector<PublishedStatus> readAll(json::View configMap, const Symbol& ns);
};

/// Leaves out what does not fit.
std::string encodeSizes(const std::vector<plan::SizeCopy>& copies, std::size_t room);
/// Of that daemon, or with none named of all.
std::vector<plan::SizeCopy> sizesIn(json::View configMap, std::string_view daemon = {});

}  // namespace downscaler::controller
