#include "downscaler/operations/diff.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/error.hpp"

namespace downscaler::operations {
namespace {

using policy::Key;
using Week = std::vector<plan::TimelineEntry>;

constexpr std::chrono::days aYear{365};

/// A workload under one set of settings.
struct Future {
  std::optional<Choice> choice;  ///< Unset where its kind is left out.
  Week week;
  const schedule::Times* year = nullptr;
};

std::map<workload::ObjectKey, Future> futuresOf(const Lookup& lookup, plan::ScheduledSleeps& year) {
  const auto at = year.within.start;
  std::map<workload::ObjectKey, Future> futures;
  for (const auto& choice : lookup.choices()) {
    const auto& [unit, settings] = choice;
    if (!settings->planner.decide(unit, at).relevant) continue;
    futures[unit.subject().key] = {choice, settings->planner.timeline(unit, at, at + schedule::oneWeek),
                                   &settings->planner.scheduledSleep(unit, year)};
  }
  return futures;
}

double hoursAsleepIn(const Week& week) {
  schedule::Times asleep;
  for (const auto& entry : week) {
    if (entry.asleep) schedule::append(asleep, {entry.start, entry.end});
  }
  return schedule::hoursIn(asleep);
}

bool looksTheSame(const plan::TimelineEntry& old, const plan::TimelineEntry& next) {
  return old.asleep == next.asleep && old.peak == next.peak;
}

std::optional<Instant> firstDifference(const Week& before, const Week& after) {
  for (auto old = before.begin(), next = after.begin(); old != before.end() && next != after.end();) {
    if (!looksTheSame(*old, *next) || ((old->asleep || old->peak) && old->replicas != next->replicas))
      return std::max(old->start, next->start);
    const auto end = std::min(old->end, next->end);
    if (old->end == end) ++old;
    if (next->end == end) ++next;
  }
  return std::nullopt;
}

std::optional<Instant> firstDifference(const schedule::Times& before, const schedule::Times& after) {
  const auto [old, next] = std::ranges::mismatch(before, after);
  if (old == before.end()) return next != after.end() ? std::optional(next->start) : std::nullopt;
  if (next == after.end()) return old->start;
  return old->start != next->start ? std::min(old->start, next->start) : std::min(old->end, next->end);
}

plan::TimelineEntry entryAt(const Future& future, Instant time) {
  const auto entry = std::ranges::upper_bound(future.week, time, {}, &plan::TimelineEntry::end);
  if (entry != future.week.end()) return *entry;
  if (!future.choice) return future.week.front();
  return future.choice->settings->planner.timeline(future.choice->unit, time, time + Seconds(1)).front();
}

struct Value {
  std::string text;
  bool isTeams = false;
  bool showsInHours = false;
};

/// So that `60m` is no change from `1h`. It is empty where it says what holds anyway.
std::string plainly(const policy::Entry& entry) {
  static const std::map<Key, std::string_view> otherDefaults{
      {Key::GracePeriod, ""}, {Key::WakeOnDeploy, ""}, {Key::UpscaleExcluded, "true"}, {Key::WakeAfterTimeout, "10m"}};
  const bool isALength = entry.key == Key::GracePeriod || entry.key == Key::WakeAhead ||
                         entry.key == Key::WakeAfterTimeout || policy::heedsActivity(entry.key);
  auto value = text::lower(entry.text);
  try {
    if (isALength) value = parseDuration(value) > Seconds(0) ? formatDuration(parseDuration(value)) : "off";
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is a word, like auto.
  }
  const auto other = otherDefaults.find(entry.key);
  return (other != otherDefaults.end() ? value == other->second : value == "off" || value == "false") ? "" : value;
}

std::map<std::string, Value> settingsOf(const Choice& choice) {
  static constexpr std::array ofHours{Key::Uptime,      Key::Downtime,      Key::UpscalePeriod, Key::DownscalePeriod,
                                      Key::ForceUptime, Key::ForceDowntime, Key::Exclude,       Key::ExcludeUntil,
                                      Key::Holidays,    Key::Schedule};
  const auto& [unit, settings] = choice;
  std::map<std::string, Value> values;
  settings->planner.forEachSetting(unit, [&](const policy::Entry& entry) {
    if (policy::isOverride(entry.key)) return;
    values.try_emplace(std::string(entry.name()), Value{plainly(entry), entry.source.level < policy::Level::Rule,
                                                        std::ranges::count(ofHours, entry.key) > 0});
  });
  if (const auto limit = settings->planner.limitOf(unit)) values["maxOptOut"].text = formatDuration(limit->longest);
  if (settings->planner.isLocked(unit)) values["locked"].text = "true";
  if (settings->planner.policyOf(unit)->overtime > Seconds(0))
    values["quiet-period"].text = formatDuration(settings->config().quietPeriod);
  return values;
}

/// Returns whether the hours are written differently.
bool compareSettings(const Choice& before, const Choice& after, Change& change) {
  bool hasOtherHours = false;
  auto old = settingsOf(before);
  auto next = settingsOf(after);
  for (const auto& entry : old) next.try_emplace(entry.first);
  for (const auto& [name, value] : next) {
    const auto& earlier = old[name];
    if (earlier.text == value.text) continue;
    if (earlier.isTeams && !value.isTeams) change.overruled.push_back(name);
    // The quiet period comes and goes with the overtime.
    const bool isImplied = name == "quiet-period" && (earlier.text.empty() || value.text.empty());
    const bool showsInHours = value.showsInHours || earlier.showsInHours;
    hasOtherHours = hasOtherHours || showsInHours;
    if (!showsInHours && !isImplied) change.settings.push_back({name, earlier.text, value.text});
  }
  return hasOtherHours;
}

bool isExcluded(const Future& future) {
  return future.week.size() == 1 && future.week.front().state == plan::State::Excluded && future.year->empty();
}

std::optional<Change> compare(const workload::ObjectKey& key, const Future& before, const Future& after,
                              plan::ScheduledSleeps& laterYears) {
  Change change{.firstDifference = firstDifference(before.week, after.week)};
  if (!change.firstDifference) change.firstDifference = firstDifference(*before.year, *after.year);
  const bool hasOtherHours = before.choice && after.choice && !(isExcluded(before) && isExcluded(after)) &&
                             compareSettings(*before.choice, *after.choice, change);
  if (hasOtherHours && !change.firstDifference) {
    const auto later = [&](const Choice& choice) -> const auto& {
      return choice.settings->planner.scheduledSleep(choice.unit, laterYears);
    };
    change.firstDifference = firstDifference(later(*before.choice), later(*after.choice));
  }
  if (!change.firstDifference && change.settings.empty()) return std::nullopt;

  const auto time = change.firstDifference.value_or(before.week.front().start);
  const auto old = entryAt(before, time);
  const auto next = entryAt(after, time);
  const auto sideOf = [&](const Future& future, const plan::TimelineEntry& entry) {
    auto reason = text::replaceAll(entry.reason, fmt::format("from {} {}", key.kind(), key.name), "from the workload");
    if (!key.ns.empty()) reason = text::replaceAll(reason, "from namespace " + key.ns.str(), "from its namespace");
    return Change::Side{hoursAsleepIn(future.week), schedule::hoursIn(*future.year), entry.state,
                        looksTheSame(old, next) && old.replicas != next.replicas ? entry.replicas : std::nullopt,
                        reason};
  };
  change.before = sideOf(before, old);
  change.after = sideOf(after, next);
  return change;
}

}  // namespace

bool Change::hardlyWakesAnyMore() const {
  constexpr double nearlyAYear = 0.9 * 24 * aYear.count();
  return before.hoursAsleepInAYear < nearlyAYear && after.hoursAsleepInAYear >= nearlyAYear;
}

Diff diff(const Lookup& before, const Lookup& after, Instant at) {
  plan::ScheduledSleeps year{.within = {at, at + aYear}};
  plan::ScheduledSleeps laterYears{.within = {at + aYear, schedule::zoneHorizon}};
  auto old = futuresOf(before, year);
  auto next = futuresOf(after, year);
  const schedule::Times never;
  const Future leftOut{.week = {{.start = at,
                                 .end = at + schedule::oneWeek,
                                 .state = plan::State::Excluded,
                                 .reason = "its kind is not in --include-resources"}},
                       .year = &never};
  for (const auto& entry : old) next.try_emplace(entry.first, leftOut);

  std::set<Symbol> compared;
  std::set<Symbol> changed;
  std::map<Change, decltype(Diff::Group::workloads)> groups;
  for (const auto& [key, future] : next) {
    compared.insert(key.ns);
    auto change = compare(key, old.try_emplace(key, leftOut).first->second, future, laterYears);
    if (!change) continue;
    changed.insert(key.ns);
    groups[std::move(*change)][key.ns].push_back(key);
  }
  Diff result{.at = at,
              .namespaces = compared.size(),
              .changedNamespaces = changed.size(),
              .failed = before.incomplete() || after.incomplete()};
  for (auto& [change, workloads] : groups) result.groups.push_back({change, std::move(workloads)});
  std::ranges::stable_sort(result.groups, {}, [](const Diff::Group& group) {
    return std::tuple(group.change.overruled.empty(), !group.change.hardlyWakesAnyMore(), group.workloads.size(),
                      group.workloads.begin()->first);
  });
  return result;
}

}  // namespace downscaler::operations
