#pragma once

#include "downscaler/controller/daemon.hpp"
#include "downscaler/controller/single_pass.hpp"
#include "downscaler/kube/authenticated_transport.hpp"
#include "downscaler/operations/report_table.hpp"
#include "input/arguments.hpp"
#include "input/settings_files.hpp"

// Flags as real types. All of these throw UsageError.
namespace downscaler::cli {

using controller::Namespaces;

operations::Settings settingsOf(const Arguments& arguments, plan::Goal goal = plan::Goal::FollowSchedules,
                                const FileReader& reader = readLocalFile, const LastGoodFiles& lastGood = nullptr);
controller::DaemonOptions daemonOptionsOf(const Arguments& arguments);
controller::Tries triesOf(const Arguments& arguments);
operations::Prices pricesOf(const Arguments& arguments);

/// Logs what is worth knowing about the settings themselves.
void announce(const operations::Settings& settings, const Arguments& arguments);

/// A connection to the cluster that the flags name.
struct Cluster {
  /// Also throws InputError, for a bad kubeconfig.
  explicit Cluster(const Arguments& arguments);

  net::SystemLoop loop;
  kube::AuthenticatedTransport transport;
  kube::Client client;
};

/// For a command that reads files.
void warnOfUnusedCluster(const Arguments& arguments);

Instant wallClock();
/// `--at`, or else the present.
Instant timeOf(const Arguments& arguments);

/// `--output`, which must be one of `formats`; the first is the default.
std::string outputOf(const Arguments& arguments, const std::vector<std::string>& formats = {"table", "json"});

/// These throw InputError.
double parseNumber(std::string_view text);
double parseNonNegative(std::string_view text);
std::uint16_t parsePort(std::string_view value);
Namespaces parseNamespaces(std::string_view value);
std::string parseIpAddress(std::string_view value);

}  // namespace downscaler::cli
