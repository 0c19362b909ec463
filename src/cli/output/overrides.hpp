#pragma once

// Wakes, sleeps and pauses in words, and what has come of asking for one.

#include "downscaler/operations/answer.hpp"

namespace downscaler::cli {

/// Like `the wake ci-1 until Fri 08 Jan 22:00 CET, asked by ci`.
std::string describeOverride(const policy::Override& asked, Instant now);
/// The same as a line of its own, with where it is.
std::string describePlaced(const plan::PlacedOverride& placed, Instant now);

void printOutcome(const operations::Annotated& object, const operations::OverrideRequest& request, Instant now);
void warnOfHoldouts(const operations::DaemonAnswer& answer, Instant now);

/// Whether the object has a wake in force other than that of the request.
bool isKeptUp(const operations::Annotated& object, Instant now);

}  // namespace downscaler::cli
