#pragma once

#include "downscaler/operations/lookup.hpp"
#include "downscaler/support/json_writer.hpp"

namespace downscaler::operations {

/// The namespaces that have shown no activity for a time.
struct Unused {
  struct Namespace {
    std::string name;
    std::size_t workloads = 0;
    workload::Resources requests;              ///< By day.
    std::optional<plan::ActivitySignal> last;  ///< Unset where nothing has a date, as in manifests.
  };

  Instant since;
  std::vector<Namespace> namespaces;  ///< The largest first.
  bool knowsTraffic = false;          ///< A daemon saves what its activity query shows.
  bool incomplete = false;
};

/// `busy` are known to have been in use.
Unused findUnused(const Lookup& lookup, Instant now, Seconds length, const std::set<Symbol>& busy);

json::Node toJson(const Unused& unused);
std::string toCsv(const Unused& unused);

}  // namespace downscaler::operations
