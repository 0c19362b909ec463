#include "downscaler/plan/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/replicas.hpp"

namespace downscaler::plan {
namespace {

policy::Level levelOf(const workload::Record& record) {
  if (record.is(workload::Role::Control)) return policy::Level::Cluster;
  return record.is(workload::Role::Namespace) ? policy::Level::Namespace : policy::Level::Workload;
}

bool isSameRequest(const policy::Override& one, const policy::Override& other) {
  return one.action == other.action && one.id == other.id && one.from == other.from && one.until == other.until;
}

}  // namespace

Verdict verdictOf(const workload::Unit& unit, const Decision& decision, const Planner& planner, Instant now) {
  Verdict verdict{static_cast<const Intent&>(decision), decision.reason};
  if (decision.activeOverride) verdict.overriddenBy = decision.activeOverride->action;
  verdict.nextChange = planner.nextChange(unit, decision, now);
  verdict.obstacle = decision.obstacle;
  if (verdict.obstacle) verdict.obstacle->severity = decision.waitsUntil ? Severity::Warning : Severity::Error;
  verdict.warnings = decision.warnings;
  verdict.limit = planner.limitOf(unit);
  verdict.sleepsByAutoscaler = isAsleep(unit) && !unit.subject().hasOriginals();
  verdict.validUntil = decision.validUntil;
  return verdict;
}

Verdict verdictByNotes(const workload::Unit& unit, std::string_view whyUnknown, Instant now) {
  if (!isAsleep(unit))
    return {{.state = State::Unknown, .wantsUp = true}, fmt::format("it is not asleep, and {}", whyUnknown)};
  const auto note = noteOn(unit);
  Verdict verdict{{.state = State::Down}, note.because.str()};
  verdict.nextChange = note.waking();
  if (verdict.reason.empty()) verdict.reason = "it has saved state, but no note of why or until when";
  if (verdict.nextChange && verdict.nextChange <= now) verdict.reason += "; it should have woken by now";
  return verdict;
}

Details detailsOf(const workload::Unit& unit, const Planner& planner, Instant from, Instant until,
                  std::size_t mostStretches) {
  Details details{.learntWakeAhead = planner.learntWakeAhead(unit),
                  .week = planner.timeline(unit, from, until, mostStretches)};
  planner.forEachSetting(unit, [&](const policy::Entry& entry) {
    // These are JSON, and are listed as overrides.
    if (entry.key == policy::Key::Wake || entry.key == policy::Key::Sleep || entry.key == policy::Key::Pause) return;
    details.settings.push_back({.key = std::string(entry.name()),
                                .value = std::string(entry.text),
                                .source = entry.source.describe(),
                                .isDefault = entry.source.level == policy::Level::Default});
  });
  if (const auto limit = planner.limitOf(unit))
    details.settings.push_back({"maxOptOut", formatDuration(limit->longest), "rule " + limit->rule});
  return details;
}

std::vector<TimelineEntry> weekFrom(std::vector<TimelineEntry> timeline, Instant now) {
  const auto end = now + schedule::oneWeek;
  std::erase_if(timeline, [&](const TimelineEntry& entry) { return entry.end <= now || entry.start >= end; });
  if (const auto known = timeline.empty() ? now : timeline.back().end; known < end)
    timeline.push_back({.start = known, .state = State::Unknown, .reason = "it is not known what comes then"});
  timeline.front().start = now;
  timeline.back().end = end;
  return timeline;
}

std::vector<PlacedOverride> overridesIn(const workload::Inventory& inventory, const Symbol& ns, Instant now) {
  std::vector<PlacedOverride> all;
  std::map<std::tuple<policy::Level, std::string, std::string, std::string>, std::size_t> places;
  const auto addThoseOn = [&](const workload::Record& record) {
    if (record.is(workload::Role::Pod) || record.managedByKeda) return;
    const policy::Source source{.level = levelOf(record), .kind = record.key.kind(), .name = record.key.name};
    for (auto& asked : policy::readOverrides(record.settings, source)) {
      if (asked.until <= now) continue;
      const auto [place, added] =
          places.try_emplace({asked.level, asked.annotation(), asked.value(), asked.by}, all.size());
      if (added) all.push_back({std::move(asked)});
      all[place->second].objects.push_back(record.key);
    }
  };
  inventory.forEachRecordIn(ns, [&](const workload::Record& record) {
    if (!record.is(workload::Role::Control)) addThoseOn(record);
  });
  std::ranges::stable_partition(all, [](const auto& one) { return one.level == policy::Level::Namespace; });
  if (const auto* control = inventory.control()) addThoseOn(*control);
  return all;
}

void noteLimits(std::vector<PlacedOverride>& overrides, const workload::Unit& unit, const Planner& planner,
                Instant now) {
  for (const auto& [asked, until] : planner.overridesCutShort(unit, now)) {
    for (auto& placed : overrides) {
      if (isSameRequest(placed, asked)) placed.limitedTo = std::min(until, placed.limitedTo.value_or(endOfTime));
    }
  }
}

}  // namespace downscaler::plan
