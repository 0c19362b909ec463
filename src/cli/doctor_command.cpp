#include <fmt/core.h>

#include <algorithm>

#include "commands.hpp"
#include "examination.hpp"
#include "terminal.hpp"

namespace downscaler::cli {

int runDoctor(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"text", "json"});
  const Examination examination(arguments);
  const auto& findings = examination.diagnosis.findings;
  const auto errors =
      static_cast<std::size_t>(std::ranges::count(findings, plan::Severity::Error, &survey::Finding::severity));
  examination.tellLimits();
  if (output == "json") {
    printJson(examination.findingsAsJson());
  } else {
    const Terminal terminal(arguments.environment);
    for (const auto& finding : findings) {
      print(fmt::format("\n{} {}  {}\n  {}\n  Fix: {}\n",
                        terminal.paint(plan::nameOf(finding.severity), colourOf(finding.severity)), finding.check,
                        terminal.paint(finding.object.describe(), Colour::Bold), text::printable(finding.message),
                        text::printable(finding.fix)));
    }
    print(findings.empty() ? "No findings.\n"
                           : fmt::format("\n{}, {}\n", text::counted(errors, "error"),
                                         text::counted(findings.size() - errors, "warning")));
  }
  return errors > 0 ? exit_code::failed : exit_code::done;
}

}  // namespace downscaler::cli
