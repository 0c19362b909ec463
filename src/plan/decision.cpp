#include "downscaler/plan/decision.hpp"

#include <algorithm>

namespace downscaler::plan {

bool Decision::scales(Purpose purpose) const {
  return std::ranges::any_of(patches,
                             [&](const Patch& patch) { return patch.purpose == purpose && !patch.changes.empty(); });
}

void Decision::refuse(Warning why, std::string_view addedToReason) {
  reason += addedToReason;
  obstacle = static_cast<const Notice&>(why);
  warnings.push_back(std::move(why));
  if (state != State::Down) return;
  state = State::Hold;
  refused = true;
}

void Decision::wait(Notice why, Instant until) {
  state = State::Hold;
  reason += ", but " + why.message;
  obstacle = std::move(why);
  waitsUntil = until;
  validUntil = std::min(validUntil, until);
}

}  // namespace downscaler::plan
