#pragma once

#include "downscaler/kube/pipeline.hpp"
#include "downscaler/operations/settings.hpp"
#include "downscaler/policy/policy_file.hpp"

namespace downscaler::operations {

struct LintFinding {
  std::string file;
  int line = 1;
  std::string object;
  Notice notice;

  auto operator<=>(const LintFinding&) const = default;
};

struct Linted {
  std::set<LintFinding> findings;
  schedule::Calendars comingHolidays;  ///< Of each calendar, for a year.
};

/// The flaws of a policy file.
std::set<LintFinding> findingsOf(const policy::PolicyFile& policy, const std::string& path);

/// Adds the steps that read every namespace's labels. Where that is not allowed, there are none.
void loadNamespaceLabels(kube::Pipeline& steps, std::map<Symbol, Tags>& labels);
/// The rules that match none of those namespaces, nor any in the files.
std::set<LintFinding> unmatchedRules(const policy::RuleSet& ruleSet, const std::string& path,
                                     std::map<Symbol, Tags> labels, const Manifests& manifests);

/// What is wrong or surprising in the files and calendars, those that could not be read included.
Linted lint(const Manifests& manifests, Settings& settings, Instant now);

/// Those of the flag and of the policy.
std::set<LintFinding> reviewHolidays(const policy::Config& config, const std::string& policyPath, Instant now);

}  // namespace downscaler::operations
