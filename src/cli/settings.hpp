#pragma once

#include <memory>

#include "arguments.hpp"
#include "downscaler/controller/options.hpp"
#include "downscaler/plan/planner.hpp"

namespace downscaler::cli {

using Namespaces = std::set<std::string, std::less<>>;

/// Reads a file that a flag names; unset to go on without it. Throws InputError.
using FileReader = std::function<std::optional<std::string>(std::string_view flag, const std::string& path)>;
std::optional<std::string> readLocalFile(std::string_view flag, const std::string& path);

/// The daemon's flags as real types.
class Settings {
 public:
  /// Throws UsageError.
  explicit Settings(const Arguments& arguments, plan::Goal goal = plan::Goal::FollowSchedules,
                    const FileReader& reader = readLocalFile);

  [[nodiscard]] const policy::Config& config() const { return planner.resolver().config(); }
  /// Logs what is worth knowing about the settings themselves.
  void announce(const Arguments& arguments) const;

  workload::Kinds kinds;
  controller::Options options;
  plan::Planner planner;
};

/// A connection to the cluster that the flags name.
struct Cluster {
  /// Throws UsageError, or InputError for a bad kubeconfig.
  explicit Cluster(const Arguments& arguments);

  kube::Loop loop;
  kube::Client client;
};

/// `--at`, or else the present.
Instant timeOf(const Arguments& arguments);

/// `--output`, which must be one of `formats`; the first is the default.
std::string outputOf(const Arguments& arguments, const std::vector<std::string>& formats = {"table", "json"});

/// These throw InputError.
double parseNumber(std::string_view text);
double parseNonNegative(std::string_view text);
Namespaces parseNamespaces(std::string_view value);

}  // namespace downscaler::cli
