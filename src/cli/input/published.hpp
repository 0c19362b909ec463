// A daemon's flags, and its entry in the ConfigMap downscaler-settings.
#pragma once

#include "downscaler/operations/settings.hpp"
#include "input/arguments.hpp"

namespace downscaler::cli {

/// Equal for daemons that look after the same workloads, however their flags are spelt. Throws UsageError.
std::string scopeOf(const Arguments& arguments);

controller::PublishedSettings publishedSettingsOf(const Arguments& arguments, const operations::Settings& settings);

/// None if that scope has no entry that can be read.
controller::SettingsFiles publishedFilesOf(const operations::Source& source, const std::string& ns,
                                           const std::string& scope);

}  // namespace downscaler::cli
