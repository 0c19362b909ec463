#pragma once

#include <span>

#include "downscaler/controller/published_status.hpp"
#include "downscaler/kube/pipeline.hpp"
#include "downscaler/operations/snapshot.hpp"
#include "downscaler/support/selector.hpp"

namespace downscaler::operations {

/// An operand, like `deploy/web`. With no name it is every object of the kind.
struct Target {
  std::string kind;
  std::string name;

  [[nodiscard]] bool isNamespace() const { return kind == "ns" || kind == "namespace" || kind == "namespaces"; }
};

/// What someone asks about, chosen as kubectl would.
struct Selection {
  std::vector<Target> targets;
  std::optional<Selector> selector;
  Namespaces namespaces;                      ///< Empty for all.
  std::optional<Selector> namespaceSelector;  ///< From `namespace -l`.
  bool inheritsLabels = false;                ///< `selector` also sees the labels of a workload's namespace.

  [[nodiscard]] bool namesNamespaces() const { return !targets.empty() && targets.front().isNamespace(); }
  [[nodiscard]] bool namesWorkloads() const { return !targets.empty() && !targets.front().isNamespace(); }
};

struct Computed {
  plan::Verdict verdict;
  std::vector<plan::Patch> patches;  ///< A status has none.
};

/// A unit, and the settings of the daemon that looks after it.
struct Choice {
  workload::Unit unit;
  const Settings* settings = nullptr;

  /// What the daemon goes by and we cannot see, like `its Namespace`; empty if there is nothing.
  [[nodiscard]] std::string_view hidden() const;
  /// What the daemon's status says of it; null if nothing.
  [[nodiscard]] const controller::SharedDecision* told(Instant at) const;
  /// As a daemon with these settings would decide. Where something is hidden, it has only what the notes say.
  [[nodiscard]] Computed computed(Instant at) const;
  /// The daemon's own, or else a computed one.
  [[nodiscard]] Computed decided(Instant at) const;
  [[nodiscard]] plan::WorkloadView view(const plan::Evidence& evidence, Instant at) const {
    return plan::viewOf(unit, decided(at).verdict, evidence);
  }
};

/// Finds the units of a selection.
class Lookup {
 public:
  /// Throws InputError for a target of an unknown kind.
  Lookup(Source source, Selection selection, SettingsInForce settings);

  /// Adds the steps that read it afresh, which throw InputError or ClusterError. `adjust` may change what is read.
  void load(kube::Pipeline& steps, const std::function<void(Settings&)>& adjust = nullptr);
  [[nodiscard]] bool isLoaded() const { return !snapshots_.empty(); }
  /// Keeps what was read up to date, while the loop runs.
  void follow();
  /// In one namespace, or in all. They last until the loop runs again, as does what `find` returns.
  [[nodiscard]] std::vector<Choice> choices(const Symbol& ns = {}) const;
  /// Those of the units that are still there.
  [[nodiscard]] std::vector<Choice> choicesOf(std::span<const workload::ObjectKey> keys) const;
  [[nodiscard]] const workload::Record* find(const workload::ObjectKey& key) const;
  /// Null where it was not read.
  [[nodiscard]] const workload::Record* findNamespace(const Symbol& ns) const;
  [[nodiscard]] std::set<Symbol> namespaces() const;
  /// Whether any pod that was read has `force-uptime`.
  [[nodiscard]] bool hasForcingPod() const;
  /// Throws std::runtime_error if a target that has a name is not among them.
  void requireTargets(const std::vector<Choice>& choices) const;

  [[nodiscard]] const workload::Kind& kindOf(const Target& target) const;
  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] const SettingsInForce& settings() const { return settings_; }
  [[nodiscard]] bool incomplete() const;
  /// The resources that may have sleeping workloads, and could not be read.
  [[nodiscard]] std::set<std::string> unreadResources() const;
  /// For a source that is live: whether it has stopped being so.
  [[nodiscard]] bool stale() const { return std::ranges::any_of(snapshots_, &Snapshot::stale); }
  /// Counts what has happened to the objects that were read.
  [[nodiscard]] std::uint64_t changes() const;
  /// The shortest of the chosen units there, or else that of the namespace as such. Unset if nothing is limited.
  [[nodiscard]] std::optional<plan::OptOutLimit> limitIn(const Symbol& ns) const;
  /// As the objects that were read have them.
  [[nodiscard]] std::vector<plan::PlacedOverride> overridesIn(const Symbol& ns, Instant at) const;
  /// Those of the source, the latest first.
  [[nodiscard]] std::vector<const controller::PublishedStatus*> statusesIn(const Symbol& ns) const;

 private:
  using UnitVisitor = std::function<void(const workload::Unit&)>;

  [[nodiscard]] std::vector<Choice> choicesAmong(
      const std::function<void(const Snapshot&, const UnitVisitor&)>& forEachUnit) const;
  [[nodiscard]] bool isChosen(const workload::Unit& unit) const;

  Source source_;
  Selection selection_;
  SettingsInForce settings_;
  std::list<Snapshot> snapshots_;  // One for each daemon.
};

}  // namespace downscaler::operations
