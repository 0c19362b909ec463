#pragma once

#include "downscaler/operations/settings.hpp"

namespace downscaler::operations {

struct LintFinding {
  std::string file;
  int line = 1;
  plan::Severity severity = plan::Severity::Error;
  std::string object;
  Notice notice;

  auto operator<=>(const LintFinding&) const = default;
};

/// What is wrong or surprising in the files, those that could not be read included.
std::set<LintFinding> lint(const Manifests& manifests, Settings& settings, Instant now);

}  // namespace downscaler::operations
