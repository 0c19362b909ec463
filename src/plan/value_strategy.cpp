// The strategies that put a fixed value in a field: suspend, node selector, swap, and the disruption budget.
#include <fmt/core.h>

#include "companions.hpp"
#include "downscaler/support/json_writer.hpp"
#include "strategies.hpp"

namespace downscaler::plan {
namespace {

namespace state = workload::state;
using policy::Amount;
using workload::isAbsent;
using workload::Strategy;
using workload::Value;

std::optional<Amount> amountOf(const Value& value) {
  const auto written = workload::textOf(value);
  const bool percent = written.ends_with('%');
  const auto number = text::parseInteger(std::string_view(written).substr(0, written.size() - (percent ? 1 : 0)));
  return number ? std::optional(Amount{.number = *number, .percent = percent}) : std::nullopt;
}

// A percentage rounds up to at least one pod; beyond that, the two units compare only if the pods are counted.
bool relaxes(Amount from, Amount to) {
  if (from.percent == to.percent || to.number == 0) return to.number < from.number;
  return from.percent && from.number > 0 && to.number == 1;
}

/// The field in play, and its value by day.
struct Setting {
  Slot slot = Slot::First;
  Value daytime;
  bool moved = false;
};

// The second field is GoKubeDownscaler's node selector, or a budget's maxUnavailable.
Slot slotInUse(const Draft& draft) {
  return isAbsent(draft.field(Slot::First).value) && !isAbsent(draft.field(Slot::Second).value) ? Slot::Second
                                                                                                : Slot::First;
}

bool holdsNightValue(const Draft& draft, Slot slot, Amount replicas) {
  const auto& kind = *draft.record().kind;
  const auto& field = draft.field(slot);
  if (draft.applied() && field.value == draft.applied()->values.first && !isAbsent(field.value)) return true;
  if (kind.strategy != Strategy::Budget) return field.value == kind.down;
  const auto amount = amountOf(field.value);
  return field.writer.savedTheOriginal || (amount && amount->number <= replicas.number);
}

Setting settingOf(const Draft& draft, Amount replicas) {
  const auto& kind = *draft.record().kind;
  const auto slot = slotInUse(draft);
  const auto& current = draft.field(slot).value;
  const auto written = draft.before().get(state::original);
  // Early GoKubeDownscaler releases saved nothing, but their selector says enough.
  if (kind.strategy == Strategy::NodeSelector && slot == Slot::Second) return {.slot = slot};
  if (!written) return {.slot = slot, .daytime = current};
  if (!holdsNightValue(draft, slot, replicas)) return {.slot = slot, .daytime = current, .moved = true};
  return {.slot = slot, .daytime = workload::decodeOriginal(kind, *written).value_or(current)};
}

/// Unset where the object stays as it is by day.
std::optional<Value> nightValue(const workload::Kind& kind, const Value& daytime, Amount replicas) {
  if (kind.strategy == Strategy::Budget) {
    const auto amount = amountOf(daytime);
    if (!amount || !relaxes(*amount, replicas)) return std::nullopt;
    return replicas.percent ? Value(Symbol(fmt::format("{}%", replicas.number))) : Value(replicas.number);
  }
  const bool otherType = !isAbsent(kind.onlyFrom) && daytime != kind.onlyFrom;
  if (kind.isStoppedBy(daytime) || (kind.onlyIfPresent && isAbsent(daytime)) || otherType ||
      (kind.onlyAtZero && replicas.number > 0))
    return std::nullopt;
  return kind.down;
}

}  // namespace

std::optional<Notice> lowerValue(Draft& draft, Amount replicas) {
  const auto& kind = *draft.record().kind;
  const auto setting = settingOf(draft, replicas);
  if (setting.slot == Slot::Second) return std::nullopt;
  if (kind.strategy == Strategy::Swap && !kind.savesJson && isAbsent(kind.onlyFrom) && isAbsent(setting.daytime)) {
    return Notice{Code::UnusableField,
                  fmt::format("it has no {} to put back in the morning", text::join(kind.field, ".")), "set one"};
  }
  const auto night = nightValue(kind, setting.daytime, replicas);
  if (!night) {
    restoreValue(draft, replicas);
  } else if (*night != draft.field(Slot::First).value) {
    draft.set(Slot::First, *night, setting.moved);
    draft.saved().set(state::original, workload::encodeOriginal(kind, setting.daytime));
    if (!kind.companions.empty()) setAsideCompanions(draft);
  }
  return std::nullopt;
}

void restoreValue(Draft& draft, Amount replicas) {
  const auto setting = settingOf(draft, replicas);
  if (setting.daytime != draft.field(setting.slot).value) putBackCompanions(draft);
  const auto& up = draft.record().kind->up;
  const bool needsAValue = isAbsent(setting.daytime) && draft.before().get(state::original);
  draft.set(setting.slot, needsAValue ? up : setting.daytime);
  if (draft.record().kind->strategy == Strategy::NodeSelector && setting.slot == Slot::First)
    draft.set(Slot::Second, {});
  draft.saved() = {};
}

}  // namespace downscaler::plan
