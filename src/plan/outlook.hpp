#pragma once

// The one search for when a unit next changes.

#include <unordered_map>

#include "desired_state.hpp"

namespace downscaler::plan {

/// What a unit is meant to be, without the reason.
struct Looks {
  State state = State::Up;
  bool peak = false;
  bool asleep = false;   ///< Down, or left so after a downscale period.
  bool delayed = false;  ///< It would be down, but not yet.
  bool frozen = false;   ///< Nothing is scaled, in either direction.
  bool keptUp = false;   ///< By activity or a dependent, against its schedule.

  bool operator==(const Looks&) const = default;
};

struct Stretch {
  Instant start;
  Looks looks;
};

/// The stretches that have been found for a unit, and for all that have the same schedule and holds.
struct KnownStretches {
  std::vector<Stretch> stretches;
  bool hasNoMore = false;  ///< Within the time searched.
};

using Outlooks = std::unordered_map<std::size_t, std::shared_ptr<KnownStretches>>;

/// The two together are of all that the rules go by.
std::size_t printOf(const Assessment& assessment);
/// Of its neighbours, and of what cannot be read; 0 if neither counts.
std::size_t printOfSurroundings(const Assessment& assessment);

/// A unit's future, from the time of its assessment on. It is searched only as far as it is asked for.
class Outlook {
 public:
  explicit Outlook(const Assessment& assessment);

  /// The first is the present one. Unset if the search has found no such.
  std::optional<Stretch> stretch(std::size_t index);
  /// When the first later stretch with such looks begins.
  std::optional<Instant> next(const std::function<bool(const Looks&)>& isWanted);

 private:
  const Assessment& assessment_;
  std::shared_ptr<KnownStretches> known_;
};

}  // namespace downscaler::plan
