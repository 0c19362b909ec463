// The flags of the activator and of the activity query. Both throw UsageError.
#pragma once

#include "downscaler/activator/activator.hpp"
#include "downscaler/controller/activity_query.hpp"
#include "downscaler/kube/authenticated_transport.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// Unset where it is off.
std::optional<activator::Options> activatorOptionsOf(const Arguments& arguments, const std::string& ownNamespace);

/// Null without `--prometheus`.
std::unique_ptr<net::Transport> prometheusOf(const Arguments& arguments, net::SystemLoop& loop);
controller::ActivityQuery activityQueryOf(const Arguments& arguments, net::Transport& prometheus);

}  // namespace downscaler::cli
