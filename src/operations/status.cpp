#include "downscaler/operations/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/plan/savings.hpp"

namespace downscaler::operations {
namespace {

namespace state = workload::state;
using workload::Strategy;

std::string describeWrites(const workload::Unit& unit, const plan::Decision& decision) {
  std::vector<std::string> parts;
  for (const auto& patch : decision.patches) {
    if (plan::isHousekeeping(patch.purpose)) continue;
    const auto& kind = *patch.object->kind;
    const auto owner =
        patch.object == &unit.subject()
            ? ""
            : fmt::format("{}/{} ", kind.isAutoscaler() ? kind.shortName : kind.name, patch.object->key.name);
    parts.push_back(owner + text::replaceAll(patch.describe(), "spec.", ""));
  }
  return text::join(parts, "; ");
}

AutoscalerStatus statusOf(const workload::Record& autoscaler) {
  AutoscalerStatus status{.key = autoscaler.key};
  if (autoscaler.kind->strategy != Strategy::Bounds || autoscaler.managedByKeda) return status;
  status.bounds = {autoscaler.count(), workload::integerOf(autoscaler.second().value)};
  if (const auto& saved = autoscaler.saved; saved.hasOriginals())
    status.saved = {saved.count(state::original), saved.count(state::originalMax)};
  return status;
}

UnitStatus statusOf(const workload::Unit& unit, const plan::Decision& decision, const plan::Planner& planner,
                    Instant at) {
  UnitStatus status{.key = unit.subject().key,
                    .state = decision.state,
                    .peak = decision.peak,
                    .asleep = plan::isAsleep(unit),
                    .reason = decision.reason,
                    .nextChange = planner.nextChange(unit, at),
                    .stillToDo = describeWrites(unit, decision),
                    .warnings = decision.warnings};
  for (const auto& patch : decision.patches) {
    for (const auto& change : patch.changes)
      status.changes.push_back({patch.object->key, change.fieldName(), change.from, change.to});
  }
  if (unit.workload != nullptr && unit.workload->kind->strategy == Strategy::Count)
    status.replicas = unit.workload->count();
  if (status.replicas) status.savedReplicas = unit.workload->savedCount();
  for (const auto* autoscaler : unit.autoscalers) {
    if (status.replicas)
      status.savedReplicas = std::max(status.savedReplicas, autoscaler->saved.count(state::originalTarget));
    status.autoscalers.push_back(statusOf(*autoscaler));
  }
  return status;
}

template <typename Item>
void add(Answer<Item>& answer, Item item) {
  answer.failed = answer.failed || item.state == plan::State::Invalid;
  answer.items.push_back(std::move(item));
}

std::optional<Instant> wakingOf(const workload::Note& note) {
  try {
    return note.until.empty() ? std::nullopt : std::optional(parseTimestamp(note.until.view()));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Without the daemon's settings, all that is certain is what it wrote, and what people have asked for.
void keepToWhatIsWritten(UnitStatus& status, const workload::Unit& unit, const plan::Decision& decision, Instant at) {
  auto records = unit.autoscalers;
  records.push_back(unit.workload);
  const auto noted = std::ranges::find_if(records, [](const workload::Record* record) {
    return record != nullptr && !record->managedByKeda && record->saved.hasOriginals() && !record->note.empty();
  });
  const auto note = noted != records.end() ? (*noted)->note : workload::Note{};
  status.state = status.asleep ? plan::State::Down : plan::State::Unknown;
  status.peak = false;
  status.nextChange = status.asleep ? wakingOf(note) : std::nullopt;
  status.reason = status.asleep ? note.because.str() : "it is not asleep, and the daemon's settings cannot be read";
  if (status.reason.empty()) status.reason = "it has saved state, but no note of why or until when";
  if (status.nextChange && status.nextChange <= at) status.reason += "; it should have woken by now";
  if ((decision.requested || decision.paused) && !decision.reason.starts_with(status.reason))
    status.reason += "; " + decision.reason;
  status.changes.clear();
  status.stillToDo.clear();
  std::erase_if(status.warnings, [](const plan::Warning& warning) { return warning.code != Code::UnreadableState; });
}

UnitStatus statusOf(const Choice& choice, const plan::Decision& decision, Instant at) {
  auto status = statusOf(choice.unit, decision, choice.settings->planner, at);
  if (choice.settings->config().incomplete) keepToWhatIsWritten(status, choice.unit, decision, at);
  return status;
}

/// Of every kind that may be included, those that run pods of their own accord.
bool isWorthAGuess(const workload::Unit& unit) {
  const auto& record = unit.subject();
  return record.kind->strategy != Strategy::Budget && !record.finished &&
         (record.kind->strategy != Strategy::Swap || record.kind->savesJson) && record.ownerType != "CronJob.batch";
}

/// It should be down and is not, which a pod in another namespace may explain.
bool isUpUnexplained(const Choice& choice, Instant at) {
  const auto& [unit, settings] = choice;
  if (!settings->options.mirror.podForceUptime || settings->config().podsForceOwnNamespaceOnly || plan::isAsleep(unit))
    return false;
  return std::ranges::count(settings->planner.decide(unit, at).patches, plan::Purpose::Sleep, &plan::Patch::purpose) >
         0;
}

void guessWhereUnknown(Settings& settings) {
  if (!settings.config().incomplete) return;
  includeEverything(settings.kinds);
  settings.options.mirror.quiet = true;
  settings.options.mirror.backends = false;
  settings.options.mirror.podForceUptime = false;
}

// Listing all the cluster's pods takes seconds, so that is done only where it may change the answer.
void readTargets(Lookup& lookup, Instant at) {
  lookup.read([](Settings& settings) {
    settings.options.mirror.podsOfNamespacesOnly = true;
    guessWhereUnknown(settings);
  });
  const bool mayMatter = lookup.source().client != nullptr && !lookup.selection().namespaces.empty() &&
                         lookup.settings().complete() && lookup.settings().state == survey::DaemonState::Running;
  if (mayMatter &&
      std::ranges::any_of(lookup.choices(), [&](const Choice& choice) { return isUpUnexplained(choice, at); }))
    lookup.read();
  const auto choices = lookup.choices();
  if (choices.empty() && !lookup.settings().complete() && lookup.incomplete() && lookup.source().client != nullptr &&
      lookup.selection().namespaces.empty())
    throw std::runtime_error("no workload could be listed in all namespaces; name one with -n");
  lookup.requireTargets(choices);
}

template <typename Item, typename Describe>
Answer<Item> answer(const Lookup& lookup, Instant at, const Symbol& ns, Describe describe) {
  // A kind that we only tried in case it is included need not be readable.
  const bool guessed = !lookup.settings().complete() && lookup.source().client != nullptr;
  Answer<Item> result{.at = at, .settingsFrom = lookup.settings().origin, .failed = lookup.incomplete() && !guessed};
  for (const auto& choice : lookup.choices(ns)) {
    const auto decision = choice.settings->planner.decide(choice.unit, at);
    const bool shown = choice.settings->config().incomplete ? isWorthAGuess(choice.unit) : decision.relevant;
    if (shown || lookup.selection().namesWorkloads() || plan::isAsleep(choice.unit))
      add(result, describe(choice, decision));
  }
  return result;
}

Explanation explanationOf(const Choice& choice, const plan::Decision& decision, Instant at) {
  const auto& [unit, settings] = choice;
  const bool certain = !settings->config().incomplete;
  const auto end = at + schedule::oneWeek;
  Explanation item{statusOf(choice, decision, at)};
  for (const auto& entry : settings->planner.settingsOf(unit)) {
    if (!certain && !entry.source.isAnnotation()) continue;
    item.settings.push_back({.key = std::string(policy::nameOf(entry.key)),
                             .value = std::string(entry.text),
                             .source = entry.source.describe(),
                             .isDefault = entry.source.level == policy::Level::Default});
  }
  if (certain) {
    item.week = settings->planner.timeline(unit, at, end);
    return item;
  }
  const auto waking = std::clamp(item.nextChange.value_or(at), at, end);
  if (waking > at)
    item.week.push_back(
        {.start = at, .end = waking, .state = plan::State::Down, .asleep = true, .reason = item.reason});
  if (waking < end)
    item.week.push_back(
        {.start = waking, .end = end, .state = plan::State::Unknown, .reason = "the daemon's settings cannot be read"});
  return item;
}

}  // namespace

void readForStatus(Lookup& lookup) { lookup.read(guessWhereUnknown); }

Answer<Explanation> presentExplanation(const Lookup& lookup, Instant at, const Symbol& ns) {
  return answer<Explanation>(lookup, at, ns, [&](const Choice& choice, const plan::Decision& decision) {
    return explanationOf(choice, decision, at);
  });
}

Answer<UnitStatus> presentStatus(const Lookup& lookup, Instant at, const Symbol& ns) {
  return answer<UnitStatus>(lookup, at, ns, [&](const Choice& choice, const plan::Decision& decision) {
    return statusOf(choice, decision, at);
  });
}

Answer<UnitStatus> status(Lookup& lookup, Instant at) {
  readTargets(lookup, at);
  return presentStatus(lookup, at);
}

Answer<Explanation> explain(Lookup& lookup, Instant at) {
  readTargets(lookup, at);
  auto result = presentExplanation(lookup, at);
  if (result.items.empty()) throw std::runtime_error("nothing was found");
  return result;
}

Plan planOf(Lookup& lookup, Instant at) {
  lookup.read();
  Plan result{{.at = at, .failed = lookup.incomplete()}};
  for (const auto& [unit, settings] : lookup.choices()) {
    if (const auto decision = settings->planner.decide(unit, at); decision.relevant) {
      add(result, statusOf(unit, decision, settings->planner, at));
    } else if (unit.workload != nullptr && !unit.workload->settings.empty()) {
      result.annotatedButLeftOut.insert(unit.workload->kind->resource());
    }
  }
  return result;
}

}  // namespace downscaler::operations
