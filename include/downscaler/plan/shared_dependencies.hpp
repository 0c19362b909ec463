#pragma once

#include <map>

#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

/// The objects that a rule's `wake-after` names outside the namespace of those that wait for them.
class SharedDependencies {
 public:
  explicit SharedDependencies(const policy::Config& config);

  [[nodiscard]] bool contains(const workload::Unit& unit) const;
  /// Those that have any.
  [[nodiscard]] const std::set<Symbol>& namespaces() const { return namespaces_; }
  /// Whether a cluster-scoped object of that name may be one.
  [[nodiscard]] bool namesClusterScoped(std::string_view name, const workload::Kinds& kinds) const;
  /// The units of other namespaces that wake after it. They are worked out once, for as long as no setting changes.
  const std::vector<workload::ObjectKey>& dependentsOf(const workload::Unit& unit, const policy::Resolver& resolver);

 private:
  std::vector<policy::Reference> named_;
  std::set<Symbol> namespaces_;
  std::uint64_t epoch_ = 0;
  std::map<workload::ObjectKey, std::vector<workload::ObjectKey>> dependents_;
};

}  // namespace downscaler::plan
