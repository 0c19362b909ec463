#pragma once

#include "downscaler/plan/activity.hpp"
#include "downscaler/plan/decision.hpp"
#include "downscaler/plan/shared_dependencies.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

class Index;

enum class Goal : std::uint8_t { FollowSchedules, RestoreEverything };

/// A stretch of time in which a unit stays as it is.
struct TimelineEntry {
  Instant start;
  Instant end;
  State state = State::Up;
  bool peak = false;
  bool asleep = false;   ///< Down, or held after a downscale period.
  bool lowered = false;  ///< Asleep, and the smaller for it.
  bool refused = false;  ///< Held, though its schedule says down.
  std::string reason;
  std::optional<std::int64_t> replicas;  ///< Going by its size by day; unset for a kind with no count.
  std::string whyNotLowered;             ///< Set if it is asleep, and no smaller.
};

/// Something that keeps a unit from its schedule.
struct OptOut {
  workload::ObjectKey object;
  policy::Key key = policy::Key::Exclude;
  std::string value;
  std::optional<policy::Override> asked;  ///< Set for a wake or a pause.
  std::optional<Notice> cause;            ///< In place of the key and the value, where it is no annotation.
};

/// A rule's `maxOptOut`.
struct OptOutLimit {
  std::string rule;
  Seconds longest{};
  Seconds gap = policy::longestGapInAStretch;  ///< Opt-outs count as one if they are at most this far apart.
};

/// For `maxOptOut`. `ifUnknown` is for a manifest, which has no dates.
Instant beginningOf(const policy::Override& asked, const workload::Record& record, Instant ifUnknown);

/// The units, beside those that have changed themselves, whose decision may have changed with them.
struct Affected {
  bool all = false;
  std::set<Symbol> namespaces;
  std::set<Symbol> sleepersIn;  ///< What is up there stays so for at least as long as was decided.
  std::set<workload::ObjectKey> units;
  std::set<workload::ObjectKey> ifWaiting;
};

/// What a look ahead assumes under `idle-after`, of a unit that is not asleep for idleness now.
enum class Use : std::uint8_t { Ends, GoesOn };

/// Equal for units whose settings and timelines differ only in the name of the workload that they come from.
struct PrintOfFuture {
  std::size_t own = 0;
  std::size_t ofSurroundings = 0;  ///< Its neighbours, and what cannot be read. 0 if neither counts.
};

/// When units sleep by their hours and their dependents', within a span of time. Those with the same share an answer.
struct ScheduledSleeps {
  schedule::AbsoluteSpan within;
  std::map<std::size_t, schedule::Times> byHours;
  std::map<const void*, schedule::Times> ofDependencies;  ///< By their place in a graph.
};

/// Decides what becomes of a unit. It does no I/O and is told the time.
class Planner {
 public:
  /// Throws InputError if a flag or variable is invalid.
  explicit Planner(policy::Config config, Goal goal = Goal::FollowSchedules);
  Planner(Planner&& other) noexcept;
  Planner& operator=(Planner&& other) noexcept;
  ~Planner();

  [[nodiscard]] const policy::Resolver& resolver() const { return resolver_; }

  /// `caughtUpAt` is when the unit last needed no write. A downscale period that ended since then is still carried
  /// out, so that one shorter than a wave of writes reaches every unit.
  [[nodiscard]] Decision decide(const workload::Unit& unit, Instant now, const Memory& memory = {},
                                Instant caughtUpAt = endOfTime) const;
  /// By what has changed in the inventory since the last call.
  [[nodiscard]] Affected takeAffected(const workload::Inventory& inventory) const;
  /// How often it has applied the order of decision, to any unit at any time.
  [[nodiscard]] std::uint64_t evaluations() const;

  /// When restoring everything, leaves out the units for which this holds.
  void leaveOut(std::function<bool(const workload::Unit&)> isAnothers) { isAnothers_ = std::move(isAnothers); }
  void setInstance(std::string ns);
  void setCalendar(const std::string& name, schedule::Calendar calendar);
  void setRuleSet(policy::RuleSet ruleSet);

  /// A unit with only its Namespace will do.
  [[nodiscard]] std::optional<OptOutLimit> limitOf(const workload::Unit& unit) const;
  [[nodiscard]] bool isLocked(const workload::Unit& unit) const;
  /// Each with the time at which that limit ends it.
  [[nodiscard]] std::vector<std::pair<policy::Override, Instant>> overridesCutShort(const workload::Unit& unit,
                                                                                    Instant now) const;
  /// A pause that is in force and, if it has a schedule, what keeps it up for over a day or for most of its downtime.
  [[nodiscard]] std::vector<OptOut> optOutsOf(const workload::Unit& unit, Instant now) const;

  /// It ends before `until` where it would have more entries than that.
  [[nodiscard]] std::vector<TimelineEntry> timeline(const workload::Unit& unit, Instant from, Instant until,
                                                    std::size_t mostEntries = SIZE_MAX, Use use = Use::Ends) const;
  /// Without overrides, activity, the grace period and waking ahead, so that it also holds for the past.
  [[nodiscard]] const schedule::Times& scheduledSleep(const workload::Unit& unit, ScheduledSleeps& sleeps) const;
  [[nodiscard]] PrintOfFuture printOfFuture(const workload::Unit& unit, Instant now) const;
  /// The next instant at which the state differs, or a peak begins or ends.
  [[nodiscard]] std::optional<Instant> nextChange(const workload::Unit& unit, const Decision& present,
                                                  Instant now) const;
  /// When a unit that is up for its hours or a `wake` is due to sleep, were there no overtime.
  [[nodiscard]] std::optional<Instant> nextSleep(const workload::Unit& unit, Instant now) const;

  /// What `wake-ahead: auto` comes to; unset for any other value.
  [[nodiscard]] std::optional<Seconds> learntWakeAhead(const workload::Unit& unit) const;
  /// Gives each setting in force, the main defaults included.
  void forEachSetting(const workload::Unit& unit, const std::function<void(const policy::Entry&)>& visit) const;
  /// For a CronJob whose every run falls in downtime.
  [[nodiscard]] std::optional<Notice> missedRunsOf(const workload::Unit& unit, Instant now) const;
  [[nodiscard]] std::shared_ptr<const policy::Policy> policyOf(const workload::Unit& unit) const;
  [[nodiscard]] const SharedDependencies& sharedDependencies() const { return shared_; }
  /// What it wakes after.
  [[nodiscard]] std::vector<workload::ObjectKey> dependenciesOf(const workload::Unit& unit) const;
  /// Whether a request for this very unit is still in force.
  [[nodiscard]] bool isVisited(const workload::Unit& unit, Instant now) const;
  /// Of its namespace. A booking counts, since someone still wants it.
  [[nodiscard]] std::optional<ActivitySignal> lastUseAround(const workload::Unit& unit, Instant now) const;

 private:
  /// Up to date with the inventory.
  [[nodiscard]] Index& indexOf(const workload::Inventory& inventory) const;

  policy::Resolver resolver_;
  Goal goal_;
  SharedDependencies shared_{resolver_.config()};
  std::unique_ptr<Index> index_;
  std::function<bool(const workload::Unit&)> isAnothers_;
};

}  // namespace downscaler::plan
