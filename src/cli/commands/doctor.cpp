#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"

namespace downscaler::cli {

int runDoctor(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"text", "json"});
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything,
                  arguments.find("at") == nullptr ? Inquiry::StatusUse::Additions : Inquiry::StatusUse::None);
  const auto result = surveyFor(arguments, inquiry);
  for (const auto& ns : inquiry.lookup().selection().namespaces) {
    if (inquiry.lookup().choices(Symbol(ns)).empty()) log::warning("no workload was found in namespace " + ns);
  }
  const auto& findings = result.diagnosis.findings;
  const auto errors =
      static_cast<std::size_t>(std::ranges::count(findings, Severity::Error, &survey::Finding::severity));
  if (output == "json") {
    printJson(operations::findingsAsJson(result));
  } else {
    const Terminal terminal(arguments.environment);
    for (const auto& finding : findings) {
      print(fmt::format("\n{} {}  {}\n  {}\n  Fix: {}\n",
                        terminal.paint(nameOf(finding.severity), colourOf(finding.severity)), finding.check,
                        terminal.paint(finding.object.describe(), Colour::Bold), text::printable(finding.message),
                        text::printable(finding.fix)));
    }
    const auto* clean = result.diagnosis.notChecked.empty() ? "No findings.\n" : "No findings in what was checked.\n";
    print(findings.empty() ? clean
                           : fmt::format("\n{}, {}\n", text::counted(errors, "error"),
                                         text::counted(findings.size() - errors, "warning")));
  }
  return exitCodeOf(errors > 0 || result.failed);
}

}  // namespace downscaler::cli
