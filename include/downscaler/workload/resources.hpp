#pragma once

#include <optional>
#include <string_view>

#include "downscaler/support/json.hpp"

namespace downscaler::workload {

struct Resources {
  double cores = 0;
  double bytes = 0;

  Resources& operator+=(const Resources& other) {
    cores += other.cores;
    bytes += other.bytes;
    return *this;
  }
  Resources operator*(double factor) const { return {.cores = cores * factor, .bytes = bytes * factor}; }
  bool operator==(const Resources&) const = default;
};

/// Reads a Kubernetes quantity such as `250m`, `1.5Gi` or `1e3`.
std::optional<double> parseQuantity(std::string_view text);

/// A container's request for one resource. A limit alone stands in for it, as in the API server.
std::optional<double> requestOf(json::View container, std::string_view resource);

/// What the scheduler reserves for one pod.
Resources requestsOf(json::View podSpec);

}  // namespace downscaler::workload
