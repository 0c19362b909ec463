#pragma once

#include "downscaler/plan/decision.hpp"
#include "downscaler/policy/resolver.hpp"
#include "downscaler/workload/inventory.hpp"

namespace downscaler::plan {

/// What is wrong or surprising in the annotations of the objects, whatever kinds are included.
std::vector<Warning> lint(const workload::Inventory& inventory, const policy::Resolver& resolver, Instant now);

/// For a value of `holidays`, wherever it is written.
std::optional<Notice> reviewHolidays(std::string_view value, const policy::Config& config, Instant now);

}  // namespace downscaler::plan
