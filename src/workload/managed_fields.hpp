#pragma once

#include "downscaler/workload/record.hpp"

namespace downscaler::workload {

/// Fills in who wrote the record's fields and its saved state.
void readManagedFields(json::View managedFields, Record& record);

}  // namespace downscaler::workload
