#pragma once

// How much of what slept really left the cluster: what the ledger says, against the same world with no sleep.

#include <cstdint>
#include <string>

namespace downscaler::simulator {

struct FleetOptions {
  std::uint64_t seed = 1;
  std::size_t timeZones = 1;   ///< Up to three.
  bool hasASpareNode = false;  ///< It goes during the week, with or without sleep.
  bool isFixed = false;        ///< It has room for everything, and no autoscaler.
};

/// In core-hours, after a week.
struct Removal {
  double truth = 0;
  double booked = 0;
};

Removal removalInAWeek(const FleetOptions& options);

/// A table of each sort of world, over so many seeds.
std::string compareRemovals(std::uint64_t firstSeed, std::uint64_t seeds);

}  // namespace downscaler::simulator
