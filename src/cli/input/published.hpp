// A daemon's flags, and its entry in the ConfigMap downscaler-settings.
#pragma once

#include "downscaler/operations/settings.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// Equal for daemons that look after the same workloads, however their flags are spelt. Throws UsageError.
std::string scopeOf(const Arguments& arguments);

controller::PublishedSettings publishedSettingsOf(const Arguments& arguments, const operations::Settings& settings);

/// What a daemon with these flags needs to keep its status. Its namespace and pod have to be in the settings.
controller::StatusOptions statusOptionsOf(const Arguments& arguments, const operations::Settings& settings);

/// The reverse. Flags that this release does not know are left out. The entry must outlast the result.
Arguments argumentsOf(const controller::PublishedSettings& entry);

}  // namespace downscaler::cli
