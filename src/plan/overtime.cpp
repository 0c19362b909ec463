#include "overtime.hpp"

#include "downscaler/plan/replicas.hpp"
#include "rules.hpp"

namespace downscaler::plan {
namespace {

using outcome::Use;

/// What cannot be foreseen, and so counts only for a sleep that is already due.
std::optional<Use> presentUse(const Assessment& assessment, Instant edge) {
  for (const auto& job : assessment.activity->runningJobs) {
    if (!job.isOfCronJob || job.created < edge) return Use{.sort = Use::Sort::Job, .job = &job};
  }
  if (assessment.unit->unread.jobs) return Use{.sort = Use::Sort::JobsUnread};
  if (assessment.unit->inventory->observations().awaitsQuery) return Use{.sort = Use::Sort::QueryAwaited};
  return std::nullopt;
}

std::optional<Use> recentUse(const Assessment& assessment, schedule::Moment& moment) {
  const auto quietPeriod = assessment.config->quietPeriod;
  // A failure is saved in `last-active`, and is the better reason.
  const auto failedAt = assessment.unit->inventory->observations().queryFailedAt;
  if (failedAt && moment.before(*failedAt + quietPeriod)) return Use{.sort = Use::Sort::QueryFailed};
  for (const auto& signal : assessment.activity->signals) {
    // A deploy is dated by the server's clock, which may be a little ahead of ours.
    if (signal.sort == ActivitySignal::Sort::Wake || moment.before(signal.at - std::chrono::minutes(1))) continue;
    if (moment.before(signal.at + quietPeriod)) return Use{.sort = Use::Sort::Signal, .signal = &signal};
    break;
  }
  return std::nullopt;
}

bool hasOvertime(const Assessment& assessment) {
  return assessment.activity != nullptr && assessment.policy.overtime > Seconds(0);
}

}  // namespace

std::optional<Use> useInOvertime(const Assessment& assessment, schedule::Moment& moment) {
  if (!hasOvertime(assessment) || isAsleep(*assessment.unit)) return std::nullopt;
  const auto longest = assessment.policy.overtime;
  const auto edge = latestScheduleEdge(assessment, moment.now() - longest, moment.now());
  if (!edge || !edge->sleeps) return std::nullopt;

  auto use = edge->at <= assessment.observedAt ? presentUse(assessment, edge->at) : std::nullopt;
  if (!use) use = recentUse(assessment, moment);
  if (!use) return std::nullopt;
  use->latestEnd = edge->at + longest;
  moment.before(use->latestEnd);
  return use;
}

bool isNearOvertime(const Assessment& assessment, Instant now) {
  if (!hasOvertime(assessment)) return false;
  const auto edge =
      latestScheduleEdge(assessment, now - assessment.policy.overtime, now + assessment.config->quietPeriod);
  return edge && edge->sleeps;
}

}  // namespace downscaler::plan
