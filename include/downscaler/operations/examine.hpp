#pragma once

#include "downscaler/operations/slices.hpp"

namespace downscaler::operations {

struct SurveyOptions {
  Instant at;
  Instant firstHour;  ///< The start of the reader's hour that `at` is in.
  double nodeThreshold = 0.5;
};

/// All that `doctor` and `report` find out.
struct Survey {
  struct SleeplessWorkload {
    workload::ObjectKey key;
    workload::Resources requests;
    std::string reason;
  };

  std::string settingsFrom;
  survey::Diagnosis diagnosis;
  std::map<std::string, std::size_t> notCounted;  ///< With no daemon: workloads of kinds that are not included.
  bool failed = false;                            ///< Some file, or some object in one, could not be read.
  Instant start;
  Instant firstHour;
  Instant quietest;
  std::map<Symbol, survey::NamespaceForecast> namespaces;
  std::map<Symbol, Tags> labels;                           ///< Of those namespaces.
  std::vector<SleeplessWorkload> sleepless;                ///< The largest first.
  std::optional<std::vector<survey::NodeForecast>> nodes;  ///< Unset where they, or some pods, are not known.
  std::vector<workload::ObjectKey> notSized;
  std::vector<std::string> caveats;  ///< What the forecast assumes or leaves out, as sentences.
};

/// What a Survey needs beyond the units.
struct SurveyInput {
  survey::Census census;
  Slices slices;
  std::set<std::string> notChecked;
};

/// Adds the steps that load both. They throw InputError or ClusterError.
void loadSurvey(kube::Pipeline& steps, Lookup& lookup, SurveyInput& input);
Survey examine(const Lookup& lookup, const SurveyInput& input, const SurveyOptions& options);

/// One namespace's coming week from what has been read, so by its pod templates. Unset if it has no workload.
std::optional<survey::NamespaceForecast> forecastOf(const Lookup& lookup, const Symbol& ns, Instant at);

}  // namespace downscaler::operations
