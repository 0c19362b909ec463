#include "input/flags.hpp"

#include <algorithm>
#include <array>

namespace downscaler::cli {
namespace {

constexpr bool py = true;

// clang-format off
constexpr auto flags = std::to_array<Flag>({
    {group::files, "filename", "PATH", "Read this file or folder, or - for standard input, instead of a cluster; may be repeated", "", 'f'},
    {group::time, "at", "TIME", "Show the result as of this time, such as 2027-01-08T19:00:00Z"},
    {group::output, "output", "FORMAT", "Print json; status also takes wide, yaml and name, report takes wide, csv and name, and suggest takes policy", "", 'o'},
    {group::survey, "node-threshold", "SHARE", "The value of the cluster autoscaler's --scale-down-utilization-threshold [50%]"},
    {group::report, "html", "FILE", "Write the report to this file, as one self-contained web page"},
    {group::prices, "cpu-price", "PRICE", "The price of one core for an hour"},
    {group::prices, "memory-price", "PRICE", "The price of one GiB of memory for an hour"},
    {group::prices, "price", "NAME=PRICE", "The price of an hour of an extended resource, such as nvidia.com/gpu=2.5, or of a loadbalancer; may be repeated"},
    {group::prices, "currency", "NAME", "The name of the currency, such as EUR"},
    {group::report, "month", "YYYY-MM", "Show what really slept in that month, or in a range like 2027-01..2027-03"},
    {group::report, "contexts", "LIST", "With --month, add up the clusters of these kubeconfig contexts"},
    {group::report, "group-by", "LABEL", "Add the namespaces up by this label of theirs"},
    {group::report, "mornings", "", "Show how long each namespace takes to wake, and why it was late"},
    {group::report, "unused", "DURATION", "List the namespaces that have had no activity for this long, such as 21d"},
    {group::portal, "port", "PORT", "The port to listen on [any free one]"},
    {group::portal, "bind-address", "IP", "The address to listen on; one beyond loopback needs --behind-proxy [127.0.0.1]"},
    {group::portal, "behind-proxy", "", "Take the user from an authenticating proxy's headers, and ask the API server what they may do"},
    {group::portal, "allowed-host", "LIST", "Host names under which the portal may be reached, besides localhost; may be repeated"},
    {group::portal, "user-prefix", "TEXT", "A prefix for user names from the proxy, like the API server's --oidc-username-prefix"},
    {group::portal, "group-prefix", "TEXT", "A prefix for group names from the proxy, like the API server's --oidc-groups-prefix"},
    {group::length, "for", "DURATION", "How long it lasts, such as 2h"},
    {group::length, "until", "TIME", "When it ends, such as 18:00, '18:00 Europe/Berlin' or 2027-01-08T19:00:00Z"},
    {group::length, "reason", "TEXT", "A reason to show in status, the log and the Event"},
    {group::request, "cancel", "", "End your wake, or the sleep, now"},
    {group::waking, "id", "NAME", "Give the wake a name, as each run of a pipeline should [your own wake]"},
    {group::waking, "from", "TIME", "Book the wake ahead, to begin at this time"},
    {group::request, "replace", "", "End everyone's wake that has no --id, even if it lasts longer"},
    {group::sleeping, "yes", "", "Do not ask before a whole namespace or cluster goes down", "", 'y'},
    {group::listing, "watch", "", "Keep running, and print each change", "", 'w'},
    {group::listing, "state", "LIST", "Show only these states: up, down, hold, excluded, invalid, unknown"},
    {group::listing, "no-headers", "", "Do not print the table's heading"},
    {group::diff, "diff", "", "Show whose hours or settings would change if the installed daemon had these flags"},
    {group::diff, "exit-code", "", "With --diff, exit 1 if anything changes"},
    {group::wait, "wait", "", "Wait until the workloads are ready"},
    {group::answer, "timeout", "DURATION", "How long to wait for the daemon's answer, or 0 not to [10s; 10m for all of --wait]"},
    {group::history, "since", "TIME", "Show only what happened after this time, such as 18:00, or within this long, such as 12h"},
    {group::past, "since", "DURATION", "How far back to look, such as 14d [28d]"},
    {group::selection, "namespace", "NAME", "Look at this namespace", "", 'n'},
    {group::selection, "all-namespaces", "", "Look at all namespaces", "", 'A'},
    {group::labels, "selector", "LABELS", "Select workloads by label, such as app=web,tier!=db; after the word `namespace`, select namespaces", "", 'l'},
    {group::adoption, "daemon", "NAMESPACE/NAME", "Take the settings from this daemon's Deployment; auto finds it, and none uses only your flags [auto; none for plan]", "DOWNSCALER_DAEMON"},

    {group::restore, "all-kinds", "", "Restore every built-in kind, besides those that you name [true without --include-resources]"},
    {group::restore, "leave-to", "NAMESPACE/NAME", "Restore only what this daemon does not manage; auto means every installed daemon"},
    {group::restore, "written-by", "NAMESPACE", "Restore only what was put down by the daemon that runs in this namespace"},
    {group::scope, "namespace", "LIST", "Manage only these namespaces; Roles in them are then enough", "NAMESPACE", 'n', py},
    {group::scope, "all-namespaces", "", "Manage all namespaces, which is the default", "", 'A'},
    {group::schedule, "policy", "FILE", "A YAML file that gives hours to namespaces by label; it is read again when it changes"},
    {group::schedule, "default-uptime", "SPANS", "When workloads run, such as 'Mon-Fri 08:00-19:00 Europe/Berlin' [always]", "DEFAULT_UPTIME", 0, py},
    {group::schedule, "default-downtime", "SPANS", "When workloads sleep [never]", "DEFAULT_DOWNTIME", 0, py},
    {group::schedule, "upscale-period", "SPANS", "Wake workloads at these times, and leave them alone between periods", "UPSCALE_PERIOD", 0, py},
    {group::schedule, "downscale-period", "SPANS", "Put workloads to sleep at these times, and leave them alone between periods", "DOWNSCALE_PERIOD", 0, py},
    {group::schedule, "force-uptime", "SPANS", "Keep workloads up at these times, whatever their schedules say"},
    {group::schedule, "force-downtime", "SPANS", "Keep workloads down at these times, whatever their schedules say"},
    {group::schedule, "holidays", "DAYS", "Days to sleep through, such as 2027-01-04, 12-24..12-26 or the name of a --calendar", "HOLIDAYS"},
    {group::schedule, "calendar", "NAME=FILE", "An iCalendar file of holidays, read again when it changes; may be repeated"},
    {group::schedule, "wake-ahead", "DURATION|auto", "Wake this long before uptime begins; auto learns it from earlier mornings [0]"},
    {group::schedule, "wake-after-timeout", "DURATION", "The longest that a workload waits for those in its downscaler/wake-after list [10m]"},
    {group::schedule, "wake-on-request", "DURATION", "Wake for this long when a connection reaches a sleeping Service [off]"},
    {group::schedule, "wake-on-click", "DURATION", "Wake for this long when a visitor presses the button on the waiting page [off]"},
    {group::schedule, "wake-on-deploy", "DURATION", "Wake for this long when a workload's pod template changes, or off [--grace-period, for Deployments, StatefulSets, Rollouts and what they need]"},
    {group::schedule, "overtime", "DURATION", "Delay a scheduled sleep by at most this long while the namespace is in use [off]"},
    {group::schedule, "quiet-period", "DURATION", "Overtime ends once a namespace has been unused for this long [15m]"},
    {group::schedule, "idle-after", "DURATION", "Put a namespace to sleep once it has shown no activity for this long [off]"},
    {group::schedule, "prometheus", "URL", "The URL of the Prometheus that runs --activity-query"},
    {group::schedule, "activity-query", "PROMQL", "A query whose series are above 0 for each namespace in use, named by the label `namespace`"},
    {group::schedule, "prometheus-token-file", "FILE", "A file with a bearer token for Prometheus; it is read again when it changes"},
    {group::schedule, "prometheus-header", "NAME:VALUE", "A header to send to Prometheus, such as X-Scope-OrgID:team for Mimir; may be repeated"},
    {group::schedule, "prometheus-ca-file", "FILE", "The certificate authority of Prometheus [the system's]"},
    {group::schedule, "default-timezone", "ZONE", "The time zone for spans that name none", "DEFAULT_TIMEZONE"},
    {group::schedule, "default-weekframe", "DAYS", "The days for spans that name none, such as Mon-Fri", "DEFAULT_WEEKFRAME"},
    {group::filter, "downtime-replicas", "N", "How many replicas a workload keeps while it sleeps [0]", "DOWNTIME_REPLICAS", 0, py},
    {group::filter, "downtime-max-replicas", "N|keep", "An HPA's maxReplicas while it sleeps [--downtime-replicas; keep if HPAs are included]", "DOWNTIME_MAX_REPLICAS"},
    {group::schedule, "grace-period", "DURATION", "Leave new workloads up for this long [15m]", "GRACE_PERIOD", 0, py},
    {group::schedule, "deployment-time-annotation", "KEY", "The name of an annotation whose time also starts the grace period", "", 0, py},
    {group::filter, "include-resources", "LIST", "The kinds to scale, such as statefulsets or widgets.example.com [deployments]", "INCLUDE_RESOURCES", 0, py},
    {group::filter, "kinds-file", "FILE", "A YAML file that says how to stop and start kinds of your own"},
    {group::filter, "exclude-namespaces", "PATTERNS", "Regular expressions for the namespaces to leave alone [kube-system]", "EXCLUDE_NAMESPACES", 0, py},
    {group::filter, "allow-kube-system", "", "Let workloads sleep in kube-system, and in the namespaces of OpenShift and GKE themselves"},
    {group::filter, "exclude-deployments", "PATTERNS", "Regular expressions for the names of workloads to leave alone [py-kube-downscaler,kube-downscaler,downscaler]", "EXCLUDE_DEPLOYMENTS", 0, py},
    {group::filter, "matching-labels", "PATTERNS", "Manage only objects with a label whose key=value matches one of these regular expressions", "MATCHING_LABELS", 0, py},
    {group::schedule, "explicit-include", "", "Manage only what is annotated downscaler/exclude: \"false\""},
    {group::filter, "upscale-target-only", "", "Leave a sleeping workload down when it becomes excluded", "", 0, py},
    {group::filter, "upscale-excluded", "", "Wake a sleeping workload when it becomes excluded [true]"},
    {group::filter, "scale-children", "", "Suspend a CronJob's running Jobs together with the CronJob"},
    {group::schedule, "pod-force-uptime", "", "What a pod annotated downscaler/force-uptime keeps up: =cluster, =namespace, or with =false nothing [namespace with --policy, or else cluster]"},

    {group::dryRun, "dry-run", "", "Say what would change, and write nothing", "", 0, py},
    {group::running, "once", "", "Make one pass and exit, with code 1 if anything failed", "", 0, py},
    {group::writing, "enable-events", "", "Post Events [true; false with --once]", "", 0, py},
    {group::writing, "json-logs", "", "Log JSON lines", "", 0, py},
    {group::serving, "leader-election", "", "Let several daemons run, of which only the holder of the Lease downscaler-lease writes"},
    {group::serving, "ledger", "", "Record what really slept, in one ConfigMap a month; =false turns it off [true]"},
    {group::serving, "metrics", "", "Serve /metrics; =false turns it off [true]"},
    {group::serving, "metrics-port", "PORT", "The port of /metrics [8085]"},
    {group::serving, "health-port", "PORT", "The port of /healthz and /readyz; 0 turns them off [8081]"},
    {group::serving, "bind-address", "IP", "The address on which the health and metrics ports listen [all addresses]"},
    {group::serving, "activator-address", "IP", "Turn the activator on: answer for sleeping Services on this address, which is the pod's own [off]"},
    {group::serving, "activator-ports", "FIRST-LAST", "The activator's ports; it needs one for each port of a sleeping Service [20000-29999]"},
    {group::serving, "activator-timeout", "DURATION", "How long the activator holds a connection while its workload starts [2m]"},
    {group::serving, "activator-ignore-agents", "PATTERNS", "User agents that wake nothing; `default` stands for the usual probes and crawlers [default]"},
    {group::serving, "activator-ignore-paths", "PATTERNS", "Request paths that wake nothing and get a 200, such as /healthz [none]"},
    {group::serving, "activator-honor-network-policies", "", "Turn away a pod that the NetworkPolicies of a sleeping Service's pods would refuse; =false turns it off [true]"},
    {group::serving, "activator-target-ref", "", "Name the daemon's pod (POD_NAME, POD_UID) in its EndpointSlices, as the load balancers of AWS and GKE need"},
    {group::running, "wake-rate", "N", "Start at most this many replicas a minute; 0 for no limit [0]"},
    {group::readiness, "ready-timeout", "DURATION", "Warn if a workload is not ready this long after waking [10m]"},
    {group::serving, "interval", "DURATION", "How often to run --activity-query, and to fetch a Namespace that cannot be watched [30s]", "", 0, py},
    {group::writing, "max-retries-on-conflict", "N", "How often --once retries after a conflict, at least 9; the daemon never gives up [9]", "MAX_RETRIES_ON_CONFLICT", 0, py},
    {group::writing, "max-retries-on-throttling", "N", "How often --once retries after a 429, at least 9 [9]", "MAX_RETRIES_ON_THROTTLING", 0, py},
    {group::writing, "admission-controller", "NAME", "Has no effect but a warning, since Jobs are suspended instead", "ADMISSION_CONTROLLER", 0, py},

    {group::cluster, "kubeconfig", "FILE", "The kubeconfig file [$KUBECONFIG or ~/.kube/config, then the pod's service account]", "", 'k'},
    {group::cluster, "context", "NAME", "The context of the kubeconfig to use"},
    {group::cluster, "as", "USER", "Impersonate this user"},
    {group::cluster, "as-group", "GROUP", "Impersonate this group; may be repeated"},
    {group::cluster, "as-uid", "UID", "Impersonate this UID"},
    {group::cluster, "qps", "RATE", "The most requests a second to send to the API server; 0 for no limit [0]", "QPS", 0, py},
    {group::cluster, "burst", "N", "The most requests to send at once under --qps [the value of --qps]", "BURST", 0, py},
    {group::cluster, "api-server-timeout", "DURATION", "How long to wait for an answer from the API server [10s]", "API_SERVER_TIMEOUT", 0, py},
    {group::cluster, "watch-timeout", "DURATION", "The shortest life of a watch; each is renewed before twice that has passed [1m]"},
    {group::debug, "debug", "", "Log every request and decision", "", 'd', py},
});
// clang-format on

}  // namespace

std::span<const Flag> allFlags() { return flags; }

Section sectionOf(const Flag& flag) {
  const auto isOneOf = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, flag.name) > 0;
  };
  if (flag.group == group::cluster) return Section::Cluster;
  if ((flag.group & (group::policy | group::scope | group::daemon)) == 0 || flag.group == group::dryRun)
    return Section::Options;
  if (isOneOf({"policy", "default-uptime", "include-resources", "namespace", "exclude-namespaces", "wake-ahead",
               "holidays", "once"}))
    return Section::Common;
  if (isOneOf({"upscale-period", "downscale-period", "upscale-target-only", "default-weekframe",
               "deployment-time-annotation", "max-retries-on-conflict", "max-retries-on-throttling",
               "admission-controller"}))
    return Section::Compatibility;
  if (flag.name.starts_with("wake-on-") || flag.name.starts_with("prometheus") || flag.name.starts_with("activ") ||
      isOneOf({"overtime", "quiet-period", "idle-after", "interval"}))
    return Section::Activity;
  return (flag.group & group::daemon) != 0 ? Section::Daemon : Section::Schedule;
}

std::string_view titleOf(Section section) {
  switch (section) {
    case Section::Options:
      return "Options";
    case Section::Common:
      return "Flags that most people need";
    case Section::Schedule:
      return "More on what sleeps, and when";
    case Section::Activity:
      return "Waking and staying up on activity";
    case Section::Daemon:
      return "Running the daemon";
    case Section::Cluster:
      return "Connecting to the cluster";
    case Section::Compatibility:
      return "Kept for users of py-kube-downscaler and GoKubeDownscaler";
  }
  return {};
}

}  // namespace downscaler::cli
