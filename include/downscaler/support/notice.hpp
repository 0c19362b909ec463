#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace downscaler {

/// What a warning is about. The names are in JSON output, so they never change.
enum class Code : std::uint8_t {
  InvalidValue,
  UnreadableState,

  UnknownKey,
  IgnoredSetting,
  EmptySpan,
  AlwaysExcluded,
  DiffersFromPeer,
  OverlappingPeriods,
  MissingDependency,
  DependencyCycle,
  DependencyAsleep,

  TwoAutoscalers,
  MissingScaledObject,
  ExcludedAutoscaler,
  DeletesVolumes,
  DeletesData,
  BreaksQuorum,
  UnfinishedRollout,
  PeakUnderKeda,
  UnusableField,
  BelowMinimum,
  HostsDaemon,
  PortTaken,

  Locked,
  OptOutTooLong,
  RevivedOverride,
  NoActivator,
  NoActivityQuery,
  NeverInQuery,
  EssentialWorkload,
  PlatformWorkload,
  UnservedService,
  RefusedByNetworkPolicy,
  KeepsWaking,
  Fight,
  Admission,
  WriteFailed,
  NotReady,
  StillRunning,
  WaitTimedOut,
  Stranded,

  MissingPermission,
  MissingKind,
  ReadFailed,
  SilentDaemon,
  UnreadableLedger,

  LeftOutEvents,
  UnreadableEvent,
  ExpiredCalendar,
  ManyHolidays,
  UnreadableFile,
  MisplacedSetting,
  UnquotedValue,
  PastSpan,
  OvernightSpan,
  NeverWakes,
  RunsInDowntime,
  HiddenRule,
  UnmatchedRule,
  ConflictingSettings,
};

/// Like `invalid-value`.
std::string_view nameOf(Code code);
std::optional<Code> codeNamed(std::string_view name);
/// The reason of its Event; empty if it gets none.
std::string_view eventReasonOf(Code code);

enum class Severity : std::uint8_t { Error, Warning, Info };
std::string_view nameOf(Severity severity);

/// Something that a person should know, and what they can do about it.
struct Notice {
  Code code = Code::InvalidValue;
  std::string message;
  std::string fix;
  Severity severity = Severity::Warning;

  /// False for a doubt, and for what only takes time, such as a pod that is starting.
  [[nodiscard]] bool isError() const { return severity == Severity::Error; }
  /// The message and the fix as one sentence.
  [[nodiscard]] std::string text() const { return fix.empty() ? message : message + "; " + fix; }
  auto operator<=>(const Notice&) const = default;
};

}  // namespace downscaler
