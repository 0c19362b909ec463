#include "downscaler/operations/examine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/operations/statuses.hpp"

namespace downscaler::operations {
namespace {

std::optional<workload::ObjectKey> deploymentOf(const Settings& daemon) {
  const auto name = text::split(daemon.config().filters.ownDeployment, '/');
  if (name.size() != 2) return std::nullopt;
  return workload::ObjectKey{Symbol(name.front()), Symbol("Deployment.apps"), std::string(name.back())};
}

survey::Daemon daemonOf(const SettingsInForce& settings) {
  const bool unknown = !settings.complete() && settings.state != survey::DaemonState::Stopped;
  return {unknown ? survey::DaemonState::Unknown : settings.state, deploymentOf(settings.daemons.front()),
          settings.lacksReadyPods};
}

std::map<std::string, std::size_t> kindsLeftOut(const std::vector<survey::Subject>& subjects) {
  std::map<std::string, std::size_t> counts;
  for (const auto& subject : subjects) {
    const auto& unit = subject.unit;
    const auto* record = unit.workload;
    if (record == nullptr || record->included || record->finished || !record->ownerType.empty() ||
        record->kind->plural.empty())
      continue;
    const bool runsPods =
        record->podTemplate != 0 || record->kind->strategy == workload::Strategy::Count || record->kind->savesJson;
    if (runsPods && subject.planner->resolver().config().filters.scopeOf(unit.key.ns.view()) == policy::Scope::Inside)
      ++counts[record->kind->plural];
  }
  return counts;
}

void checkCalendars(const Settings& settings, survey::Diagnosis& diagnosis) {
  for (const auto& [file, warnings] : settings.calendars) {
    for (const auto& [code, message, fix, severity] : warnings) {
      if (code == Code::LeftOutEvents) continue;
      diagnosis.findings.push_back(
          {severity, nameOf(code), {.type = Symbol("Calendar"), .name = file.name}, message, fix});
    }
  }
}

void checkRejectedFiles(const Settings& daemon, survey::Diagnosis& diagnosis) {
  const workload::ObjectKey published{Symbol(daemon.options.mirror.controlNamespace), Symbol("ConfigMap"),
                                      std::string(controller::settingsName)};
  for (const auto& file : daemon.rejected) {
    diagnosis.findings.push_back(
        {Severity::Error, "rejected-file", deploymentOf(daemon).value_or(published),
         fmt::format("the daemon rejects its {}, and goes by the last good one: {}", file.name, file.describe()),
         file.name == controller::SettingsFiles::kindsName ? "fix the file, and restart the daemon"
                                                           : "fix the file; the daemon reads it again by itself"});
  }
}

void checkRules(const Lookup& lookup, const Settings& daemon, survey::Diagnosis& diagnosis) {
  const auto& ruleSet = daemon.config().ruleSet;
  if (!ruleSet || !lookup.selection().namespaces.empty() || lookup.incomplete()) return;
  std::map<Symbol, Tags> labels;
  for (const auto& ns : lookup.namespaces()) {
    const auto* record = lookup.findNamespace(ns);
    if (record == nullptr) return;
    labels.emplace(ns, record->labels);
  }
  for (const auto* rule : ruleSet->matchingNoneOf(labels)) {
    const auto [code, message, fix, severity] = policy::matchesNoNamespace(*rule);
    diagnosis.findings.push_back({severity, nameOf(code), {.type = Symbol("Rule"), .name = rule->name}, message, fix});
  }
}

void checkCronJobs(const std::vector<survey::Subject>& subjects, Instant now, survey::Diagnosis& diagnosis) {
  for (const auto& subject : subjects) {
    if (const auto notice = subject.planner->missedRunsOf(subject.unit, now))
      diagnosis.findings.push_back(
          {Severity::Warning, nameOf(notice->code), subject.unit.key, notice->message, notice->fix});
  }
}

void checkPeers(const std::vector<survey::Subject>& subjects, survey::Diagnosis& diagnosis) {
  for (const auto& subject : subjects) {
    const auto& key = subject.unit.key;
    const auto* record = subject.unit.workload;
    if (record == nullptr || !record->runsPeer() ||
        subject.planner->resolver().config().filters.isSelf(key.kind(), key.ns.view(), key.name))
      continue;
    diagnosis.findings.push_back(
        {Severity::Warning, "other-downscaler", key,
         fmt::format(
             "it runs {}, so two daemons may scale the same workloads; what it puts down is left to it wherever "
             "this one has no schedule",
             record->program->name),
         "give each namespace to one of them, and scale this to 0 once it has none left"});
  }
}

/// A daemon writes the status before it puts anything down, so its sleepers show where one should be.
void checkStatuses(const Lookup& lookup, const std::vector<Choice>& choices, survey::Diagnosis& diagnosis) {
  const auto* statuses = lookup.source().statuses;
  if (statuses == nullptr || lookup.settings().state != survey::DaemonState::Running || lookup.settings().dryRun)
    return;
  std::set<Symbol> missing;
  for (const auto& [unit, settings] : choices) {
    if (unit.key.ns.empty() || !statuses->mayRead(unit.key.ns) || !statuses->in(unit.key.ns).empty()) continue;
    for (const auto* record : unit.records()) {
      const auto applied = record->saved.applied();
      if (applied && applied->by == settings->options.mirror.controlNamespace) missing.insert(unit.key.ns);
    }
  }
  for (const auto& ns : missing) {
    diagnosis.findings.push_back(
        {Severity::Warning,
         "missing-status",
         {ns, Symbol("ConfigMap"), std::string(controller::statusName)},
         "the daemon has put workloads here to sleep, but has written no status, so there is no history and no second "
         "copy of their sizes",
         "look for \"status\" in the daemon's log; a quota, an admission policy or a missing right may refuse it"});
  }
}

std::vector<Survey::SleeplessWorkload> sleeplessIn(const survey::Forecast& week) {
  std::vector<Survey::SleeplessWorkload> sleepless;
  for (const auto& [key, forecast] : week.workloads) {
    if (!forecast.whyAwake.empty() && forecast.daytime() != workload::Resources{})
      sleepless.push_back({forecast.subject->unit.key, forecast.daytime(), forecast.whyAwake});
  }
  std::ranges::stable_sort(sleepless, std::greater(),
                           [](const auto& one) { return std::pair(one.requests.cores, one.requests.bytes); });
  return sleepless;
}

/// It sleeps, and nothing shows what its pods request or what it costs.
bool cannotBeSized(const survey::WorkloadForecast& forecast) {
  const auto& kind = *forecast.subject->unit.workload->kind;
  const bool isOperators =
      kind.countsAsOne() || (kind.strategy == workload::Strategy::Count && kind.group != "apps" && !kind.isDeployed);
  return isOperators && forecast.whyAwake.empty() && forecast.daytimeReplicas > 0 &&
         forecast.daytime() == workload::Resources{};
}

void noteAssumptions(const survey::Forecast& week, Survey& survey) {
  constexpr std::size_t mostNamed = 5;
  std::vector<std::string> names;
  std::vector<std::string> withMistypedCost;
  std::set<std::string> unknownKeys;
  bool mayFallIdle = false;
  for (const auto& [key, forecast] : week.workloads) {
    const auto& subject = *forecast.subject;
    subject.planner->forEachSetting(subject.unit, [&](const policy::Entry& entry) {
      mayFallIdle =
          mayFallIdle || (entry.key == policy::Key::IdleAfter && entry.source.level != policy::Level::Default);
    });
    const auto policy = subject.planner->policyOf(subject.unit);
    if (std::ranges::count(policy->problems, policy::annotationOf(policy::Key::HourlyCost),
                           &policy::Problem::annotation) > 0)
      withMistypedCost.push_back(key.describe());
    for (const auto& problem : policy->problems) {
      if (problem.code == Code::UnknownKey)
        unknownKeys.insert(fmt::format("{} on {}", text::quote(problem.annotation), problem.source.describe()));
    }
    if (!cannotBeSized(forecast)) continue;
    survey.notSized.push_back(key);
    names.push_back(key.describe());
  }
  if (!names.empty())
    survey.caveats.push_back(fmt::format(
        "Not sized, and so counted as freeing nothing: {}. To count one, annotate it with downscaler/hourly-cost.",
        text::joinSome(names, mostNamed)));
  if (!withMistypedCost.empty())
    survey.caveats.push_back(
        fmt::format("The downscaler/hourly-cost of {} is not counted. To see why, run `downscaler status -A`.",
                    text::joinSome(withMistypedCost, mostNamed)));
  if (!unknownKeys.empty())
    survey.caveats.push_back(fmt::format("Ignored, since there is no such setting: {}.",
                                         text::joinSome({unknownKeys.begin(), unknownKeys.end()}, mostNamed)));
  if (mayFallIdle)
    survey.caveats.emplace_back(
        "Under idle-after, the forecast assumes that what sleeps for idleness now stays idle, and that all else stays "
        "in use.");
}

std::vector<survey::Subject> subjectsOf(const std::vector<Choice>& choices,
                                        std::optional<Instant> toldAt = std::nullopt) {
  std::vector<survey::Subject> subjects;
  subjects.reserve(choices.size());
  for (const auto& choice : choices) {
    const auto& options = choice.settings->options;
    const auto* told = toldAt ? choice.told(*toldAt) : nullptr;
    subjects.push_back(
        {.unit = choice.unit,
         .planner = &choice.settings->planner,
         .readyTimeout = options.readyTimeout,
         .heedsPods = options.mirror.podForceUptime,
         .activator = choice.settings->activator,
         .hidden = choice.hidden(),
         .told = told != nullptr ? std::optional(verdictNow(*told, choice.unit, *toldAt)) : std::nullopt});
  }
  return subjects;
}

}  // namespace

std::optional<survey::NamespaceForecast> forecastOf(const Lookup& lookup, const Symbol& ns, Instant at) {
  auto choices = lookup.choices(ns);
  for (auto& choice : choices) choice.unit.forcingPod = nullptr;  // It is gone long before the week is.
  const auto subjects = subjectsOf(choices);
  const auto week = survey::forecastWeek(subjects, {}, at, std::chrono::floor<std::chrono::hours>(at));
  return week.namespaces.empty() ? std::nullopt : std::optional(week.namespaces.begin()->second);
}

Survey examine(const Lookup& lookup, const SurveyInput& input, const SurveyOptions& options) {
  const auto& source = lookup.source();
  const auto& selection = lookup.selection();
  const auto& census = input.census;
  Survey result{.settingsFrom = lookup.settings().origin,
                .diagnosis = {.notChecked = input.notChecked},
                .start = options.at,
                .firstHour = options.firstHour};
  auto& diagnosis = result.diagnosis;
  if (lookup.incomplete()) diagnosis.notChecked.insert("some workloads or namespaces: they could not be read");
  checkSlices(lookup, input.slices, diagnosis);
  const auto choices = lookup.choices();
  const auto subjects = subjectsOf(choices, options.at);

  auto week = survey::forecastWeek(subjects, census, options.at, options.firstHour);
  survey::checkHpas(census, options.at, diagnosis);
  if (selection.selector) {
    std::erase_if(diagnosis.findings, [&](const survey::Finding& finding) {
      const auto hpa = census.hpas.find(finding.object);
      return hpa == census.hpas.end() || !week.workloads.contains(hpa->second.target);
    });
  }
  survey::checkSleepers(subjects, census, daemonOf(lookup.settings()), options.at, diagnosis);
  survey::checkOptOuts(subjects, census, options.at, diagnosis);
  survey::checkRoutes(subjects, census, options.at, diagnosis);
  checkCronJobs(subjects, options.at, diagnosis);
  checkPeers(subjects, diagnosis);
  checkStatuses(lookup, choices, diagnosis);
  survey::checkBackups(subjects, census, options.at, diagnosis);
  if (!selection.selector) survey::checkUnmanagedPods(week, census, diagnosis);
  if (!lookup.settings().complete())
    diagnosis.notChecked.insert(
        "the daemon's schedules: its settings could not be read, so the forecast may miss sleep");
  if (!lookup.settings().found()) result.notCounted = kindsLeftOut(subjects);
  if (!selection.namespaces.empty() || selection.selector) {
    diagnosis.notChecked.insert("node-pinned: it needs every namespace and workload");
  } else if (census.kindsRead.contains("Pod") && census.kindsRead.contains("Node")) {
    result.nodes = survey::nodesAtNight(census, week, options.nodeThreshold);
    survey::checkNodes(*result.nodes, options.nodeThreshold, diagnosis);
  }
  for (const auto& daemon : lookup.settings().daemons) {
    checkCalendars(daemon, diagnosis);
    checkRules(lookup, daemon, diagnosis);
    checkRejectedFiles(daemon, diagnosis);
  }
  std::ranges::stable_sort(diagnosis.findings, {},
                           [](const survey::Finding& finding) { return std::tie(finding.severity, finding.object); });
  result.failed = source.manifests != nullptr && !source.manifests->unreadable().empty();
  for (const auto& subject : subjects) {
    if (subject.unit.ns != nullptr) result.labels.try_emplace(subject.unit.key.ns, subject.unit.ns->labels);
  }
  noteAssumptions(week, result);
  result.quietest = week.quietest;
  result.sleepless = sleeplessIn(week);
  result.namespaces = std::move(week.namespaces);
  return result;
}

}  // namespace downscaler::operations
