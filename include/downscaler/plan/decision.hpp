#pragma once

#include "downscaler/plan/memory.hpp"
#include "downscaler/policy/policy.hpp"

namespace downscaler::plan {

std::string_view nameOf(State state);

/// How to make a manager leave our change to the object alone.
std::string fixForFight(const workload::Record& record, std::string_view manager);

inline constexpr std::string_view fixForAdmission =
    "make the mutating webhook or policy leave this object's size and downscaler/ annotations alone";

/// What a visitor to one of a unit's Services can do about its sleep.
enum class WakeTrigger : std::uint8_t { None, Request, Click };

/// For a unit that has a trigger of its own.
Notice noServiceSelectsIt();

/// What keeps a unit up although its schedule says down.
enum class AwakeReason : std::uint8_t { None, WakeUp, OptOut };

/// What a unit asks of those in its `wake-after` list, from least to most.
enum class Need : std::uint8_t { Nothing, NotDownYet, SomePods, Up };

/// What we mean a unit to be. It is small, so that the daemon can keep it for every unit.
struct Intent {
  /// The scaling that is still to come.
  enum class Due : std::uint8_t { Nothing, Sleep, Wake };

  State state = State::Excluded;
  bool peak = false;
  bool paused = false;
  bool refused = false;  ///< It is held, though its schedule says down.
  bool wantsUp = false;  ///< It is meant to be up, though it may have to wait for that.
  /// False where no included kind takes part, so that the unit is none of our business.
  bool relevant = true;
  bool runsAtNight = false;  ///< A CronJob that is up only for `wake-on-job`, and keeps no namespace from being asleep.
  bool inGracePeriod = false;  ///< It is new and awake, and so not put down yet.
  Need need = Need::Nothing;
  AwakeReason awakeReason = AwakeReason::None;
  Due due = Due::Nothing;
  std::int32_t downtimeReplicas = 0;
  float hourlyCost = 0;
};

/// The uptime that a sleeping unit is being woken for.
struct ScheduledWake {
  Instant uptimeBegins;
  bool wakesAhead = false;
};

struct Decision : Intent {
  std::string reason;
  std::optional<policy::Override> activeOverride;  ///< Set where it decides. It ends where `maxOptOut` ends it.
  std::optional<Notice> obstacle;                  ///< Why the outcome of the rules is not carried out, or not yet.
  std::optional<ScheduledWake> scheduledWake;
  bool isScheduled = false;  ///< It has hours, an override or an invalid setting.
  bool learnsWakeAhead = false;
  bool isSharedDependency = false;  ///< A rule names it for workloads of other namespaces.
  WakeTrigger trigger = WakeTrigger::None;
  bool hasOwnTrigger = false;    ///< It is set on the unit itself, so a request for a neighbour does not wake it.
  bool ignoresTriggers = false;  ///< For now, something outranks the trigger.
  /// In order. Deciding again after the first has landed gives the rest.
  std::vector<Patch> patches;
  std::vector<Warning> warnings;
  /// Until then, the same objects give the same decision.
  Instant validUntil = endOfTime;

  /// Set while it waits for a neighbour, any change to which may end the wait.
  std::optional<Instant> waitsUntil;
  std::vector<Patch> afterTheWait;  ///< Those that will put it down. Their sizes are copied now, and not step by step.
  Memory memory;

  /// Whether a patch with that purpose changes a field.
  [[nodiscard]] bool scales(Purpose purpose) const;

  // After the rules, only these two change the state. What is not put down is not called down.
  void refuse(Warning why, std::string_view addedToReason);
  void wait(Notice why, Instant until);
};

}  // namespace downscaler::plan
