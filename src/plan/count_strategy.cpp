#include "strategies.hpp"

namespace downscaler::plan {
namespace {

namespace state = workload::state;

// The peers save -1 for a field that was absent.
bool savedAsAbsent(const Draft& draft) {
  return draft.before().get(state::original) && !draft.before().count(state::original);
}

void restoreCount(Draft& draft, const Count& count, std::optional<Bounds> bounds) {
  auto value = count.atUptime();
  if (bounds && value > 0 && !count.redefined())
    value = std::clamp(value, std::min(bounds->min, bounds->max), bounds->max);
  // Restoring must not be the reduction that deletes a volume.
  if (draft.record().deletesVolumes && !count.raised()) value = std::max(value, count.current);
  if (value != count.current &&
      (value == draft.record().impliedCount || (savedAsAbsent(draft) && value == count.original))) {
    draft.set(Slot::First, {});
  } else {
    draft.setCount(Slot::First, count, value);
  }
}

}  // namespace

std::optional<Count> replicasOf(const Draft& draft, std::int64_t limit) {
  const auto& record = draft.record();
  const auto current = record.kind->strategy == workload::Strategy::Count ? record.count() : std::nullopt;
  if (!current) return std::nullopt;
  auto count = draft.count(Slot::First, *current, state::original, limit);
  if (savedAsAbsent(draft)) count.original = record.kind->absentCount.value_or(1);
  return count;
}

std::optional<Notice> lowerWorkload(Draft& draft, policy::Amount replicas) {
  const auto& kind = *draft.record().kind;
  if (kind.strategy != workload::Strategy::Count) return lowerValue(draft, replicas);
  const auto count = replicasOf(draft, replicas.number);
  if (!count) {
    return Notice{Code::UnusableField, "it has no number at " + text::join(kind.field, "."),
                  "set one, or name the right field in --kinds-file"};
  }
  const auto value = count->atDowntime();
  draft.setCount(Slot::First, *count, value);
  if (value >= count->daytime()) {
    draft.saved().set(state::original, std::nullopt);
  } else if (count->daytime() != count->original) {
    draft.saved().setCount(state::original, count->daytime());
  }
  return std::nullopt;
}

void raiseWorkload(Draft& draft, policy::Amount replicas, std::int64_t least) {
  const auto count = replicasOf(draft, replicas.number);
  if (!count || count->atPeak(least) <= count->daytime()) return restoreWorkload(draft, replicas, std::nullopt);
  draft.setCount(Slot::First, *count, count->atPeak(least));
  draft.saved().setCount(state::original, count->daytime());
}

void restoreWorkload(Draft& draft, policy::Amount replicas, std::optional<Bounds> bounds) {
  if (draft.record().kind->strategy != workload::Strategy::Count) {
    restoreValue(draft, replicas);
  } else if (const auto count = replicasOf(draft, replicas.number)) {
    if (count->original) restoreCount(draft, *count, bounds);
  } else if (const auto original = draft.before().count(state::original)) {
    draft.set(Slot::First, *original);
  }
  draft.saved() = {};
}

}  // namespace downscaler::plan
