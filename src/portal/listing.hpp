#pragma once

#include "downscaler/operations/overview.hpp"
#include "downscaler/support/json_writer.hpp"
#include "viewer.hpp"

// An item of `/api/v1/namespaces`. Members may be added, but none is ever changed or removed.
namespace downscaler::portal {

struct Listed {
  const operations::Overview& overview;
  Instant since;
  std::set<std::string> links;
};

/// For a viewer who may do everything.
json::Packed itemOf(const Listed& listed);
/// Adds that, with what this viewer may do.
void addItem(json::PackedArray& list, const json::Packed& item, Rights rights);

}  // namespace downscaler::portal
