#include "input/inquiry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "output/local_time.hpp"

namespace downscaler::cli {
namespace {

using operations::Target;

// Takes `deploy/web sts/db` or `deploy web api`.
std::vector<Target> targetsOf(const std::vector<std::string>& operands) {
  std::vector<Target> targets;
  const bool oneKind = operands.size() > 1 && operands.front().find('/') == std::string::npos;
  for (const auto& operand : std::span(operands).subspan(oneKind ? 1 : 0)) {
    const auto word = text::lower(oneKind ? fmt::format("{}/{}", operands.front(), operand) : operand);
    const auto parts = text::split(word, '/');
    if (parts.empty() || parts.size() > 2)
      throw UsageError(fmt::format("{}: write KIND/NAME, like deploy/web", text::quote(operand)));
    targets.push_back({.kind = std::string(parts.front()), .name = std::string(parts.size() == 2 ? parts.back() : "")});
  }
  if (std::ranges::any_of(targets, &Target::isNamespace) && !std::ranges::all_of(targets, &Target::isNamespace)) {
    throw UsageError("name either namespaces or workloads, not both");
  }
  return targets;
}

double parseThreshold(std::string_view value) {
  const bool percent = value.ends_with('%');
  const auto share =
      parseNonNegative(text::trim(value.substr(0, value.size() - (percent ? 1 : 0)))) / (percent ? 100 : 1);
  if (share > 1) throw InputError("write a share like 0.5 or 50%");
  return share;
}

/// A namespace's status tells nothing of what is cluster-scoped, as a user's kind may be.
bool namesOnlyKindsOf(const operations::Selection& selection, const workload::Kinds& kinds) {
  return std::ranges::all_of(selection.targets, [&](const Target& target) {
    const auto* kind = kinds.named(target.kind);
    return kind != nullptr && !kind->clusterScoped && !kind->isUsers;
  });
}

}  // namespace

operations::Selection selectionOf(const Arguments& arguments, const std::string& defaultNamespace) {
  operations::Selection selection{
      .targets = targetsOf(arguments.operands),
      .selector = arguments.read("selector", Selector::parse),
      .inheritsLabels = arguments.command->name == "report" || arguments.command->name == "suggest"};
  const bool allNamespaces = selection.namesNamespaces() && selection.targets.front().name.empty();
  if (allNamespaces) selection.namespaceSelector.swap(selection.selector);
  auto& names = selection.namespaces;
  for (const auto& target : selection.targets) {
    if (target.isNamespace() && !target.name.empty()) names.insert(target.name);
  }
  if (!names.empty() || arguments.isOn("all-namespaces")) return selection;
  if (!defaultNamespace.empty() && !allNamespaces) names.insert(defaultNamespace);
  names = arguments.read("namespace", parseNamespaces).value_or(names);
  return selection;
}

bool isWhatIf(const Arguments& arguments) {
  return text::lower(arguments.text("daemon")) == "none" || std::ranges::any_of(arguments.flags, [](const auto& flag) {
           return flag.first == "filename" || flag.first == "at" || (isSetting(flag.first) && flag.second.wasTyped());
         });
}

std::string chosenDaemonOf(const Arguments& arguments) {
  const auto choice = text::lower(arguments.text("daemon"));
  return choice.find('/') == std::string::npos ? "" : choice.substr(0, choice.find('/'));
}

OpenSource::OpenSource(const Arguments& arguments) {
  if (!arguments.isOn("watch")) source_.onObjectRead = [this] { progress_.count(); };
  const auto files = arguments.all("filename");
  if (files.empty()) {
    source_.client = &cluster_.emplace(arguments).client;
    source_.ownNamespace = cluster_->transport.access().ns;
    source_.live = arguments.isOn("watch");
    return;
  }
  source_.manifests = &manifests_.emplace(files);
  warnOfUnusedCluster(arguments);
}

plan::Evidence OpenSource::evidenceFor(const std::vector<operations::UnitStatus>& units) const {
  plan::Evidence evidence;
  run([&](kube::Pipeline& steps) { operations::loadEvidence(steps, source_, units, evidence); });
  return evidence;
}

operations::Statuses& OpenSource::readStatuses(operations::Statuses::Options options) {
  options.live = source_.live;
  source_.statuses =
      manifests_ ? &statuses_.emplace(*manifests_) : &statuses_.emplace(*source_.client, std::move(options));
  awaitStatuses();
  return *statuses_;
}

void OpenSource::awaitStatuses() const {
  if (source_.client != nullptr) source_.client->loop().runUntil([this] { return statuses_->loaded(); });
}

Inquiry::Inquiry(const Arguments& arguments, Breadth breadth, StatusUse use, Bare bare) : OpenSource(arguments) {
  auto selection = selectionOf(arguments, breadth == Breadth::OwnNamespace ? source().ownNamespace : "");
  if (bare == Bare::Namespace && selection.targets.empty() && !selection.selector) {
    for (const auto& name : selection.namespaces) selection.targets.push_back({.kind = "namespace", .name = name});
  }
  auto* statuses = use == StatusUse::None ? nullptr : &readStatuses({selection.namespaces, chosenDaemonOf(arguments)});
  auto fromStatuses =
      use == StatusUse::Decisions ? operations::settingsFrom(*statuses, selection.namespaces) : std::nullopt;
  if (fromStatuses && !namesOnlyKindsOf(selection, fromStatuses->daemons.front().kinds)) fromStatuses.reset();
  auto settings = fromStatuses ? std::move(*fromStatuses) : settingsInForce(arguments, source(), selection.namespaces);
  if (fromStatuses && source().live) settings.daemons.front().options.mirror.onlyThese.reset();
  if (!fromStatuses && statuses != nullptr) {
    for (const auto& daemon : settings.daemons) statuses->addDaemonIn(daemon.options.mirror.controlNamespace);
    awaitStatuses();
  }
  // `doctor` makes findings of the rest.
  for (const auto& daemon : settings.daemons) {
    for (auto [file, warnings] : daemon.calendars) {
      std::erase_if(warnings, [&](const Notice& one) {
        return arguments.command->name == "doctor" && one.code != Code::LeftOutEvents;
      });
      controller::logWarnings(file, warnings);
    }
  }
  try {
    lookup_.emplace(source(), std::move(selection), std::move(settings));
  } catch (const InputError& error) {
    throw UsageError(error.what());
  }
}

void Inquiry::tellOfSource(const Arguments& arguments, std::span<const operations::UnitStatus> units, Instant at) {
  wipeProgress();
  tell("Settings: " + lookup_->settings().origin);
  if (source().client != nullptr && arguments.find("at") != nullptr && at < wallClock() - std::chrono::minutes(1))
    tell(
        "This is not history. It is what today's objects and settings would give at that time. For what really "
        "happened, run `downscaler history`.");
  const auto unknown = std::ranges::find(units, plan::State::Unknown, &plan::Intent::state);
  if (source().statuses == nullptr || units.empty() || (unknown == units.end() && lookup_->settings().complete()))
    return;
  const auto& ns = (unknown != units.end() ? *unknown : units.front()).key.ns;
  if (const auto why = ns.empty() ? "" : source().statuses->whyNoneIn(ns); !why.empty())
    tell(fmt::format("This shows only what is noted on sleeping workloads: {}.", why));
}

operations::Survey surveyFor(const Arguments& arguments, Inquiry& inquiry) {
  const auto at = timeOf(arguments);
  const Seconds intoHour((std::stoi(formatLocal(at, "%M")) * 60) + std::stoi(formatLocal(at, "%S")));
  const operations::SurveyOptions options{
      .at = at,
      .firstHour = at - intoHour,
      .nodeThreshold = arguments.read("node-threshold", parseThreshold).value_or(0.5)};
  operations::SurveyInput input;
  inquiry.run([&](kube::Pipeline& steps) { operations::loadSurvey(steps, inquiry.lookup(), input); });
  auto survey = operations::examine(inquiry.lookup(), input, options);
  inquiry.wipeProgress();
  tell("Settings: " + survey.settingsFrom);
  for (const auto& note : survey.diagnosis.notChecked) tell("Not checked: " + note);
  return survey;
}

}  // namespace downscaler::cli
