#pragma once

#include "downscaler/operations/outcome.hpp"
#include "downscaler/operations/status.hpp"

// One namespace, for someone who only wants to know whether they can use it.
namespace downscaler::operations {

/// What has happened, where a state says what is meant to.
enum class Phase : std::uint8_t { Awake, Waking, FallingAsleep, PartlyAsleep, Asleep, Paused };

/// A `wake`, `sleep` or `pause` that has not ended.
struct ActiveOverride {
  enum class Scope : std::uint8_t { Namespace, Workloads, Cluster };

  policy::Key key = policy::Key::WakeUntil;
  Scope scope = Scope::Namespace;
  Instant until;
  std::string requester;
  std::string reason;
};

struct Overview {
  NamespaceStatus status;
  Tags labels;
  Phase phase = Phase::Awake;
  std::size_t meantToBeUp = 0;
  std::vector<UnitReason> notReady;       ///< Of those.
  std::optional<ActiveOverride> request;  ///< The strongest.
  std::vector<UnitReason> holdouts;       ///< What does not follow it.
  std::optional<Seconds> limit;           ///< On the length of a wake.
  std::size_t warnings = 0;
  Instant validUntil = endOfTime;  ///< Unless an object changes.
};

/// From what has been read; unset if that has no such namespace. What is not ready counts as waking only after a
/// sleep or a request, hence `before`.
std::optional<Overview> overviewOf(const Lookup& lookup, const Symbol& ns, Instant at, Phase before);

/// The end of a pause of the whole cluster that is in force.
std::optional<Instant> clusterPausedUntil(const Lookup& lookup, Instant at);

}  // namespace downscaler::operations
