#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "downscaler/support/boxed.hpp"
#include "downscaler/support/selector.hpp"
#include "downscaler/support/time.hpp"
#include "downscaler/workload/platform.hpp"
#include "downscaler/workload/programs.hpp"
#include "downscaler/workload/resources.hpp"
#include "downscaler/workload/saved_state.hpp"

namespace downscaler::workload {

/// Our field manager.
inline constexpr std::string_view ownManager = "downscaler";

inline constexpr std::string_view wakeAfterAnnotation = "downscaler/wake-after";

inline constexpr std::string_view commandManager = "downscaler-cli";
/// The ConfigMap whose annotations hold requests for the whole cluster.
inline constexpr std::string_view controlName = "downscaler-control";

/// What we leave beside the saved state for people to read. No decision rests on it.
struct Note {
  static constexpr std::string_view untilKey = "downscaler/asleep-until";
  static constexpr std::string_view becauseKey = "downscaler/asleep-because";

  Symbol until;  ///< Empty if it is not to wake.
  Symbol because;

  [[nodiscard]] bool empty() const { return until.empty() && because.empty(); }
  /// Unset if `until` is empty, or no time.
  [[nodiscard]] std::optional<Instant> waking() const;
  bool operator==(const Note&) const = default;
};

/// Stands in for a namespace where the savings of cluster-scoped objects are listed.
inline constexpr std::string_view clusterRowName = "(cluster)";

/// A Namespace is keyed inside itself, and any other cluster-scoped object has an empty namespace.
struct ObjectKey {
  Symbol ns;
  Symbol type;
  std::string name;

  [[nodiscard]] std::string_view kind() const { return kindNameOf(type); }
  [[nodiscard]] Symbol namespaceOrCluster() const;
  /// Like `Deployment shop/web`.
  [[nodiscard]] std::string describe() const;
  auto operator<=>(const ObjectKey&) const = default;
};

/// Like `deployment/web`.
std::string shortNameOf(const ObjectKey& key);

enum class Route : std::uint8_t { Unknown, Object, Scale };

/// Who last set a field, going by `managedFields`.
struct Writer {
  Symbol manager;
  Route route = Route::Unknown;
  bool savedTheOriginal = false;  ///< Then it is a downscaler, and the value is a night's.
  bool operator==(const Writer&) const = default;
};

struct Field {
  Value value;
  Writer writer;
  bool operator==(const Field&) const = default;
};

/// When a CronJob runs.
struct CronRuns {
  Symbol schedule;
  Symbol timeZone;
  std::optional<std::int32_t> startingDeadline;  ///< In seconds. A run that is later than that is dropped.
  // These change with each run, so they are kept only where some setting may need them.
  Instant lastScheduleTime;
  bool active = false;

  bool operator==(const CronRuns&) const = default;
};

/// All that decisions depend on.
struct Facts {
  ObjectKey key;
  const Kind* kind = nullptr;
  Instant created;
  Field field;
  std::vector<Field> otherFields;  ///< The kind's further slots.
  Tags settings;                   ///< Our annotations that are not saved state.
  Tags labels;                     ///< Kept only where something will match them.
  SavedState saved;
  Note note;
  std::uint64_t podTemplate = 0;  ///< A fingerprint; 0 without one.
  Resources podRequests;
  HashedLabels hashedPodLabels;                 ///< Of a kind whose pods keep running.
  const PlatformComponent* platform = nullptr;  ///< Null for an ordinary workload.
  const Program* program = nullptr;             ///< Null unless it is a well-known one.
  Symbol
      targetType;  ///< What an autoscaler scales, where a Rollout has its pod template, or whose a terminating pod is.
  Symbol targetName;
  Symbol ownerType;
  Symbol ownerName;
  Symbol companions;  ///< JSON: the kind's companion fields.
  Boxed<CronRuns> cron;
  Boxed<std::map<Symbol, Instant>> optOutsWritten;  ///< By annotation, going by `managedFields`.
  const Hazard* hazard = nullptr;                   ///< The first of its kind's whose mark it has.
  std::optional<std::int32_t> impliedCount;         ///< What an absent count stands for on this object.
  std::int32_t leastFloor = 0;                      ///< That KEDA accepts on this ScaledObject.
  /// Where our entry is in `managedFields`, if it is in the way of Helm, kubectl or Argo CD.
  std::optional<std::uint8_t> conflictingEntry;
  std::array<char, 37> uid{};  ///< A UUID and its terminator, kept off the heap.
  bool included = false;
  bool managedByKeda = false;
  bool scaledToZero = false;         ///< An HPA that chose zero itself, and stays active there.
  bool frozen = false;               ///< A ScaledObject that someone has paused at whatever count its target has.
  bool pausedByKeda = false;         ///< A ScaledObject whose status says that KEDA has carried its pause out.
  bool revivedOverride = false;      ///< `rollout undo` brought one back, which is left out of `settings`.
  bool finished = false;             ///< A Job or pod that has ended, or a Namespace that is being deleted.
  bool terminating = false;          ///< A pod that is being deleted.
  bool losesData = false;            ///< With its pods.
  bool rollingOut = false;           ///< Pods of an earlier version still serve.
  bool rolloutIsStuck = false;       ///< It has failed, or waits for a person.
  bool stoppedByHand = false;        ///< Though its field says that it runs.
  bool shrinksInOrder = false;       ///< A StatefulSet that does so only while its other pods are ready.
  bool revivedState = false;         ///< Some other manager has written even `applied`, as `rollout undo` does.
  bool othersOwnSavedState = false;  ///< Some other manager has written our annotations.

  bool operator==(const Facts&) const = default;
};

/// What a workload's controller reports. No decision rests on it alone.
struct Status {
  std::int32_t replicas = 0;
  std::int32_t readyReplicas = 0;
  Symbol creationFailure;  ///< Why its controller cannot create pods, as under a quota.

  bool operator==(const Status&) const = default;
};

/// What we keep of an object.
struct Record : Facts {
  /// The cache's marks: whether it came from a reply that the watch has yet to repeat, and which list last saw it.
  bool aheadOfWatch = false;
  std::uint16_t listing = 0;
  bool hasStatus = false;   ///< A manifest has none.
  bool deploySeen = false;  ///< So that `deployed` is exact.
  Status status;
  std::string resourceVersion;
  Instant deployed;       ///< When its pod template last changed, or at the latest.
  Instant templateDated;  ///< The same by `managedFields` alone; 0 where they do not say.
  Instant stirredAt;      ///< When we last saw its count rise, or its status count fewer pods.
  Pods pods;              ///< Kept only for the activator, and the checks of it.

  /// An empty one where the kind has no such slot.
  [[nodiscard]] const Field& fieldAt(std::size_t slot) const;
  [[nodiscard]] const Field& second() const { return fieldAt(1); }
  /// Each kind has its own watch, so a related change to another kind may reach us as late as this.
  [[nodiscard]] Instant settledAt() const { return stirredAt + Seconds(2); }
  [[nodiscard]] Values values() const;
  [[nodiscard]] bool has(Hazard::Sort sort) const { return hazard != nullptr && hazard->sort == sort; }
  [[nodiscard]] bool is(Role role) const { return kind->role == role; }
  [[nodiscard]] bool reachesAllNamespaces() const { return (is(Role::Pod) && !settings.empty()) || is(Role::Control); }
  [[nodiscard]] bool copiesItsOwner() const;
  /// KEDA copies our annotations onto its own HPA, where they mean nothing.
  [[nodiscard]] bool hasOriginals() const { return !managedByKeda && saved.hasOriginals(); }
  /// Ours has `downscaler/applied` beside it.
  [[nodiscard]] bool hasPeersState() const { return hasOriginals() && !saved.get(state::applied); }
  [[nodiscard]] bool runsPeer() const { return program != nullptr && program->isPeer && count() > 0; }
  /// What an operator changes, perhaps because we put its object down, is nobody's deploy.
  [[nodiscard]] bool isDeployedByPeople() const { return kind->isDeployed && ownerType.empty(); }
  [[nodiscard]] bool belongsToFlagger() const { return ownerType == "Canary.flagger.app"; }
  /// Like a Job that a CronJob or another controller has made.
  [[nodiscard]] bool isChild() const { return !kind->parentType.empty() && !ownerType.empty(); }
  [[nodiscard]] bool isSuspended() const { return kind->strategy == Strategy::Suspend && field.value == kind->down; }
  [[nodiscard]] bool isRunningJob() const {
    return kind->role == Role::Workload && kind->finishes && !finished && !isSuspended();
  }
  /// The count by day, if it is saved on this object.
  [[nodiscard]] std::optional<std::int64_t> savedCount() const;
  /// The number in the kind's field, or what its absence stands for.
  [[nodiscard]] std::optional<std::int64_t> count() const;
  /// The key of the unit it belongs to: the target of an autoscaler or a terminating pod, or else its own.
  [[nodiscard]] ObjectKey unitKey() const;
};

}  // namespace downscaler::workload
