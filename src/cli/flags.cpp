#include "flags.hpp"

#include <array>

namespace downscaler::cli {
namespace {

constexpr bool py = true;

// clang-format off
constexpr auto flags = std::to_array<Flag>({
    {group::files, "filename", "PATH", "Read this file or folder, or - for standard input, instead of a cluster; may be repeated", "", 'f'},
    {group::time, "at", "TIME", "Decide as of this time, such as 2027-01-08T19:00:00Z"},
    {group::output, "output", "FORMAT", "json, or for report also csv", "", 'o'},
    {group::survey, "node-threshold", "SHARE", "The cluster autoscaler's --scale-down-utilization-threshold [50%]"},
    {group::report, "html", "FILE", "Write one self-contained page"},
    {group::report, "cpu-price", "PRICE", "Of one core for an hour"},
    {group::report, "memory-price", "PRICE", "Of one GiB for an hour"},
    {group::report, "currency", "NAME", "What to call the money, such as EUR"},
    {group::request, "for", "DURATION", "For this long, such as 2h"},
    {group::request, "until", "TIME", "Until this time, such as 18:00 or 2027-01-08T19:00:00Z"},
    {group::request, "cancel", "", "Go back to the schedule now"},
    {group::wait, "wait", "", "Return when the workloads are ready"},
    {group::wait, "timeout", "DURATION", "How long --wait may take [10m]"},
    {group::selection, "namespace", "NAME", "This namespace", "", 'n'},
    {group::selection, "all-namespaces", "", "All namespaces", "", 'A'},
    {group::selection, "selector", "LABELS", "Only workloads that match, such as app=web,tier!=db", "", 'l'},
    {group::adoption, "daemon", "NAMESPACE/NAME", "The Deployment whose settings to use, auto or none [auto; with -f, only among the files]"},

    {group::scope, "namespace", "LIST", "Only these namespaces, for which Roles are enough", "NAMESPACE", 'n', py},
    {group::scope, "all-namespaces", "", "All namespaces, which is the default", "", 'A'},
    {group::policy, "default-uptime", "SPANS", "When workloads run [always]", "DEFAULT_UPTIME", 0, py},
    {group::policy, "default-downtime", "SPANS", "When workloads sleep [never]", "DEFAULT_DOWNTIME", 0, py},
    {group::policy, "upscale-period", "SPANS", "Wake at these times, and otherwise leave alone", "UPSCALE_PERIOD", 0, py},
    {group::policy, "downscale-period", "SPANS", "Put down at these times, and otherwise leave alone", "DOWNSCALE_PERIOD", 0, py},
    {group::policy, "force-uptime", "SPANS", "Up, whatever the schedules say"},
    {group::policy, "force-downtime", "SPANS", "Down, whatever the schedules say"},
    {group::policy, "holidays", "DAYS", "Days off: dates, 12-25 for each year, A..B, or the name of a calendar", "HOLIDAYS"},
    {group::policy, "calendar", "NAME=FILE", "An iCalendar file of holidays, read again when it changes; may be repeated"},
    {group::policy, "wake-ahead", "DURATION", "Wake this long before uptime begins [0]"},
    {group::policy, "wake-after-timeout", "DURATION", "The longest wait for what downscaler/wake-after names [10m]"},
    {group::policy, "default-timezone", "ZONE", "For spans that name no zone", "DEFAULT_TIMEZONE"},
    {group::policy, "default-weekframe", "DAYS", "For spans that name no days", "DEFAULT_WEEKFRAME"},
    {group::policy, "downtime-replicas", "N", "Replicas in downtime [0]", "DOWNTIME_REPLICAS", 0, py},
    {group::policy, "downtime-max-replicas", "N|keep", "An HPA's max in downtime [downtime-replicas; keep if HPAs are included]", "DOWNTIME_MAX_REPLICAS"},
    {group::policy, "grace-period", "DURATION", "Leave new workloads up for this long [15m]", "GRACE_PERIOD", 0, py},
    {group::policy, "deployment-time-annotation", "KEY", "An annotation with a time that also starts the grace period", "", 0, py},
    {group::policy, "include-resources", "LIST", "The kinds to scale, such as statefulsets or widgets.example.com [deployments]", "INCLUDE_RESOURCES", 0, py},
    {group::policy, "kinds-file", "FILE", "YAML that says how kinds of your own go down"},
    {group::policy, "exclude-namespaces", "PATTERNS", "Namespaces to leave alone [kube-system]", "EXCLUDE_NAMESPACES", 0, py},
    {group::policy, "allow-kube-system", "", "Let workloads in kube-system sleep"},
    {group::policy, "exclude-deployments", "PATTERNS", "Names of any kind to leave alone [py-kube-downscaler,kube-downscaler,downscaler]", "EXCLUDE_DEPLOYMENTS", 0, py},
    {group::policy, "matching-labels", "PATTERNS", "Only objects with a label whose key=value matches", "MATCHING_LABELS", 0, py},
    {group::policy, "explicit-include", "", "Only what is annotated downscaler/exclude: \"false\""},
    {group::policy, "upscale-target-only", "", "Leave a sleeping workload down when it gets excluded", "", 0, py},
    {group::policy, "upscale-excluded", "", "Restore it, which is the default"},
    {group::policy, "scale-children", "", "A CronJob's running Jobs follow it"},
    {group::policy, "pod-force-uptime", "", "Watch pods for downscaler/force-uptime; =false turns it off [true]"},

    {group::daemon, "dry-run", "", "Log what would change, and write nothing", "", 0, py},
    {group::daemon, "once", "", "Make one pass and exit; 1 if anything failed", "", 0, py},
    {group::daemon, "enable-events", "", "Post Events [true; false with --once]", "", 0, py},
    {group::daemon, "json-logs", "", "Log JSON lines", "", 0, py},
    {group::daemon, "leader-election", "", "Write only while holding the Lease downscaler-lease"},
    {group::daemon, "metrics", "", "Serve /metrics; =false turns it off [true]"},
    {group::daemon, "metrics-port", "PORT", "For /metrics [8085]"},
    {group::daemon, "health-port", "PORT", "For /healthz and /readyz; 0 for none [8081]"},
    {group::daemon, "bind-address", "IP", "Where those ports listen [all addresses]"},
    {group::daemon, "wake-rate", "N", "Start at most this many replicas a minute; 0 for no limit [0]"},
    {group::daemon, "ready-timeout", "DURATION", "Warn if a workload is not ready this long after waking [10m]"},
    {group::daemon, "interval", "DURATION", "How often to fetch a Namespace that cannot be watched; nothing else polls [30s]", "", 0, py},
    {group::daemon, "max-retries-on-conflict", "N", "More retries for --once [9]; the daemon never gives up", "MAX_RETRIES_ON_CONFLICT", 0, py},
    {group::daemon, "max-retries-on-throttling", "N", "The same, after a 429 [9]", "MAX_RETRIES_ON_THROTTLING", 0, py},
    {group::daemon, "admission-controller", "NAME", "Accepted with a warning: Jobs are suspended instead", "ADMISSION_CONTROLLER", 0, py},

    {group::cluster, "kubeconfig", "FILE", "[KUBECONFIG, then the pod's service account, then ~/.kube/config]", "", 'k'},
    {group::cluster, "context", "NAME", "A context of the kubeconfig"},
    {group::cluster, "qps", "RATE", "Requests a second; 0 for no limit [0]", "QPS", 0, py},
    {group::cluster, "burst", "N", "Requests that may go at once under --qps [its rate]", "BURST", 0, py},
    {group::cluster, "api-server-timeout", "DURATION", "How long to wait for an answer [10s]", "API_SERVER_TIMEOUT", 0, py},
    {group::cluster, "watch-timeout", "DURATION", "Renew each watch after one to two times this [5m]"},
    {group::cluster, "debug", "", "Log every request and decision", "", 'd', py},
});
// clang-format on

}  // namespace

std::span<const Flag> allFlags() { return flags; }

std::string_view titleOf(unsigned flagGroup) {
  if (flagGroup == group::policy || flagGroup == group::scope) return "What sleeps, and when";
  if (flagGroup == group::daemon) return "The daemon";
  return flagGroup == group::cluster ? "The cluster" : "Options";
}

}  // namespace downscaler::cli
