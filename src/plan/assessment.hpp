#pragma once

#include "downscaler/plan/activity.hpp"
#include "downscaler/plan/decision.hpp"
#include "downscaler/plan/mornings.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"
#include "essential.hpp"

namespace downscaler::plan {

/// What may be done to an object, from least to most.
enum class Access : std::uint8_t { None, Restore, Manage };

/// One object of a unit.
struct Member {
  const workload::Record* record = nullptr;
  /// False where it is only read: its kind is not included, or its saved state is unreadable.
  bool writable = true;
  /// The most that the flags and its owner allow, and why that is less than all.
  Access limit = Access::Manage;
  std::string limitReason;
  policy::Exclusion exclusion;
  std::shared_ptr<const policy::Policy> policy;  ///< That the exclusion points into.
  bool hasOwnSettings = false;
};

/// A wake, sleep or pause, with the time that it is granted.
struct Granted : policy::OptOutSpan {
  const policy::Override* asked = nullptr;
};

/// A request or a deploy, which keeps something up for a while.
struct TriggeredWake : ActivitySignal {
  enum class Reach : std::uint8_t { Unit, Namespace, DeployedKinds };

  Instant until;
  policy::Key key = policy::Key::WakeOnRequest;
  Symbol setting;
  Reach reach = Reach::Unit;

  auto operator<=>(const TriggeredWake&) const = default;
};

class Index;
class NamespaceActivity;

/// All about a unit that does not depend on the moment.
struct Assessment {
  const workload::Unit* unit = nullptr;
  const policy::Config* config = nullptr;
  policy::MatchedRules matchedRules;
  std::shared_ptr<const policy::Policy> policy;
  Lead lead;
  const workload::Record* forcingPod = nullptr;  ///< Where it counts.
  const workload::Record* peer = nullptr;        ///< Another downscaler that runs, and may have put it down.
  std::optional<Member> workload;
  std::vector<Member> autoscalers;  ///< Without the HPAs that KEDA manages.
  std::vector<Member> unpaired;     ///< Those that have saved state, which is only ever restored.
  std::optional<Essential> essential;
  bool kedaHpa = false;
  bool relevant = true;
  bool staysInUse = false;  ///< As a forecast assumes.
  Instant graceEnd;
  std::vector<policy::Problem> problems;  ///< Beside those of its policy.
  std::string invalid;                    ///< Why, if it is.
  std::vector<Warning> warnings;

  // The Index adds these.
  Index* index = nullptr;
  const NamespaceActivity* activity = nullptr;
  Instant observedAt;                   ///< The present, up to which a Job that runs is known to.
  std::vector<Granted> overrides;       ///< From the nearest object outwards.
  std::vector<TriggeredWake> ownWakes;  ///< Those that reach no neighbour.
  bool isSharedDependency = false;      ///< A rule names it for other namespaces.
  bool goesByNeighbours = false;

  /// Its hours are known not to have it up from the first of these to the second, so a search need not look again.
  mutable std::pair<Instant, Instant> withoutUptime;

  [[nodiscard]] bool staysUpAsEssential() const { return essential && essential->staysUp(); }
  /// Like `its Namespace`, if that may hide a reason to stay up; empty if all is known.
  [[nodiscard]] std::string_view whatIsUnread() const {
    const auto& unread = unit->unread;
    if (!unread.what.empty()) return unread.what;
    if (unit->inventory != nullptr && unit->inventory->observations().awaitsOwnNode &&
        unit->subject().kind->isNodeGroup())
      return "the daemon's own Node";
    if (unread.otherNamespaces && isSharedDependency) return "the workloads that may depend on it";
    return unread.neighbours && goesByNeighbours ? "its neighbours" : "";
  }
  [[nodiscard]] bool awaitsMornings() const {
    return policy->learnsWakeAhead && unit->inventory != nullptr && unit->inventory->observations().awaitsMornings;
  }
  /// Whether a sleeping workload wakes when it gets excluded.
  [[nodiscard]] bool restoresExcluded() const { return policy->upscaleExcluded || staysUpAsEssential(); }
};

policy::MatchedRules matchedRulesOf(const workload::Unit& unit, const policy::Resolver& resolver);
Assessment assess(const workload::Unit& unit, const policy::Resolver& resolver);

/// The object that has the annotation, or else the unit's subject.
const workload::Record& recordOf(const policy::Source& source, const workload::Unit& unit);
/// A problem as a warning on the object that has the annotation.
Warning warningOf(const policy::Problem& problem, const workload::Unit& unit);

}  // namespace downscaler::plan
