#pragma once

#include "downscaler/support/json_writer.hpp"
#include "downscaler/survey/checks.hpp"
#include "lookup.hpp"

namespace downscaler::cli {

/// All that `doctor` and `report` find out, from a cluster or from files. It only reads.
class Examination {
 public:
  /// Throws UsageError, InputError or ClusterError.
  explicit Examination(const Arguments& arguments);

  /// With `findings`, `notChecked` and `settingsFrom`.
  [[nodiscard]] json::Node findingsAsJson() const;
  /// Says which settings were used, and what could not be checked.
  void tellLimits() const;

  Instant at;
  double threshold;
  Lookup lookup;
  std::vector<survey::Subject> subjects;
  survey::Census census;
  survey::Forecast week;
  std::optional<std::vector<survey::NodeOutlook>> nodes;  ///< Unset where they, or some pods, are not known.
  survey::Diagnosis diagnosis;

 private:
  void readCluster(kube::Client& client);
  void readFiles(const Manifests& manifests);
  void noteMissing(std::string_view kind, std::string_view why);
  void noteFailure(const kube::Resource& resource, const kube::Response& failure);
  [[nodiscard]] survey::DaemonState daemonState() const;
};

}  // namespace downscaler::cli
