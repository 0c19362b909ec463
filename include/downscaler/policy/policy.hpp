#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "downscaler/policy/filters.hpp"
#include "downscaler/policy/override.hpp"
#include "downscaler/policy/rule_set.hpp"
#include "downscaler/schedule/holidays.hpp"
#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/notice.hpp"
#include "downscaler/support/tags.hpp"

namespace downscaler::policy {

/// A value as it was written. It points into the annotations or the Config that it came from.
struct Entry {
  Key key = Key::Uptime;
  std::string_view text;
  Source source;
  std::string_view annotation;  ///< As it is spelt, if it is one.

  /// Without the prefix.
  [[nodiscard]] std::string_view name() const {
    return key == Key::Wake ? annotation.substr(keyPrefix.size()) : nameOf(key);
  }
  /// Like `uptime Mon-Fri 08:00-18:00 UTC, from namespace shop`.
  [[nodiscard]] std::string describe() const;
};

struct Spans : Entry {
  std::shared_ptr<const schedule::Schedule> schedule;
};

/// An object is excluded while any of these matches.
using Exclusion = std::vector<Spans>;

enum class Direction : std::uint8_t { Up, Down, Neither };

struct Period {
  Direction direction = Direction::Neither;
  Instant end;
};

struct Amount {
  std::int64_t number = 0;
  bool percent = false;
};

/// A workload, like `statefulset/db`.
struct Reference {
  std::string ns;  ///< Empty for the same namespace, or for a cluster-scoped kind.
  std::string kind;
  std::string name;
};

/// Its message names the key and the value.
struct Problem : Notice {
  Source source;
  std::string annotation;

  [[nodiscard]] bool invalidates() const { return code == Code::InvalidValue; }
};

/// What every unit starts from: the flags, the environment and the policy file.
struct Config {
  struct Global {
    std::string text;
    Level level = Level::Flag;
    std::string name;
  };

  std::map<Key, Global> globals;
  schedule::Defaults spanDefaults;
  schedule::Calendars calendars;
  Filters filters;
  /// Only what has `exclude: "false"` is scaled.
  bool explicitInclude = false;
  std::string deploymentTimeAnnotation;
  std::optional<RuleSet> ruleSet;
  bool podsForceOwnNamespaceOnly = false;
  bool lacksActivator = false;  ///< Known only from a daemon's own settings.
  bool hasActivityQuery = false;
  Seconds quietPeriod = std::chrono::minutes(15);  ///< For how long some use keeps a namespace in overtime.
};

/// The settings in force for one unit.
struct Policy {
  Spans uptime;
  Spans downtime;
  Spans upscalePeriod;
  Spans downscalePeriod;
  Spans forceUptime;
  Spans forceDowntime;
  Amount replicas;
  std::optional<std::int64_t> maxReplicas;  ///< Set where `downtime-max-replicas` is a number.
  bool keepMaxReplicas = false;
  Seconds gracePeriod = std::chrono::minutes(15);
  bool upscaleExcluded = true;
  bool scaleChildren = false;
  bool allowVolumeDeletion = false;
  bool disposableData = false;
  Exclusion exclusion;
  std::vector<Override> overrides;                     ///< From the nearest object outwards.
  std::shared_ptr<const schedule::Holidays> holidays;  ///< Null where none apply.
  schedule::Zone holidayZone;
  Seconds wakeAhead{};
  bool learnsWakeAhead = false;  ///< `auto`.
  std::vector<Reference> wakeAfter;
  std::vector<Reference> wakeAfterOfRule;  ///< Only where an annotation has taken its place.
  Seconds wakeAfterTimeout = std::chrono::minutes(10);
  Spans peak;
  std::int64_t peakReplicas = 0;
  double hourlyCost = 0;

  /// Each is 0 where it is off.
  Seconds wakeOnRequest{};
  Seconds wakeOnClick{};
  Seconds wakeOnDeploy{};
  Seconds wakeOnJob{};
  Seconds overtime{};
  Seconds idleAfter{};

  std::vector<Entry> entries;  ///< Those that someone set.
  std::vector<Problem> problems;
  std::uint64_t fingerprint = 0;  ///< Differs when any value does.

  [[nodiscard]] const Entry* entry(Key key) const;
  [[nodiscard]] const Problem* firstInvalid() const;
  [[nodiscard]] bool usesPeriods() const {
    return !upscalePeriod.schedule->isNever() || !downscalePeriod.schedule->isNever();
  }
  /// Whether anything but an override would ever put it down.
  [[nodiscard]] bool hasSchedule() const {
    return idleAfter > Seconds(0) || !uptime.schedule->isAlways() || !downtime.schedule->isNever() || usesPeriods() ||
           !forceDowntime.schedule->isNever();
  }
  /// Between periods: the one that ended last.
  [[nodiscard]] Period latestPeriod(Instant now) const;
  [[nodiscard]] bool followsDownscale(Instant now) const { return latestPeriod(now).direction == Direction::Down; }
};

/// The defaults that are worth showing.
std::vector<Entry> defaultEntries();

}  // namespace downscaler::policy
