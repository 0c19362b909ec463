#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/schedule/parse.hpp"
#include "input/inquiry.hpp"

namespace downscaler::cli {
namespace {

void printHolidays(std::string_view calendar, const schedule::Calendar& holidays) {
  print(
      fmt::format("Calendar {}, in the coming year:{}\n", text::printable(calendar), holidays.empty() ? " none" : ""));
  for (const auto& [first, last, name] : holidays) {
    const auto weekday = static_cast<int>(std::chrono::weekday(first).iso_encoding()) - 1;
    print(fmt::format("  {} {}{}  {}\n", schedule::shortName(weekday), schedule::formatDay(first),
                      first == last ? "" : ".." + schedule::formatDay(last), text::printable(name)));
  }
}

bool asksACluster(const Arguments& arguments) {
  return !text::equalsIgnoringCase(arguments.text("daemon", "none"), "none") && !arguments.text("daemon").empty();
}

std::set<operations::LintFinding> rulesUnmatchedInCluster(const Arguments& arguments, const policy::RuleSet& ruleSet,
                                                          const operations::Manifests& manifests) {
  std::map<Symbol, Tags> labels;
  try {
    Cluster cluster(arguments);
    kube::runToEnd(&cluster.client, [&](kube::Pipeline& steps) { operations::loadNamespaceLabels(steps, labels); });
  } catch (const InputError&) {
    labels.clear();  // The daemon was among the files, and there is no kubeconfig.
  }
  if (!labels.empty())
    return operations::unmatchedRules(ruleSet, arguments.text("policy", "the daemon's policy"), labels, manifests);
  tell("Not checked: whether each rule matches a namespace, since the cluster's namespaces cannot be listed");
  return {};
}

}  // namespace

int runLint(const Arguments& arguments) {
  using operations::Manifests;
  const auto now = timeOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  auto paths = arguments.all("filename");
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  const auto policyPath = arguments.text("policy");
  if (paths.empty() && policyPath.empty() && arguments.all("calendar").empty() && !asksACluster(arguments))
    throw UsageError("name files or folders with -f, or give --policy, --calendar or --daemon");
  warnOfUnusedCluster(arguments);
  const Manifests manifests(paths, Manifests::Use::Linting);
  // The flaws of the policy file are findings here, and do not stop the command.
  auto withoutPolicy = arguments;
  withoutPolicy.flags.erase("policy");
  auto settings = settingsInForce(withoutPolicy, {.manifests = &manifests}, {});
  std::set<operations::LintFinding> flaws;
  if (!policyPath.empty()) {
    auto& planner = settings.daemons.front().planner;
    auto file = policy::parsePolicyFile(readSettingsFile(policyPath), planner.resolver().config());
    flaws = operations::findingsOf(file, policyPath);
    planner.setRuleSet(std::move(file.ruleSet));
  }
  tell("Settings: " + settings.origin);
  auto linted = operations::lint(manifests, settings.daemons.front(), now);
  linted.findings.merge(flaws);
  linted.findings.merge(operations::reviewHolidays(settings.daemons.front().config(),
                                                   arguments.text("policy", "the daemon's policy"), now));
  if (const auto& ruleSet = settings.daemons.front().config().ruleSet; ruleSet && asksACluster(arguments))
    linted.findings.merge(rulesUnmatchedInCluster(arguments, *ruleSet, manifests));
  const auto& findings = linted.findings;

  if (output == "json") {
    printJson(operations::toJson(linted));
  } else {
    const Terminal terminal(arguments.environment);
    for (const auto& [name, holidays] : linted.comingHolidays) printHolidays(name, holidays);
    for (const auto& [file, line, object, notice] : findings) {
      print(
          fmt::format("{}:{}: {}: {}\n", text::printable(file), line,
                      terminal.paint(nameOf(notice.severity), colourOf(notice.severity)),
                      text::printable(object.empty() ? notice.text() : fmt::format("{}: {}", object, notice.text()))));
    }
  }
  const auto errors =
      static_cast<std::size_t>(std::ranges::count_if(findings, &Notice::isError, &operations::LintFinding::notice));
  tell(fmt::format("{}, {}", text::counted(errors, "error"), text::counted(findings.size() - errors, "warning")));
  return exitCodeOf(errors > 0);
}

}  // namespace downscaler::cli
