// The controllers that a cluster runs for everyone, recognised by their labels.
#pragma once

#include <string_view>

#include "downscaler/support/json.hpp"
#include "downscaler/support/tags.hpp"

namespace downscaler::workload {

struct PlatformComponent {
  std::string_view label;
  std::string_view value;  ///< A leading `*` stands for any text.
  std::string_view name;
  std::string_view whatStops;  ///< While it sleeps.
  bool essential = false;      ///< Others cannot wake without it.
};

/// Null for an ordinary workload. Where several labels are known, an essential component wins.
const PlatformComponent* platformComponentOf(json::View labels, json::View podLabels);
const PlatformComponent* platformComponentOf(const Tags& labels);

/// For what has no such label: a Prometheus, its StatefulSet, and Crossplane's providers. Null for any other type.
const PlatformComponent* platformComponentOfType(const Symbol& type);

}  // namespace downscaler::workload
