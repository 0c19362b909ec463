#pragma once

#include "downscaler/kube/discovery.hpp"
#include "downscaler/plan/decision.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::controller {

/// The EndpointSlices that lead sleeping Services to a daemon.
namespace slices {
inline kube::Resource resource() {
  return {.group = "discovery.k8s.io", .plural = "endpointslices", .kind = "EndpointSlice"};
}
inline constexpr std::string_view managerLabel = "endpointslice.kubernetes.io/managed-by";
inline constexpr std::string_view serviceLabel = "kubernetes.io/service-name";
/// Its value is the daemon's namespace.
inline constexpr std::string_view instanceLabel = "downscaler/instance";
}  // namespace slices

/// Answers for sleeping Services, and so must hear of each decision before it is carried out.
class SleepHook {
 public:
  struct Stats {
    std::size_t services = 0;
    std::size_t held = 0;
    std::size_t joined = 0;
    std::uint64_t ignored = 0;
    std::uint64_t refused = 0;
    std::uint64_t timedOut = 0;
  };

  SleepHook() = default;
  SleepHook(const SleepHook&) = delete;
  SleepHook& operator=(const SleepHook&) = delete;
  virtual ~SleepHook() = default;

  /// It may add warnings. False holds the patches back until it has the unit reconsidered.
  virtual bool consider(const workload::Unit& unit, plan::Decision& decision) = 0;
  virtual void forget(const workload::ObjectKey& unit) = 0;
  /// The controller has synced, or begun to lead.
  virtual void resync() = 0;
  /// Gets out of the data path, for a limited time at most.
  virtual void stop(net::Task done) = 0;
  [[nodiscard]] virtual Stats stats() const = 0;
};

}  // namespace downscaler::controller
