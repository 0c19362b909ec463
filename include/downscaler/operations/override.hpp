#pragma once

#include "downscaler/operations/lookup.hpp"

// `wake`, `sleep` and `pause`, and their ends.
namespace downscaler::operations {

inline constexpr std::size_t longestReason = 160;

struct OverrideRequest {
  policy::Action action = policy::Action::Wake;
  std::optional<Instant> until;  ///< Unset cancels it. A pause may last until the end of time.
  std::string id;                ///< Of a wake; empty for the requester's own.
  std::optional<Instant> from;   ///< Of one that is booked ahead.
  std::string reason;
  std::string requester;          ///< Empty for whoever the API server takes us for.
  std::vector<std::string> ends;  ///< The ids of other people's wakes that it is meant to end.
  /// If set, it ends no override but these, which a preview has shown. See `markOf`.
  std::optional<std::vector<std::string>> shown;
  bool wholeCluster = false;
  bool replaces = false;     ///< It ends everyone's wake that has no name.
  bool keepsLonger = false;  ///< It does not shorten the requester's own wake.
  bool mayEndWake = true;
  bool cancelsBoth = false;  ///< A `wake` and a `sleep`.
  bool dryRun = false;

  [[nodiscard]] bool isWake() const { return action == policy::Action::Wake && until; }
  [[nodiscard]] bool isSleep() const { return action == policy::Action::Sleep && until; }
  /// Of a `wake` or a `sleep`. The end of a pause is a `resume`.
  [[nodiscard]] bool isCancel() const { return action != policy::Action::Pause && !until; }
};

/// A request would join others into a stretch that is longer than `maxOptOut`.
struct LongStretch {
  Instant from;
  Instant until;
  std::vector<policy::Override> others;
};

/// What a request makes of one object's annotations.
struct Edit {
  Tags changes;                              ///< The request's own comes first. An empty value removes one.
  std::optional<policy::Override> kept;      ///< The requester's longer wake, or another's longer pause, which stays.
  std::vector<policy::Override> ended;       ///< The wakes that it ends or shortens, the longest first.
  std::vector<policy::Override> otherWakes;  ///< Those that then have not ended, by their start.
  std::vector<std::string> withdrawn;        ///< The mark of each override that it ends.
  bool withdrawsAnything = false;
  std::optional<LongStretch> longStretch;
  std::optional<InputError> refusal;  ///< The object has no room for it, or it would make a stretch too long.
};

/// `present` has no kind if it could not be read. `forItsNamespace` is for a requester who may not patch that.
Edit editFor(const OverrideRequest& request, const workload::Record& present,
             const std::optional<plan::OptOutLimit>& limit, bool forItsNamespace, Instant now);
/// Those who may not patch a Namespace write its override on each workload. This ends the copies on one workload that
/// the request would end on the Namespace.
Edit withdrawCopies(const OverrideRequest& request, const workload::Record& present, Instant now);

/// Tells an override from an earlier or later one under the same annotation.
std::string markOf(const policy::Override& asked);

/// The object as those changes leave it.
workload::Record withChanges(workload::Record record, const Tags& changes);
/// Those that have not ended, by their start.
std::vector<policy::Override> wakesOn(const workload::Record& record, Instant now);
/// For a booking that was given no name.
std::string madeUpId(std::uint64_t random);

struct Annotated : Edit {
  enum class Confirmation : std::uint8_t {
    None,  ///< There is no status to read, or we did not wait.
    Given,
    Missing,
    Unchanged,  ///< There is no status, and a workload that should change has not.
  };

  /// What holds a workload after a cancel or a `resume`.
  struct OtherHold {
    Instant until;
    std::string reason;
    policy::Action actsAs = policy::Action::Wake;
  };

  workload::ObjectKey key;
  std::string error;             ///< Empty if it was written, or in a dry run would be.
  bool lackedIt = false;         ///< The wake that was to be cancelled.
  bool wasUnread = false;        ///< So only its workloads are known to have lacked it.
  bool forItsNamespace = false;  ///< Which we may not patch.
  bool wasAsleep = false;
  std::map<workload::ObjectKey, Tags> withdrawnCopies;  ///< The changes to a Namespace's workloads.

  // The daemon's answer.
  Confirmation confirmation = Confirmation::None;
  bool inVain = false;  ///< Nothing will follow it.
  std::optional<Instant> limitedTo;
  std::optional<OtherHold> stillHeld;
};

/// A request would have ended a wake, and may not.
class WakeInForce : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Adds the steps that write it on each object of the selection. Those that are named need no right to read anything.
/// A step throws InputError, before any write, if a rule limits it, or WakeInForce.
void submit(kube::Pipeline& steps, Lookup& lookup, const OverrideRequest& request, std::vector<Annotated>& results);

}  // namespace downscaler::operations
