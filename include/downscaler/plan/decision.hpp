#pragma once

#include "downscaler/plan/memory.hpp"
#include "downscaler/policy/verdict.hpp"

namespace downscaler::plan {

std::string_view nameOf(State state);

/// How to make a manager leave our change to the object alone.
std::string fixForFight(const workload::Record& record, std::string_view manager);

inline constexpr std::string_view fixForAdmission =
    "make the mutating webhook or policy leave this object's size and downscaler/ annotations alone";

/// What a visitor to one of a unit's Services can do about its sleep.
enum class WakeTrigger : std::uint8_t { None, Request, Click };

/// What keeps a unit up although its schedule says down.
enum class AwakeReason : std::uint8_t { None, WakeUp, OptOut };

struct Decision {
  State state = State::Excluded;
  bool peak = false;
  bool paused = false;
  std::optional<policy::Direction> requested;  ///< Set where a `wake` or `sleep` decides.
  bool refused = false;                        ///< It is held, though its schedule says down.
  bool wantsUp = false;                        ///< It is meant to be up, though it may have to wait for that.
  bool heedsActivity = false;
  WakeTrigger trigger = WakeTrigger::None;
  bool ignoresTriggers = false;  ///< For now, something outranks the trigger.
  AwakeReason awakeReason = AwakeReason::None;
  std::int64_t downtimeReplicas = 0;
  std::string reason;
  /// In order. Deciding again after the first has landed gives the rest.
  std::vector<Patch> patches;
  std::vector<Warning> warnings;
  /// Until then, the same objects give the same decision.
  Instant validUntil = endOfTime;

  /// Set while it waits for a neighbour, any change to which may end the wait.
  std::optional<Instant> waitsUntil;
  /// False where no included kind takes part, so that the unit is none of our business.
  bool relevant = true;
  Memory memory;
};

}  // namespace downscaler::plan
