#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "downscaler/controller/activity_query.hpp"
#include "downscaler/controller/mirror.hpp"
#include "downscaler/kube/lease.hpp"

namespace downscaler::controller {

/// Why a write is not done.
struct WriteFailure {
  enum class Cause : std::uint8_t {
    Conflict,  ///< The object may not be what we hold, or may be gone.
    Throttled,
    Unanswered,
    ServerError,
    Refused,
    Ignored,  ///< It was accepted, and admission left the object as it was.
    Altered,  ///< It was accepted, and admission made something else of it.
  };

  Cause cause = Cause::Refused;
  std::string detail;
  Seconds retryAfter{};
};

struct StatusOptions {
  std::string daemon;  ///< The name in its keys.
  std::string includeResources;
  std::string kindsFile;   ///< Its content, without comments.
  bool onlyReads = false;  ///< For the copies of the sizes.
};

struct Options {
  MirrorOptions mirror;
  bool dryRun = false;
  bool events = false;
  /// Set for leader election. A random part is added to its identity.
  std::optional<kube::LeaseOptions> lease;
  Seconds readyTimeout{600};
  double wakeRate = 0;          ///< Replicas a minute; 0 for no limit.
  std::string ledgerNamespace;  ///< Empty to keep no ledger.
  std::string ledgerScope;      ///< Tells it from other instances that add to the same ledger.
  std::string ownPod;           ///< In `mirror.controlNamespace`; empty outside one.
  std::string ownNode;          ///< Empty outside a pod.
  std::optional<ActivityQuery> activityQuery;
  std::optional<StatusOptions> status;  ///< Unset to keep none.
  /// Asked after each failed write, with the unit's failures in a row.
  std::function<bool(const WriteFailure&, unsigned)> triesAgain = [](const WriteFailure&, unsigned) { return true; };
};

}  // namespace downscaler::controller
