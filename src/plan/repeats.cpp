#include "repeats.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/text.hpp"
#include "steps.hpp"

namespace downscaler::plan {
namespace {

using Repeat = Memory::Repeat;

struct RepeatLimit {
  unsigned repeats = 0;
  Seconds longestGap;  ///< After a longer one the count begins anew.
  Seconds pause;       ///< Between tries, once the limit is reached.
};

// People cause the same scaling again with each deploy, and a wake must never be given up for long.
RepeatLimit repeatLimitOf(Purpose purpose) {
  if (isHousekeeping(purpose)) return {3, std::chrono::hours(1), std::chrono::hours(1)};
  return {6, std::chrono::minutes(1), std::chrono::minutes(5)};
}

bool isAtLimit(const Repeat& repeat) { return repeat.count >= repeatLimitOf(repeat.purpose).repeats; }

bool hasLapsed(const Repeat& repeat, Instant now) {
  const auto limit = repeatLimitOf(repeat.purpose);
  return now > repeat.last + limit.longestGap + (isAtLimit(repeat) ? limit.pause : Seconds(0)) || now < repeat.first;
}

bool goesAgainstUptime(const Patch& patch) {
  return !patch.changes.empty() && (patch.purpose == Purpose::Sleep || patch.purpose == Purpose::Peak);
}

Warning repeatWarning(const Patch& patch) {
  const auto& record = *patch.object;
  const auto outcome = goesAgainstUptime(patch)
                           ? "stands down until this window ends"
                           : "now tries only every " + formatDuration(repeatLimitOf(patch.purpose).pause);
  auto fix = std::string("make the controller or webhook that manages it leave the downscaler/ annotations alone");
  if (!patch.changes.empty())
    fix = fixForFight(record, record.fieldAt(patch.changes.front().slot).writer.manager.view());
  return {{Code::Fight,
           fmt::format("something keeps undoing the write \"{}\", so the daemon {}", patch.describe(), outcome),
           std::move(fix)},
          record.key};
}

}  // namespace

std::uint32_t repeatPrintOf(const Patch& patch) {
  const auto& record = *patch.object;
  text::Fingerprint print;
  print.add(record.key.type.view());
  print.add(record.key.name);
  print.add(patch.describe());
  // These describe themselves alike each time. Only a repeat also starts from the same annotations.
  if (isHousekeeping(patch.purpose)) {
    print.add(record.note.until.view());
    print.add(record.note.because.view());
    print.add(record.saved.get(workload::state::applied).value_or(""));
    for (const auto key : {policy::Key::LastRequest, policy::Key::LastActive})
      print.add(lookup(record.settings, policy::annotationOf(key)).value_or(""));
  }
  return static_cast<std::uint32_t>(print.value() >> 32U);
}

void rememberRepeat(Memory& memory, std::uint32_t print, Purpose purpose, Instant now) {
  auto repeat = std::ranges::find(memory.repeats, print, &Repeat::print);
  if (repeat == memory.repeats.end())
    repeat = memory.repeats.insert(repeat, {.print = print, .purpose = purpose, .first = now});
  ++repeat->count;
  repeat->last = now;
}

std::optional<Instant> undoneSince(const Memory& memory, const Patch& patch) {
  const auto repeat = std::ranges::find(memory.repeats, repeatPrintOf(patch), &Repeat::print);
  if (repeat == memory.repeats.end() || !isAtLimit(*repeat)) return std::nullopt;
  return repeat->first;
}

void holdBackRepeats(const Assessment& assessment, const DesiredState& desired, Instant now, Decision& decision) {
  auto& repeats = decision.memory.repeats;
  std::erase_if(repeats, [now](const Repeat& repeat) { return hasLapsed(repeat, now); });
  if (repeats.empty()) return;

  std::vector<Patch> kept;
  for (auto& patch : std::exchange(decision.patches, {})) {
    const auto repeat = std::ranges::find(repeats, repeatPrintOf(patch), &Repeat::print);
    if (repeat == repeats.end() || !isAtLimit(*repeat)) {
      kept.push_back(std::move(patch));
      continue;
    }
    if (goesAgainstUptime(patch)) {
      repeats.erase(repeat);
      Steps(assessment, desired, decision).standDownWith(repeatWarning(patch));
      return;
    }
    if (!repeat->warning) repeat->warning = repeatWarning(patch);
    const auto nextTry = repeat->last + repeatLimitOf(patch.purpose).pause;
    if (nextTry <= now) {
      kept.push_back(std::move(patch));
    } else {
      decision.validUntil = std::min(decision.validUntil, nextTry);
    }
  }
  decision.patches = std::move(kept);
  for (const auto& repeat : repeats) {
    if (repeat.warning) decision.warnings.push_back(*repeat.warning);
  }
}

}  // namespace downscaler::plan
