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

operations::Selection selectionOf(const Arguments& arguments, const std::string& defaultNamespace) {
  operations::Selection selection{.targets = targetsOf(arguments.operands),
                                  .selector = arguments.read("selector", Selector::parse),
                                  .inheritsLabels = arguments.command->name == "report"};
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

double parseThreshold(std::string_view value) {
  const bool percent = value.ends_with('%');
  const auto share =
      parseNonNegative(text::trim(value.substr(0, value.size() - (percent ? 1 : 0)))) / (percent ? 100 : 1);
  if (share > 1) throw InputError("write a share like 0.5 or 50%");
  return share;
}

}  // namespace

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

Inquiry::Inquiry(const Arguments& arguments, Breadth breadth, Bare bare) : OpenSource(arguments) {
  auto selection = selectionOf(arguments, breadth == Breadth::OwnNamespace ? source().ownNamespace : "");
  if (bare == Bare::Namespace && selection.targets.empty() && !selection.selector) {
    for (const auto& name : selection.namespaces) selection.targets.push_back({.kind = "namespace", .name = name});
  }
  auto settings = settingsInForce(arguments, source(), selection.namespaces);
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
