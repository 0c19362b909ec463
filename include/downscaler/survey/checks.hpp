#pragma once

#include "downscaler/plan/lint.hpp"
#include "downscaler/survey/nodes.hpp"

namespace downscaler::survey {

struct Finding {
  Severity severity = Severity::Warning;
  std::string_view check;
  ObjectKey object;  ///< A Node's has no namespace.
  std::string message;
  std::string fix;
};

struct Diagnosis {
  std::vector<Finding> findings;
  std::set<std::string> notChecked;
};

/// Events older than this say nothing about the present.
inline constexpr Seconds recently = std::chrono::hours(1);

void checkHpas(const Census& census, Instant now, Diagnosis& diagnosis);

/// What is known of the daemon.
enum class DaemonState : std::uint8_t {
  Running,
  Stopped,
  Absent,   ///< None was found, though one may run from elsewhere.
  Unknown,  ///< We were not allowed to look.
};
struct Daemon {
  DaemonState state = DaemonState::Absent;
  std::optional<ObjectKey> deployment;
  bool lacksReadyPods = false;
};

void checkOptOuts(const std::vector<Subject>& subjects, const Census& census, Instant now, Diagnosis& diagnosis);
void checkSleepers(const std::vector<Subject>& subjects, const Census& census, const Daemon& daemon, Instant now,
                   Diagnosis& diagnosis);

void checkBackups(const std::vector<Subject>& subjects, const Census& census, Instant now, Diagnosis& diagnosis);
void checkUnmanagedPods(const Forecast& week, const Census& census, Diagnosis& diagnosis);

/// What keeps a request from waking a workload.
void checkRoutes(const std::vector<Subject>& subjects, const Census& census, Instant now, Diagnosis& diagnosis);

void checkNodes(const std::vector<NodeForecast>& nodes, double threshold, Diagnosis& diagnosis);

}  // namespace downscaler::survey
