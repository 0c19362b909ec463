#pragma once

#include "downscaler/survey/checks.hpp"
#include "label_index.hpp"

namespace downscaler::survey {

/// `overlapping-selector` and `canary-inflation`, for one HPA whose target was found. `pods` are those it selects.
void checkSelector(const Hpa& hpa, const Controller& target, const std::vector<const Pod*>& pods,
                   const LabelIndex<Controller>& templates, const Census& census, Diagnosis& diagnosis);

}  // namespace downscaler::survey
