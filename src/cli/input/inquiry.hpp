#pragma once

#include "downscaler/operations/examine.hpp"
#include "downscaler/operations/installed.hpp"
#include "downscaler/operations/load.hpp"
#include "downscaler/operations/statuses.hpp"
#include "input/settings.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {

/// Whether it is one of the daemon's own.
bool isSetting(std::string_view flag);

/// Looks for the control ConfigMap in the context's namespace.
operations::Settings withoutDaemon(operations::Settings settings, const operations::Source& source);

/// The installed daemons' settings, under the flags that were typed. Daemons that look after none of the namespaces
/// are left out. Throws UsageError, InputError or ClusterError.
operations::SettingsInForce settingsInForce(const Arguments& arguments, const operations::Source& source,
                                            const Namespaces& namespaces);

/// Its two halves, for the portal: the steps that read, and what follows from them.
void loadDaemons(kube::Pipeline& steps, const Arguments& arguments, const operations::Source& source,
                 const Namespaces& namespaces, operations::Installations& found);
operations::SettingsInForce settingsInForce(const operations::Installations& found, const Arguments& arguments,
                                            const operations::Source& source, const Namespaces& namespaces);

/// From the operands and flags. Throws UsageError.
operations::Selection selectionOf(const Arguments& arguments, const std::string& defaultNamespace);

/// Whether the flags ask about another time, other files or other settings than the daemon's.
bool isWhatIf(const Arguments& arguments);
/// The namespace of the daemon that `--daemon` names; empty if it names none.
std::string chosenDaemonOf(const Arguments& arguments);

/// The cluster or the files that the flags name.
class OpenSource {
 public:
  /// Throws UsageError or InputError.
  explicit OpenSource(const Arguments& arguments);

  [[nodiscard]] const operations::Source& source() const { return source_; }
  /// Runs the event loop until the steps that `addSteps` adds are done.
  void run(const std::function<void(kube::Pipeline&)>& addSteps) const { kube::runToEnd(source_.client, addSteps); }
  /// What the pods and Events tell of those units.
  [[nodiscard]] plan::Evidence evidenceFor(const std::vector<operations::UnitStatus>& units) const;
  /// Reads them, and makes them the source's. Throws ClusterError.
  operations::Statuses& readStatuses(operations::Statuses::Options options);
  void awaitStatuses() const;
  void wipeProgress() { progress_.wipe(); }

 private:
  std::optional<operations::Manifests> manifests_;
  std::optional<Cluster> cluster_;
  Progress progress_;
  std::optional<operations::Statuses> statuses_;
  operations::Source source_;
};

/// What a command for people looks at, from its operands and flags.
class Inquiry : public OpenSource {
 public:
  /// What a cluster's view is with neither `-n` nor `-A`.
  enum class Breadth : std::uint8_t { OwnNamespace, Everything };

  /// What is meant where nothing is named: the workloads in that view, or the namespace as such.
  enum class Bare : std::uint8_t { Workloads, Namespace };

  /// What the daemon's statuses are read for.
  enum class StatusUse : std::uint8_t {
    None,
    Decisions,  ///< In place of its settings, where they are enough.
    Additions,  ///< For what only it knows.
  };

  /// Throws UsageError, InputError or ClusterError.
  Inquiry(const Arguments& arguments, Breadth breadth, StatusUse use = StatusUse::None, Bare bare = Bare::Workloads);

  /// For `status` and `explain`: says on standard error whose decisions these are, and why some are not known.
  void tellOfSource(const Arguments& arguments, std::span<const operations::UnitStatus> units, Instant at);

  operations::Lookup& lookup() { return *lookup_; }

 private:
  std::optional<operations::Lookup> lookup_;
};

/// For `doctor` and `report`. Says on standard error which settings were used, and what could not be checked.
operations::Survey surveyFor(const Arguments& arguments, Inquiry& inquiry);

}  // namespace downscaler::cli
