#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "downscaler/support/tags.hpp"
#include "downscaler/workload/resources.hpp"
#include "downscaler/workload/value.hpp"

namespace downscaler::workload {

/// How a kind is put down.
enum class Strategy : std::uint8_t {
  Count,         ///< Lower a number.
  Suspend,       ///< Set a flag, at T = 0.
  NodeSelector,  ///< Ask for a node that does not exist, at T = 0.
  Swap,          ///< Put another value in the field.
  Budget,        ///< Relax a PodDisruptionBudget.
  Bounds,        ///< Lower an HPA's min and max.
  Pause,         ///< Pause a ScaledObject, or lower its min and max.
  ReadOnly,      ///< Namespaces, pods and the control ConfigMap, which only carry settings.
};

/// Why we read a kind.
enum class Role : std::uint8_t {
  Workload,   ///< Or autoscaler: it is put down.
  Namespace,  ///< It has the settings of all that is in it.
  Pod,        ///< It may force uptime.
  Control,    ///< One ConfigMap has the overrides of the whole cluster.
};

/// Is on the objects whose field has one of the values or, if none is listed, any content.
struct Mark {
  Path field;
  std::vector<std::string> values;

  [[nodiscard]] bool isOn(json::View object) const;
};

/// The objects of a kind that have one of the marks, or those that have none.
struct Subset {
  std::vector<Mark> marks;
  bool wanted = true;
};

/// Why an object with the mark cannot simply be scaled.
struct Hazard {
  enum class Sort : std::uint8_t {
    DeletesVolumes,  ///< With each replica that goes.
    ObeysOnlyZero,
    IgnoresOurChange,
  };

  Sort sort = Sort::DeletesVolumes;
  Mark mark;
  std::string message;
  std::string fix;
};

/// A field that the API server drops or refuses along with a swap, and that we put back.
struct Companion {
  enum class Role : std::uint8_t {
    Chosen,     ///< If it is there, someone set it.
    Defaulted,  ///< The server fills it in.
    NodePort,   ///< The server hands it out, and may give it to another overnight.
    Ports,      ///< A list, whose items have a `nodePort`.
  };

  Path field;
  Role role = Role::Chosen;

  /// In `downscaler/original-fields`.
  [[nodiscard]] const std::string& key() const { return field.back(); }
};

/// Something that an object's status may show: a condition that is true, or a field with a value.
struct StatusTest {
  std::string condition;
  Path field;
  std::string equals;  ///< Empty for any number above 0.

  [[nodiscard]] bool holdsIn(json::View object) const;
  [[nodiscard]] std::string describe() const;
};

/// The retention policy of a StatefulSet, which operators' kinds copy.
Hazard volumeRetentionHazard();

struct Kind {
  std::string name;  ///< Empty for a user's kind until discovery or a file tells it.
  std::string group;
  std::string plural;
  std::string shortName;
  Role role = Role::Workload;
  Strategy strategy = Strategy::Count;
  Path field = {"spec", "replicas"};
  std::vector<Path> furtherFields;  ///< The strategy's own, such as an HPA's max.
  /// Fields that go down in the same patch, each by its own strategy. Never beside `furtherFields`.
  std::vector<Kind> parts;
  std::optional<std::int64_t> absentCount;  ///< What an absent `field` stands for.
  std::vector<Path> impliedCountAt;         ///< Or else the first of these that the object has.
  bool restoresAbsence = false;             ///< An absent count is absent again in the morning.
  std::int64_t leastCount = 0;              ///< By its schema.
  Value down;                               ///< For the strategies that set a fixed value.
  Value up;                                 ///< If set, it is written in the morning where the original was absent.
  bool stopsOnAnyValue = false;
  bool onlyIfPresent = false;  ///< An absent field stays so, since another part does the job.
  Value onlyFrom;              ///< If set, only this value is swapped.
  bool onlyAtZero = false;     ///< Left running where T is above 0.
  bool onlyAboveZero = false;  ///< Where T is 0, another part does the job.
  bool savesJson = false;      ///< No peer knows the kind, so its original may be of any type.
  std::vector<Companion> companions;
  std::vector<Hazard> hazards = {volumeRetentionHazard()};
  Symbol volumesHeldBy;     ///< The type of the object, of the same name, whose hazards are this kind's too.
  bool scaleIsOurs = true;  ///< False where `/scale`, and so an autoscaler, counts something that we leave alone.
  std::vector<std::string> copiesOwnersOf;  ///< The groups of the owners that copy their annotations onto it.
  Symbol parentType;    ///< Of the owner whose settings it follows. With any other owner it is left alone.
  Symbol podNameLabel;  ///< Its controller labels each pod with the pod's name, which is `NAME-ORDINAL`.
  /// The other labels that its controller adds to the template's.
  std::vector<Symbol> addedPodLabels;
  /// For a kind with no pod template: the label in which its operator gives each pod the object's name, and the
  /// labels that all those pods have.
  Symbol ownerNameLabel;
  Tags fixedPodLabels;
  Symbol podOwnerLabel;                ///< Like `ownerNameLabel`, where the pods' other labels are not known.
  bool isDeployed = false;             ///< A pipeline waits for its pods, so by default a deploy wakes it.
  bool isEntryPoint = false;           ///< Requests from outside the cluster come in through it.
  bool managesWhatItOwns = false;      ///< So that what it owns is left alone.
  bool finishes = false;               ///< Its objects run to an end.
  bool undoCopiesAnnotations = false;  ///< `kubectl rollout undo` brings earlier ones back.
  std::string fieldSelector;           ///< Of the objects that matter.
  std::string ifForbidden;             ///< What follows if it may not be listed, unless that is the usual.
  bool reportsReady = false;
  std::vector<StatusTest> ready;      ///< All must hold. With none, `status.readyReplicas` tells.
  std::optional<StatusTest> stopped;  ///< Without it, what is no longer ready has stopped.
  bool ignoresGeneration = false;     ///< Its `observedGeneration` lags, or is another object's.
  Resources (*requestsOfAllPods)(json::View spec) = nullptr;  ///< For a kind that has no single pod template.
  bool (*isStoppedByHand)(json::View object) = nullptr;       ///< In a way that only its status shows.
  /// For a kind that holds data: whether the object gives it a lasting place.
  bool (*hasStorage)(json::View spec) = nullptr;
  std::string storageFix;  ///< How to give it one.
  bool clusterScoped = false;
  bool isUsers = false;              ///< Its CustomResourceDefinition tells the rest.
  bool fieldFromDefinition = false;  ///< `field` is a guess until that is read.
  bool included = false;
  bool optional = false;  ///< Included in case the cluster has it and we may read it.
  std::optional<Subset> subset;

  /// The fields that we may change are numbered from 0, which is `field`.
  [[nodiscard]] std::size_t slots() const { return 1 + parts.size() + furtherFields.size(); }
  [[nodiscard]] const Kind& partAt(std::size_t slot) const {
    return slot == 0 || parts.empty() ? *this : parts.at(slot - 1);
  }
  [[nodiscard]] const Path& pathAt(std::size_t slot) const {
    return slot > 0 && parts.empty() ? furtherFields.at(slot - 1) : partAt(slot).field;
  }
  /// Like `Deployment.apps`: what a reference to an object of this kind gives.
  [[nodiscard]] Symbol type() const;
  /// Like `deployments.apps`.
  [[nodiscard]] std::string resource() const;
  /// It has no count, and says whether it runs. So it counts as one replica, or none.
  [[nodiscard]] bool countsAsOne() const { return strategy != Strategy::Count && reportsReady; }
  /// Like Karpenter's NodePool, or a MachineDeployment.
  [[nodiscard]] bool isNodeGroup() const;
  /// Whether that value of `field` stops it.
  [[nodiscard]] bool isStoppedBy(const Value& value) const {
    return stopsOnAnyValue ? !isAbsent(value) : value == down;
  }
  [[nodiscard]] bool isAutoscaler() const { return strategy == Strategy::Bounds || strategy == Strategy::Pause; }
};

/// What a Service's selector can see of a workload's pods, while there are none.
struct Pods {
  const Kind* kind = nullptr;
  Tags labels;   ///< Of the template.
  Symbol ports;  ///< JSON: the numbers of the containers' ports, by name.

  /// Whether its controller gives the pods this label, with a value that the template does not show.
  [[nodiscard]] bool gainLabel(const Symbol& key) const {
    return key == kind->podNameLabel || std::ranges::count(kind->addedPodLabels, key) > 0;
  }
  [[nodiscard]] bool areSelectedBy(const Tags& selector, std::string_view workloadName) const;
};

/// Whether an object or a resource may be called so.
bool isValidName(std::string_view name);

Symbol typeOf(std::string_view group, std::string_view kind);
std::string_view kindNameOf(const Symbol& type);
std::string_view groupOf(const Symbol& type);
/// `apps` for `apps/v1`; empty for `v1`.
std::string_view groupOfApiVersion(std::string_view apiVersion);

/// The table of configured kinds, and beside it those that autoscalers turn out to name. None ever moves, since
/// records point at them.
class Kinds {
 public:
  Kinds();
  Kinds(const Kinds&) = delete;
  Kinds(Kinds&&) noexcept = default;
  Kinds& operator=(const Kinds&) = delete;

  /// Takes one name of `--include-resources`. Throws InputError with the nearest valid name.
  void include(std::string_view name);
  /// Adds a row, not included, for a resource of the user's with a scale subresource. Throws InputError.
  Kind& addByName(std::string_view name);
  /// Includes a kind of the user's, in place of any row for the same resource. Throws InputError.
  Kind& define(Kind kind);
  /// The kind of an autoscaler's target: its row, or else a discovered kind, which is never included.
  Kind& ofTarget(const Symbol& type);
  /// No record may point at it any more.
  void forgetDiscovered(const Symbol& type) { discovered_.erase(type); }
  /// Names the user's kind after an object in a file, going by the usual English plurals.
  void learnName(std::string_view group, std::string_view kindName);
  /// Takes from a CustomResourceDefinition the kind's name, what its scale subresource counts, and its least count.
  void learnDefinition(json::View definition);

  [[nodiscard]] const Kind* find(const Symbol& type) const;
  /// By plural, resource, kind or short name, in any letter case.
  [[nodiscard]] const Kind* named(std::string_view name) const;
  [[nodiscard]] bool includes(const Symbol& type) const;
  /// Whether objects of another kind may follow the settings of one of this type.
  [[nodiscard]] bool isParent(const Symbol& type) const {
    return std::ranges::count(rows_, type, &Kind::parentType) > 0;
  }
  /// The type and name of the object, of an included kind, for which an operator runs that pod.
  [[nodiscard]] std::optional<std::pair<Symbol, std::string>> objectBehindPod(const Tags& labels,
                                                                              const Symbol& ownerType,
                                                                              const Symbol& ownerName) const;
  /// The included kind whose volumes are held by objects of this type; null if there is none.
  [[nodiscard]] const Kind* withVolumesIn(const Symbol& type) const;
  [[nodiscard]] std::deque<Kind>& rows() { return rows_; }
  [[nodiscard]] const std::deque<Kind>& rows() const { return rows_; }
  [[nodiscard]] const std::map<Symbol, Kind>& discovered() const { return discovered_; }
  /// The row for one of the built-in plurals.
  [[nodiscard]] Kind& row(std::string_view plural);
  [[nodiscard]] std::string suggestName(std::string_view unknown) const;

 private:
  std::deque<Kind> rows_;
  std::map<Symbol, Kind> discovered_;
};

/// The built-in rows.
std::deque<Kind> builtInKinds();
/// What makes a Service a network load balancer on AWS.
std::vector<Mark> networkBalancerMarks();

}  // namespace downscaler::workload
