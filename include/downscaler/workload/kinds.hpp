#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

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
  Pause,         ///< Pause a ScaledObject, or lower its floor.
  ReadOnly,      ///< Namespaces and pods, which only carry settings.
};

/// The objects of a kind that have, or lack, one annotation value.
struct Subset {
  std::string annotation;
  std::string value;
  bool wanted = true;
};

struct Kind {
  std::string name;  ///< Empty for a user's kind until discovery or a file tells it.
  std::string group;
  std::string plural;
  std::string shortName;
  Strategy strategy = Strategy::Count;
  Path field = {"spec", "replicas"};
  Path secondField;
  std::optional<std::int64_t> absentCount;  ///< What an absent `field` stands for.
  Value down;                               ///< For the strategies that set a fixed value.
  Value onlyFrom;                           ///< If set, only this value is swapped.
  bool onlyAtZero = false;                  ///< Left running where T is above 0.
  bool savesJson = false;                   ///< No peer knows the kind, so its original may be of any type.
  /// Fields of `spec` that the API server drops or refuses along with the swap, and that we put back.
  std::vector<std::string> companions;
  bool reportsReady = false;
  bool fieldFromDefinition = false;  ///< `field` is a guess until its CustomResourceDefinition is read.

  bool included = false;
  bool optional = false;  ///< Included in case the cluster has it and we may read it.
  std::optional<Subset> subset;

  /// Like `Deployment.apps`: what a reference to an object of this kind gives.
  [[nodiscard]] Symbol type() const;
  /// Like `deployments.apps`.
  [[nodiscard]] std::string resource() const;
  [[nodiscard]] bool isAutoscaler() const { return strategy == Strategy::Bounds || strategy == Strategy::Pause; }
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
  /// Takes the kind's name and the field behind its scale subresource from a CustomResourceDefinition.
  void learnDefinition(json::View definition);

  [[nodiscard]] const Kind* find(const Symbol& type) const;
  /// By plural, resource, kind or short name, in any letter case.
  [[nodiscard]] const Kind* named(std::string_view name) const;
  [[nodiscard]] bool includes(const Symbol& type) const;
  [[nodiscard]] std::string_view nearestName(std::string_view unknown) const;
  [[nodiscard]] std::deque<Kind>& rows() { return rows_; }
  [[nodiscard]] const std::deque<Kind>& rows() const { return rows_; }
  [[nodiscard]] const std::map<Symbol, Kind>& discovered() const { return discovered_; }
  /// The row for one of the built-in plurals.
  [[nodiscard]] Kind& row(std::string_view plural);

 private:
  std::deque<Kind> rows_;
  std::map<Symbol, Kind> discovered_;
};

/// The built-in rows.
std::deque<Kind> builtInKinds();

}  // namespace downscaler::workload
