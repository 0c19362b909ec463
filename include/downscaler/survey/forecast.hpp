#pragma once

#include "downscaler/plan/view.hpp"
#include "downscaler/survey/census.hpp"

namespace downscaler::survey {

inline constexpr std::size_t hoursInAWeek = 168;

struct ActivatorSettings {
  bool namesItsPod = false;
  std::array<std::uint16_t, 2> ownPorts{};  ///< For health and metrics.
};

/// A unit, under the daemon that looks after it.
struct Subject {
  workload::Unit unit;
  const plan::Planner* planner = nullptr;
  Seconds readyTimeout{600};
  bool heedsPods = true;
  ActivatorSettings activator;
  std::string_view hidden;            ///< What the daemon goes by and we cannot see, like `its Namespace`.
  std::optional<plan::Verdict> told;  ///< By the daemon's status.
};

struct Freed {
  double hoursAsleep = 0;
  Resources hours;  ///< What is freed, multiplied by the hours for which it is.
};

/// One workload's coming week.
struct WorkloadForecast {
  struct Stretch {
    Instant start;
    Instant end;
    std::int64_t replicas = 0;
    bool asleep = false;
  };
  const Subject* subject = nullptr;
  Resources perPod;
  Resources ownCost;  ///< Beside its pods.
  std::int64_t daytimeReplicas = 0;
  std::vector<Stretch> stretches;
  Freed freed;
  std::string whyAwake;  ///< Set if it never sleeps.

  [[nodiscard]] Resources daytime() const { return (perPod * static_cast<double>(daytimeReplicas)) + ownCost; }
  [[nodiscard]] Resources freedAt(std::int64_t replicas) const {
    return (perPod * static_cast<double>(daytimeReplicas - replicas)) + (replicas == 0 ? ownCost : Resources());
  }
};

struct NamespaceForecast {
  std::size_t workloads = 0;
  std::size_t sleepers = 0;
  Resources daytime;
  Resources mostFreed;                       ///< At any one time.
  Freed freed;                               ///< Its hours are those in which anything in it sleeps.
  std::array<double, hoursInAWeek> cores{};  ///< Requested, on average, in each hour.
  std::array<double, hoursInAWeek> coresAsleep{};
};

struct Forecast {
  Instant start;
  Instant firstHour;   ///< The start of the hour that `start` is in.
  Instant quietest;    ///< When the most is freed.
  Instant quietUntil;  ///< When some of that wakes again.
  std::map<ObjectKey, WorkloadForecast> workloads;
  std::map<Symbol, NamespaceForecast> namespaces;
  std::set<ObjectKey> platform;  ///< Workloads that others depend on. Nobody is advised to let them sleep.
};

/// The week from `start`, if every workload keeps its present size by day.
Forecast forecastWeek(const std::vector<Subject>& subjects, const Census& census, Instant start, Instant firstHour);

}  // namespace downscaler::survey
