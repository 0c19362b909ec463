#pragma once

// Reads what `wake`, `sleep` and `pause` have written on one object.

#include "downscaler/policy/resolver.hpp"

namespace downscaler::policy {

Problem invalid(const Entry& entry, const InputError& error);

/// A time as the span until it, which under `maxOptOut` begins only that long before. Adds to `problems` if it is none.
std::optional<Spans> readUntil(const Entry& entry, const Layer& layer, std::vector<Problem>& problems);
void readOverrides(const Layer& layer, Policy& policy);

}  // namespace downscaler::policy
