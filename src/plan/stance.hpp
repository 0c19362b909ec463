#pragma once

#include "assessment.hpp"
#include "downscaler/policy/verdict.hpp"

namespace downscaler::plan {

/// What may be done to one member at an instant.
struct Permit {
  const Member* member = nullptr;
  Access access = Access::None;
  const Member* limitedBy = nullptr;          ///< Itself, or the workload that shields it.
  const policy::Spans* excludedBy = nullptr;  ///< Set where an annotation is the cause.

  [[nodiscard]] const workload::Record& record() const { return *member->record; }
  [[nodiscard]] bool allows(Access wanted) const { return member != nullptr && member->writable && access >= wanted; }
  [[nodiscard]] std::string reason() const;
};

enum class Delay : std::uint8_t { None, Grace, Unread };

/// Where a unit stands at an instant.
struct Stance {
  State state = State::Excluded;
  policy::Verdict verdict;
  bool peak = false;
  Delay delay = Delay::None;  ///< Why a unit that is due to go down does not.
  Permit workload;            ///< With no member where there is no workload.
  std::vector<Permit> autoscalers;
};

Stance stanceAt(const Assessment& assessment, schedule::Moment& moment);

std::string reasonFor(const Stance& stance, const Assessment& assessment);

}  // namespace downscaler::plan
