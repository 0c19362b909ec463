#include "downscaler/operations/suggest.hpp"

#include <fmt/core.h>

#include "downscaler/operations/report_table.hpp"
#include "downscaler/plan/replicas.hpp"

namespace downscaler::operations {
namespace {

using json::Node;
using schedule::Times;

/// The middle one of so many weeks is free of holidays and of clock changes.
constexpr int weeksAhead = 5;

/// A namespace's hours are those that most of its workloads have.
struct Hours {
  const Times* asleep = nullptr;
  Choice example;
  double cores = 0;
  bool areAnnotated = false;  ///< Anywhere in the namespace.
};

bool isExcluded(const Choice& choice, Instant now) {
  const auto decision = choice.settings->planner.decide(choice.unit, now);
  return !decision.relevant || decision.state == plan::State::Excluded;
}

std::array<const policy::Spans*, 4> hoursOf(const policy::Policy& policy) {
  return {&policy.uptime, &policy.downtime, &policy.upscalePeriod, &policy.downscalePeriod};
}

bool hasAnnotatedHours(const policy::Policy& policy) {
  return policy.firstInvalid() != nullptr || std::ranges::any_of(hoursOf(policy), [](const auto* spans) {
           return spans->source.level < policy::Level::Rule;
         });
}

std::optional<Hours> commonHoursOf(const Lookup& lookup, const Symbol& ns, Instant now, plan::ScheduledSleeps& sleeps) {
  std::vector<std::pair<Hours, std::size_t>> candidates;
  double cores = 0;
  bool areAnnotated = false;
  for (const auto& choice : lookup.choices(ns)) {
    const auto& [unit, settings] = choice;
    const auto& asleep = settings->planner.scheduledSleep(unit, sleeps);
    if (asleep.empty() && isExcluded(choice, now)) continue;
    cores += unit.podRequests().cores * static_cast<double>(plan::daytimeReplicas(unit).value_or(0));
    areAnnotated = areAnnotated || hasAnnotatedHours(*settings->planner.policyOf(unit));
    auto same = std::ranges::find_if(candidates, [&](const auto& one) { return *one.first.asleep == asleep; });
    if (same == candidates.end()) same = candidates.insert(same, {{&asleep, choice}, 0});
    ++same->second;
  }
  if (candidates.empty()) return std::nullopt;
  auto hours = std::ranges::max(candidates, {}, [](const auto& one) {
                 return std::pair(one.second, !one.first.asleep->empty());
               }).first;
  hours.cores = cores;
  hours.areAnnotated = areAnnotated;
  return hours;
}

Trial trialOf(const Times& asleep, const Times& busy, Instant now) {
  std::array<double, weeksAhead> weeks{};
  for (auto start = now; auto& hours : weeks) {
    hours = schedule::hoursIn(schedule::overlapOf(asleep, {{start, start + schedule::oneWeek}}));
    start += schedule::oneWeek;
  }
  std::ranges::sort(weeks);
  return {weeks[weeksAhead / 2], schedule::overlapOf(asleep, busy)};
}

Times without(const Times& times, const Times& others) {
  Times rest;
  Instant from = Instant::min();
  for (const auto& span : others) schedule::append(rest, {std::exchange(from, span.end), span.start});
  schedule::append(rest, {from, endOfTime});
  return schedule::overlapOf(times, rest);
}

/// A downtime may be in any zone, as for a backup, so only an uptime's goes before the default.
std::optional<schedule::Zone> zoneOf(const policy::Policy& policy, const policy::Config& config) {
  for (const auto* spans : hoursOf(policy)) {
    if (!spans->schedule->weekly.empty()) return spans->schedule->weekly.front().zone;
    if (!spans->schedule->dated.empty()) return spans->schedule->dated.front().zone;
    if (config.spanDefaults.zone) return config.spanDefaults.zone;
  }
  return std::nullopt;
}

std::string describeHours(const policy::Policy& policy) {
  if (const auto* problem = policy.firstInvalid()) return "none, since " + problem->message;
  std::vector<std::string> parts;
  for (const auto* spans : hoursOf(policy)) {
    if (spans->source.level != policy::Level::Default) parts.push_back(spans->describe());
  }
  return parts.empty() ? "none" : text::join(parts, "; ");
}

/// The holidays stay as they are.
Times sleepUnder(const std::string& uptime, const policy::Policy& policy, schedule::AbsoluteSpan within) {
  return schedule::timesWhere(within, [&policy, spans = schedule::parse(uptime)](schedule::Moment& moment) {
    return !moment.in(spans) ||
           (policy.holidays != nullptr && policy.holidays->at(moment, policy.holidayZone) != nullptr);
  });
}

Node spanAsJson(const schedule::AbsoluteSpan& span) {
  return Node::object({{"from", formatTimestamp(span.start)}, {"until", formatTimestamp(span.end)}});
}

Node toJson(const Suggestion& one) {
  const auto withTrial = [&](Node node, const Trial& trial) {
    return node.set("hoursAsleepPerWeek", rounded(trial.hoursAsleepPerWeek))
        .set("cpuCoreHoursFreedPerWeek", rounded(trial.hoursAsleepPerWeek * one.cores))
        .set("missedHours", rounded(schedule::hoursIn(trial.missed)))
        .set("missed", Node::arrayOf(trial.missed, spanAsJson));
  };
  const auto& [uptime, why] = one.usual;
  auto node = Node::object(
      {{"namespace", one.ns.view()},
       {"timeZone", one.zone.name()},
       {"hoursOfUse", one.hoursOfUse},
       {"present", withTrial(Node::object({{"hours", one.presentHours}}), one.present)},
       {"suggested", uptime.empty() ? Node() : withTrial(Node::object({{"uptime", uptime}}), one.suggested)}});
  if (uptime.empty()) node.set("why", why);
  return node.set("unobserved", Node::object({{"asleep", Node::arrayOf(one.slept, spanAsJson)},
                                              {"noData", Node::arrayOf(one.withoutData, spanAsJson)}}));
}

}  // namespace

std::vector<Suggestion> suggest(const Lookup& proposed, const Lookup& installed, const PastUse& past) {
  const auto now = past.within.end;
  plan::ScheduledSleeps sleeps{.within = {past.within.start, now + (weeksAhead * schedule::oneWeek)}};
  const survey::Use unnamed{past.within.start, now - past.within.start, {survey::Seen::Nothing}};
  std::vector<Suggestion> suggestions;
  for (const auto& ns : proposed.namespaces()) {
    const auto hours = ns.empty() ? std::nullopt : commonHoursOf(proposed, ns, now, sleeps);
    if (!hours) continue;
    const auto& [unit, settings] = hours->example;
    const auto policy = settings->planner.policyOf(unit);
    const auto zone = zoneOf(*policy, settings->config());
    auto& one = suggestions.emplace_back(Suggestion{.ns = ns,
                                                    .zone = zone.value_or(schedule::Zone()),
                                                    .lacksZone = !zone,
                                                    .hasOwnHours = hours->areAnnotated,
                                                    .presentHours = describeHours(*policy),
                                                    .cores = hours->cores});

    const auto found = past.byNamespace.find(ns);
    const auto& use = found != past.byNamespace.end() ? found->second : unnamed;
    const auto busy = use.timesOf(survey::Seen::Busy);
    const auto before = &installed == &proposed ? hours : commonHoursOf(installed, ns, now, sleeps);
    const auto slept = before ? schedule::overlapOf(*before->asleep, {past.within}) : Times();
    one.hoursOfUse = schedule::hoursIn(busy);
    one.slept = without(slept, busy);
    one.withoutData = without(use.timesOf(survey::Seen::Nothing), slept);
    one.present = trialOf(*hours->asleep, busy, now);
    if (&use != &unnamed) one.week = survey::weekOf(use, one.zone, slept);
    one.usual = survey::usualHoursOf(one.week, one.zone);
    if (!one.usual.uptime.empty())
      one.suggested = trialOf(sleepUnder(one.usual.uptime, *policy, sleeps.within), busy, now);
  }
  return suggestions;
}

std::string toJsonText(const std::vector<Suggestion>& suggestions, const PastUse& past) {
  const auto gapAsJson = [](const PastUse::Gap& gap) { return spanAsJson(gap).set("cause", gap.cause); };
  json::PackedArray items;
  for (const auto& one : suggestions) items.push(json::Packed(toJson(one)));
  return items.dumpIn(spanAsJson(past.within).set("gaps", Node::arrayOf(past.gaps, gapAsJson)), "items");
}

std::string toPolicy(const std::vector<Suggestion>& suggestions) {
  std::string remarks;
  std::map<std::string, std::vector<std::string>> byUptime;
  for (const auto& one : suggestions) {
    const auto name = text::printable(one.ns.view());
    if (one.usual.uptime.empty()) {
      remarks += fmt::format("# No rule for {}: {}.\n", name, one.usual.why);
      continue;
    }
    if (one.hasOwnHours)
      remarks +=
          fmt::format("# Annotations in {} set hours too, or are invalid. Its rule does not replace them.\n", name);
    // In quotes, since YAML takes a name like `no` or `1e3` for something else.
    byUptime[one.usual.uptime].push_back(Node(one.ns.view()).dump());
  }
  std::vector<std::pair<std::string, std::vector<std::string>>> rules(byUptime.begin(), byUptime.end());
  std::ranges::stable_sort(rules, std::greater(), [](const auto& rule) { return rule.second.size(); });
  auto file = remarks + (rules.empty() ? "rules: []\n" : "rules:\n");
  for (std::size_t number = 1; const auto& [uptime, names] : rules) {
    file += fmt::format("  - name: hours-{}\n    namespaces: [{}]\n    set:\n      uptime: {}\n", number++,
                        text::join(names, ", "), uptime);
  }
  return file;
}

}  // namespace downscaler::operations
