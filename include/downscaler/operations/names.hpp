#pragma once

// These only add steps, which throw std::runtime_error.

#include <set>

#include "downscaler/kube/pipeline.hpp"
#include "downscaler/workload/kinds.hpp"

namespace downscaler::operations {

/// Finds out how the server serves the kind.
void locate(kube::Pipeline& steps, const workload::Kind& kind, kube::Resource& resource);
/// Of the objects of a kind that match the selector.
void loadNames(kube::Pipeline& steps, const workload::Kind& kind, const std::string& ns,
               const std::string& labelSelector, std::set<std::string>& names);
/// Whom the server takes us for; empty if it does not say.
void loadOwnName(kube::Pipeline& steps, std::string& name);

}  // namespace downscaler::operations
