#pragma once

#include "downscaler/operations/lookup.hpp"
#include "downscaler/operations/past_use.hpp"

namespace downscaler::operations {

/// What some hours would have done to a namespace's past use.
struct Trial {
  double hoursAsleepPerWeek = 0;
  schedule::Times missed;  ///< It was in use, and they would have had it asleep.
};

struct Suggestion {
  Symbol ns;
  schedule::Zone zone;
  bool lacksZone = false;    ///< Nothing names one, so it is UTC.
  bool hasOwnHours = false;  ///< On any workload, by an annotation that a rule would not replace.
  std::string presentHours;  ///< In words, with their source.
  double cores = 0;          ///< By day, of what may sleep.
  survey::WeekOfUse week;
  double hoursOfUse = 0;
  schedule::Times slept;        ///< And so could show no use.
  schedule::Times withoutData;  ///< Apart from that.
  Trial present;
  survey::UsualHours usual;
  Trial suggested;
};

/// `proposed` has the hours to try, and `installed` those that the namespaces have slept by. They may be the same.
std::vector<Suggestion> suggest(const Lookup& proposed, const Lookup& installed, const PastUse& past);

std::string toJsonText(const std::vector<Suggestion>& suggestions, const PastUse& past);
/// A policy file, in which namespaces with the same hours share a rule.
std::string toPolicy(const std::vector<Suggestion>& suggestions);

}  // namespace downscaler::operations
