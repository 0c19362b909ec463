#include <fmt/core.h>

#include <algorithm>

#include "commands/commands.hpp"
#include "downscaler/operations/json.hpp"
#include "input/inquiry.hpp"

namespace downscaler::cli {

int runLint(const Arguments& arguments) {
  using operations::Manifests;
  const auto now = timeOf(arguments);
  const auto output = outputOf(arguments, {"text", "json"});
  auto paths = arguments.all("filename");
  paths.insert(paths.end(), arguments.operands.begin(), arguments.operands.end());
  if (paths.empty()) throw UsageError("name files or folders with -f");
  warnOfUnusedCluster(arguments);
  const Manifests manifests(paths, Manifests::Use::Linting);
  auto settings = settingsInForce(arguments, {.manifests = &manifests}, {});
  tell("Settings: " + settings.origin);
  const auto findings = operations::lint(manifests, settings.daemons.front(), now);

  if (output == "json") {
    printJson(operations::toJson(findings));
  } else {
    const Terminal terminal(arguments.environment);
    for (const auto& [file, line, severity, object, notice] : findings) {
      print(fmt::format(
          "{}:{}: {}: {}\n", text::printable(file), line, terminal.paint(plan::nameOf(severity), colourOf(severity)),
          text::printable(object.empty() ? notice.text() : fmt::format("{}: {}", object, notice.text()))));
    }
  }
  const auto errors =
      static_cast<std::size_t>(std::ranges::count(findings, plan::Severity::Error, &operations::LintFinding::severity));
  tell(fmt::format("{}, {}", text::counted(errors, "error"), text::counted(findings.size() - errors, "warning")));
  return exitCodeOf(errors > 0);
}

}  // namespace downscaler::cli
