#pragma once

#include <optional>
#include <string_view>

#include "downscaler/support/json.hpp"
#include "downscaler/support/symbol.hpp"

namespace downscaler::workload {

/// What is counted beside the extended resources, under names that none of those can have.
namespace resource {
inline constexpr std::string_view loadBalancer = "loadbalancer";
inline constexpr std::string_view hourlyCost = "hourly-cost";  ///< It is money already.
inline constexpr std::string_view claims = "resourceclaims";   ///< Only to say that their devices are not counted.
inline constexpr std::string_view rest = "other-resources";    ///< The sum of those that are too many to name.
}  // namespace resource

inline constexpr double gibibyte = 1U << 30U;

struct Resources {
  /// Sorted by name, and without zeros.
  using Others = std::vector<std::pair<Symbol, double>>;

  double cores = 0;
  double bytes = 0;
  Others others;  ///< Like `nvidia.com/gpu`.

  [[nodiscard]] double of(std::string_view name) const;
  void add(std::string_view name, double amount);
  Resources& operator+=(const Resources& other);
  Resources operator+(const Resources& other) const { return Resources(*this) += other; }
  Resources operator*(double factor) const;
  bool operator==(const Resources&) const = default;
};

/// Resource by resource.
Resources larger(const Resources& left, const Resources& right);
Resources smaller(const Resources& left, const Resources& right);

inline constexpr std::size_t mostResourceNames = 16;
/// With at most so many extended resources. Those of the well-known makers of accelerators keep their names first, and
/// then the largest.
Resources withFewNames(Resources resources);
/// Without what is paid for with no node, such as a load balancer.
Resources onNodes(Resources resources);

/// How what runs on a Node is paid for.
enum class Billing : std::uint8_t {
  ByNode,
  ByPod,       ///< As in GKE Autopilot.
  NodeIsAPod,  ///< As on Fargate, where each pod has a Node of its own.
  NoMachine,   ///< A virtual kubelet, which is billed by the pod too.
};
Billing billingOf(json::View nodeMetadata);

/// From a map like a Node's `allocatable`.
Resources resourcesIn(json::View quantities);
/// Of anything that has `resources` as a container does.
Resources requestsOfContainer(json::View container);

/// Reads a Kubernetes quantity such as `250m`, `1.5Gi` or `1e3`.
std::optional<double> parseQuantity(std::string_view text);

/// A container's request for one resource. A limit alone stands in for it, as in the API server.
std::optional<double> requestOf(json::View container, std::string_view resource);

/// What the scheduler reserves for one pod.
Resources requestsOf(json::View podSpec);

}  // namespace downscaler::workload
