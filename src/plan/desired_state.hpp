#pragma once

#include <functional>

#include "assessment.hpp"
#include "downscaler/policy/verdict.hpp"

namespace downscaler::plan {

/// What may be done to one member at an instant.
class Permit {
 public:
  explicit Permit(const Member& of) : access(of.limit), limitedBy(&of), member_(&of) {}

  Access access;
  const Member* limitedBy;                    ///< Itself, or the workload that shields it.
  const policy::Spans* excludedBy = nullptr;  ///< Set where an annotation is the cause.

  [[nodiscard]] const Member& member() const { return *member_; }
  [[nodiscard]] const workload::Record& record() const { return *member_->record; }
  [[nodiscard]] bool allows(Access wanted) const { return member_->writable && access >= wanted; }
  [[nodiscard]] std::string reason() const;

 private:
  const Member* member_;
};

enum class Delay : std::uint8_t { None, Grace, Unread, Pause, Unconfirmed };

enum class Action : std::uint8_t { Lower, Raise, Restore, RestoreOnlyExcluded, None };

/// What a unit is meant to be at an instant, why, and what may be done about it.
struct DesiredState {
  State state = State::Excluded;
  Action action = Action::Restore;
  policy::Verdict verdict;
  bool peak = false;
  Delay delay = Delay::None;  ///< Why it is held where the schedules would change it.
  const policy::Spans* pause = nullptr;
  const TriggeredWake* wake = nullptr;        ///< Set where it decides,
  const ActivitySignal* idleSince = nullptr;  ///< as is this.
  std::string_view note;                      ///< Ends the reason.
  std::optional<Permit> workload;             ///< Unset where an autoscaler's target is missing or unread.
  std::vector<Permit> autoscalers;

  [[nodiscard]] bool workloadAllows(Access wanted) const { return workload && workload->allows(wanted); }
  /// The workload if it may be managed, or else the first autoscaler that may; null if none may.
  [[nodiscard]] const Permit* managed() const;
  /// The workload first.
  void forEachPermit(const std::function<void(const Permit&)>& visit) const;

  /// The spans that exclude the unit's workload, or else its autoscaler; null if none do.
  [[nodiscard]] const policy::Spans* exclusion() const;
  [[nodiscard]] bool isBetweenPeriods() const {
    return state == State::Hold && delay == Delay::None && verdict.rule == policy::Rule::BetweenPeriods;
  }
};

DesiredState desiredAt(const Assessment& assessment, schedule::Moment& moment);

/// For `restore`: whatever the name and namespace flags let us touch, excluded or not.
DesiredState everythingUp(const Assessment& assessment);

/// Down, or left so after a downscale period.
bool sleepsIn(const DesiredState& desired, const Assessment& assessment, Instant now);
/// The rule that decides, with nothing about what follows from it.
std::string ruleFor(const DesiredState& desired, const Assessment& assessment);
std::string reasonFor(const DesiredState& desired, const Assessment& assessment);

}  // namespace downscaler::plan
