#include "downscaler/support/notice.hpp"

#include <algorithm>
#include <array>

namespace downscaler {
namespace {

struct Row {
  Code code;
  std::string_view name;
  std::string_view eventReason;
};

constexpr auto rows = std::to_array<Row>({
    {Code::InvalidValue, "invalid-value", "InvalidConfiguration"},
    {Code::UnreadableState, "unreadable-state", "InvalidConfiguration"},
    {Code::UnknownKey, "unknown-key", "SuspiciousConfiguration"},
    {Code::IgnoredSetting, "ignored-setting", "SuspiciousConfiguration"},
    {Code::EmptySpan, "empty-span", "SuspiciousConfiguration"},
    {Code::AlwaysExcluded, "always-excluded", "SuspiciousConfiguration"},
    {Code::DiffersFromPeer, "differs-from-peer", "SuspiciousConfiguration"},
    {Code::OverlappingPeriods, "overlapping-periods", "SuspiciousConfiguration"},
    {Code::MissingDependency, "missing-dependency", "SuspiciousConfiguration"},
    {Code::DependencyCycle, "dependency-cycle", "SuspiciousConfiguration"},
    {Code::DependencyAsleep, "dependency-asleep", "SuspiciousConfiguration"},
    {Code::TwoAutoscalers, "two-autoscalers", "ScaleRefused"},
    {Code::MissingScaledObject, "missing-scaled-object", "ScaleRefused"},
    {Code::ExcludedAutoscaler, "excluded-autoscaler", "ScaleRefused"},
    {Code::DeletesVolumes, "deletes-volumes", "ScaleRefused"},
    {Code::DeletesData, "deletes-data", "ScaleRefused"},
    {Code::BreaksQuorum, "breaks-quorum", "ScaleRefused"},
    {Code::UnfinishedRollout, "unfinished-rollout", "ScaleRefused"},
    {Code::PeakUnderKeda, "peak-under-keda", "ScaleRefused"},
    {Code::UnusableField, "unusable-field", "ScaleRefused"},
    {Code::BelowMinimum, "below-minimum", "ScaleRefused"},
    {Code::HostsDaemon, "hosts-daemon", "ScaleRefused"},
    {Code::PortTaken, "port-taken", "PortChanged"},
    {Code::Locked, "locked", "SuspiciousConfiguration"},
    {Code::OptOutTooLong, "opt-out-too-long", "SuspiciousConfiguration"},
    {Code::RevivedOverride, "revived-request", "SuspiciousConfiguration"},
    {Code::NoActivator, "no-activator", "SuspiciousConfiguration"},
    {Code::NoActivityQuery, "no-activity-query", "SuspiciousConfiguration"},
    {Code::NeverInQuery, "never-in-query", "SuspiciousConfiguration"},
    {Code::EssentialWorkload, "essential-workload", "SuspiciousConfiguration"},
    {Code::PlatformWorkload, "platform-workload", "SuspiciousConfiguration"},
    {Code::UnservedService, "unserved-service", "CannotWakeOnRequest"},
    {Code::RefusedByNetworkPolicy, "refused-by-network-policy", "CallerRefused"},
    {Code::KeepsWaking, "keeps-waking", "KeepsWaking"},
    {Code::Fight, "fight", "StandingDown"},
    {Code::Admission, "admission", "ScaleFailed"},
    {Code::WriteFailed, "write-failed", "ScaleFailed"},
    {Code::NotReady, "not-ready", "NotReady"},
    {Code::StillRunning, "still-running", "StillRunning"},
    {Code::WaitTimedOut, "wait-timed-out", "NotReady"},
    {Code::Stranded, "stranded"},  // It is outside our scope, where we write nothing, Events included.
    {Code::MissingPermission, "missing-permission"},
    {Code::MissingKind, "missing-kind"},
    {Code::ReadFailed, "read-failed"},
    {Code::SilentDaemon, "silent-daemon"},
    {Code::UnreadableLedger, "unreadable-ledger"},
    {Code::LeftOutEvents, "left-out-events"},
    {Code::UnreadableEvent, "unreadable-event"},
    {Code::ExpiredCalendar, "expired-calendar"},
    {Code::ManyHolidays, "many-holidays"},
    {Code::UnreadableFile, "unreadable-file", "InvalidConfiguration"},
    {Code::MisplacedSetting, "misplaced-setting"},
    {Code::UnquotedValue, "unquoted-value"},
    {Code::PastSpan, "past-span"},
    {Code::OvernightSpan, "overnight-span"},
    {Code::NeverWakes, "never-wakes"},
    {Code::RunsInDowntime, "runs-in-downtime"},
    {Code::HiddenRule, "hidden-rule"},
    {Code::UnmatchedRule, "unmatched-rule"},
    {Code::ConflictingSettings, "conflicting-settings"},
});
static_assert(rows.size() == static_cast<std::size_t>(Code::ConflictingSettings) + 1);

const Row& rowOf(Code code) { return *std::ranges::find(rows, code, &Row::code); }

}  // namespace

std::string_view nameOf(Code code) { return rowOf(code).name; }
std::optional<Code> codeNamed(std::string_view name) {
  const auto* row = std::ranges::find(rows, name, &Row::name);
  return row != rows.end() ? std::optional(row->code) : std::nullopt;
}

std::string_view nameOf(Severity severity) {
  if (severity == Severity::Info) return "info";
  return severity == Severity::Error ? "error" : "warning";
}

std::string_view eventReasonOf(Code code) { return rowOf(code).eventReason; }

}  // namespace downscaler
