#pragma once

#include "downscaler/operations/lookup.hpp"

namespace downscaler::operations {

/// A `wake` or a `sleep`.
struct Request {
  bool wake = true;
  std::optional<Instant> until;  ///< Unset cancels it.
  bool dryRun = false;
  bool awaited = false;  ///< `awaitReady` is to follow.
};

struct Annotated {
  workload::ObjectKey key;
  std::string error;  ///< Empty if it was written, or in a dry run would be.
};

/// Writes the request on each object of the selection. Those that are named need no right to read anything.
std::vector<Annotated> submit(Lookup& lookup, const Request& request);

struct Overruled {
  workload::ObjectKey key;
  std::string reason;
};

/// Reads the selection again, and finds the units for which the request is not what decides.
std::vector<Overruled> findOverruled(Lookup& lookup, const Request& request);

struct Readiness {
  std::size_t units = 0;
  std::vector<workload::ObjectKey> notReady;
};

/// Watches what `findOverruled` has read, until all of it is ready or the time is up.
Readiness awaitReady(Lookup& lookup, Seconds timeout, const std::function<void(const Readiness&)>& onProgress);

}  // namespace downscaler::operations
