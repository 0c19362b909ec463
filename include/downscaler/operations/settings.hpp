#pragma once

#include <algorithm>
#include <list>

#include "downscaler/controller/calendar_file.hpp"
#include "downscaler/controller/options.hpp"
#include "downscaler/controller/published_settings.hpp"
#include "downscaler/operations/manifests.hpp"
#include "downscaler/survey/checks.hpp"

namespace downscaler::operations {

using controller::Namespaces;

/// A calendar that was read.
struct CalendarSource {
  controller::CalendarFile file;
  std::vector<Notice> warnings;
};

class Statuses;

/// One daemon's flags as real types.
struct Settings {
  /// How much of them a reader has found out.
  enum class Known : std::uint8_t { All, Kinds, Nothing };

  Settings(plan::Planner itsPlanner, workload::Kinds itsKinds)
      : kinds(std::move(itsKinds)), planner(std::move(itsPlanner)) {}

  [[nodiscard]] const policy::Config& config() const { return planner.resolver().config(); }
  [[nodiscard]] bool hasActivator() const { return options.mirror.keepPodLabels; }

  workload::Kinds kinds;
  controller::Options options;
  plan::Planner planner;
  survey::ActivatorSettings activator;
  std::vector<CalendarSource> calendars;
  std::map<Symbol, Seconds> wakeAhead;  ///< What the daemon has learnt for `auto`.
  std::set<std::string> nodeGroups;     ///< That the daemon runs in.
  controller::SettingsFiles files;
  std::vector<controller::RejectedFile> rejected;  ///< For these, `files` has the published copy.
  Known known = Known::All;
  const Statuses* statuses = nullptr;  ///< A Lookup sets its source's.
};

/// What a command goes by: the settings of each daemon that it concerns, or else the defaults.
struct SettingsInForce {
  std::list<Settings> daemons;  ///< Never empty.
  std::string origin;           ///< Where they came from, for people.
  survey::DaemonState state = survey::DaemonState::Absent;
  std::string unusable;          ///< Why some daemon's settings are left out; empty if none are.
  bool seesDeployments = false;  ///< Or else only what the daemons have published.
  bool lacksReadyPods = false;   ///< Of the Deployments that it sees.
  bool dryRun = false;           ///< Every one of the daemons only says what it would do.

  /// False where the daemon may have settings that we could not read.
  [[nodiscard]] bool complete() const {
    return std::ranges::all_of(daemons, [](const Settings& daemon) { return daemon.known == Settings::Known::All; });
  }
  [[nodiscard]] bool found() const {
    return state == survey::DaemonState::Running || state == survey::DaemonState::Stopped;
  }
};

/// For whoever does not know, or may not remember, what the daemon includes.
void includeEverything(workload::Kinds& kinds);

/// Where objects come from. One of `client` and `manifests` is null.
struct Source {
  kube::Client* client = nullptr;
  const Manifests* manifests = nullptr;
  Statuses* statuses = nullptr;  ///< Null to decide everything here, as for a what-if.
  std::string ownNamespace;      ///< The context's; empty for files.
  bool live = false;             ///< What is read is kept up to date while the loop runs.
  std::function<void()> onObjectRead = [] {};
  /// Something in that namespace has changed or turned ready. An empty one stands for all.
  std::function<void(const Symbol&)> onChange = [](const Symbol&) {};
};

}  // namespace downscaler::operations
