#pragma once

#include "simulation.hpp"

namespace downscaler::simulator {

/// Every schedule in the world has its edges at 08:00 and 20:00 in Berlin, with any peak from 12:00 to 13:00.
enum class Hours : std::uint8_t {
  Office,
  // The same hours, written in other ways.
  London,
  WakeAhead,
  ByDowntime,
  // Other hours.
  Weekdays,
  WithAHoliday,
  NightShift,
};

constexpr Seconds wakeAfterTimeout = std::chrono::minutes(5);
/// Of an Episode, and so of overtime, the grace period and `maxOptOut` in the namespace `team`.
constexpr Seconds episodeLength = std::chrono::minutes(30);

struct Bounds {
  std::int64_t min = 1;
  std::int64_t max = 1;
};

/// What its owners mean a unit to be. The judge goes by this alone.
struct Unit {
  enum class Trait : std::uint8_t {
    None,
    Periods,
    Waits,  ///< For the unit before it.
    Awaited,
    Shared,  ///< A database that has no uptime of its own, and that a rule names for other namespaces.
    NeedsShared,
    Enforced,      ///< A GitOps tool keeps setting its count back.
    Untouchable,   ///< It is excluded, or its HPAs forbid a change.
    OnlyHpa,       ///< The workload is excluded, and its HPA has settings of its own.
    OnlyWorkload,  ///< Its HPA is excluded.
    Idle,          ///< Its HPA has chosen zero, and stays active there.
    Essential,     ///< It serves a webhook.
    Fragile,       ///< A night would cost its data, its quorum or the version that works.
    Bystander,     ///< In the namespace `team`, beside a chain. Only an Episode moves it.
    Deployed,      ///< A rule gives it a grace period, so a deploy of any such workload wakes all but the CronJobs.
  };
  struct Keda {
    std::int64_t floor = 0;
    std::optional<std::int64_t> ceiling;
    std::optional<std::int64_t> pause;  ///< Someone else's.
    bool frozen = false;                ///< By someone else, at whatever count the target has.
  };

  std::string ns;
  std::string name;
  std::string_view resource = "deployments";
  Trait trait = Trait::None;
  Hours hours = Hours::Office;
  std::chrono::sys_days holiday;
  std::int64_t size = 1;   ///< Where no metrics choose one.
  std::int64_t night = 0;  ///< `downtime-replicas`.
  std::optional<std::int64_t> cap;
  bool keepsMax = false;
  std::int64_t peak = 0;
  std::optional<Bounds> hpa;
  std::optional<Keda> keda;
  std::optional<std::int64_t> load;

  bool neededAllNight = false;  ///< By a workload that a GitOps tool keeps up.

  bool excluded = false;       ///< For a night.
  bool leftUp = false;         ///< It may rightly be up tonight, as after admission dropped its saved state.
  bool lostItsHpa = false;     ///< Tonight, so that its size is whatever that HPA last chose.
  bool disturbed = false;      ///< Someone has scaled or deployed it since it was last up by day.
  std::optional<bool> keptUp;  ///< Set while activity, idleness, a `wake` or a `sleep` overrules its hours.
  Instant wakesAt;             ///< For a booking or a night job.
  Instant sleepsUntil;         ///< The end of the latest `sleep`.

  [[nodiscard]] Id id() const { return idOf(resource, ns, name); }
  [[nodiscard]] Id hpaId() const { return idOf("horizontalpodautoscalers", ns, name); }
  [[nodiscard]] Id scaledObjectId() const { return idOf("scaledobjects", ns, name); }
  [[nodiscard]] bool keepsOfficeHours() const { return hours < Hours::Weekdays; }
  [[nodiscard]] bool isLeftAlone() const {
    return trait == Trait::Untouchable || trait == Trait::Idle || trait == Trait::Essential || trait == Trait::Fragile;
  }
  [[nodiscard]] bool isCronJob() const { return resource == "cronjobs"; }
  [[nodiscard]] bool runsPods() const { return !isCronJob() && !ns.empty(); }
  [[nodiscard]] bool waits() const { return trait == Trait::Waits || trait == Trait::NeedsShared; }
};

struct World {
  std::vector<Unit> units;
  std::size_t instances = 1;
  bool forcedUp = false;  ///< By a pod, or by a rule.
  bool hasPolicy = false;
  bool shopIsIdle = false;
  std::string sharedDependency;          ///< As the policy names it; empty without one.
  std::optional<std::string> overQuota;  ///< A namespace that has no room for a status.
  Seconds clockError{};                  ///< The most that the clock has been set wrong, outside a storm.
  Instant mayBeDownUntil;                ///< Until then a daemon may still believe in an idleness or a `sleep`.

  /// Of a unit that waits.
  [[nodiscard]] const Unit& dependencyOf(const Unit& unit) const;
  /// Those that wait for it.
  [[nodiscard]] std::vector<const Unit*> dependentsOf(const Unit& unit) const;
};

/// Chooses the daemons' flags, and fills the cluster.
World createWorld(Simulation& simulation);

/// The schedule of the namespaces labelled `env=lab`, locked for the workloads labelled `locked`.
std::string policyFile(const World& world, bool forcesUptime);

void applyHpa(Simulation& simulation, const Unit& unit);
void annotate(Simulation& simulation, const Id& id, std::string_view key, std::optional<std::string> value);

}  // namespace downscaler::simulator
