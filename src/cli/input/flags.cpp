#include "input/flags.hpp"

#include <array>

namespace downscaler::cli {
namespace {

constexpr bool py = true;

// clang-format off
constexpr auto flags = std::to_array<Flag>({
    {group::files, "filename", "PATH", "Read this file or folder, or - for standard input, instead of a cluster; may be repeated", "", 'f'},
    {group::time, "at", "TIME", "Decide as of this time, such as 2027-01-08T19:00:00Z"},
    {group::output, "output", "FORMAT", "json; for status also wide, yaml and name; for report also csv", "", 'o'},
    {group::survey, "node-threshold", "SHARE", "The cluster autoscaler's --scale-down-utilization-threshold [50%]"},
    {group::report, "html", "FILE", "Write one self-contained page"},
    {group::prices, "cpu-price", "PRICE", "Of one core for an hour"},
    {group::prices, "memory-price", "PRICE", "Of one GiB for an hour"},
    {group::prices, "currency", "NAME", "What to call the money, such as EUR"},
    {group::report, "month", "YYYY-MM", "What really slept in that month, from the daemon's ledger"},
    {group::report, "group-by", "LABEL", "Also add up by this label of the namespaces"},
    {group::report, "mornings", "", "Instead, show how long each namespace takes to wake, and why it was late"},
    {group::report, "unused", "DURATION", "Instead, list the namespaces with no activity for this long, such as 21d"},
    {group::portal, "port", "PORT", "Where to listen [any free one]"},
    {group::portal, "bind-address", "IP", "Beyond loopback only with --behind-proxy [127.0.0.1]"},
    {group::portal, "behind-proxy", "", "Take the user from an authenticating proxy's headers, and ask the API server what they may do"},
    {group::portal, "allowed-host", "LIST", "The names under which it is reached, beside loopback; may be repeated"},
    {group::portal, "user-prefix", "TEXT", "Goes before the proxy's user, as with the API server's --oidc-username-prefix"},
    {group::portal, "group-prefix", "TEXT", "The same for groups"},
    {group::length, "for", "DURATION", "For this long, such as 2h"},
    {group::length, "until", "TIME", "Until this time, such as 18:00, '18:00 Europe/Berlin' or 2027-01-08T19:00:00Z"},
    {group::length, "reason", "TEXT", "Why, for status, the log and the Event"},
    {group::request, "cancel", "", "Go back to the schedule now"},
    {group::waking, "id", "NAME", "Give the wake a name, so that nobody else's wake or --cancel disturbs it"},
    {group::waking, "from", "TIME", "Book it ahead, to begin at this time"},
    {group::waking, "replace", "", "Even where someone else has asked for longer"},
    {group::sleeping, "yes", "", "Do not ask before a whole namespace or cluster goes down", "", 'y'},
    {group::listing, "watch", "", "Go on to print what changes", "", 'w'},
    {group::listing, "state", "LIST", "Only these: up, down, hold, excluded, invalid, unknown"},
    {group::listing, "no-headers", "", "Leave the heading out"},
    {group::diff, "diff", "", "Show whose week changes from the installed daemon's under the flags that you give"},
    {group::diff, "exit-code", "", "With --diff, exit 1 if any week changes"},
    {group::wait, "wait", "", "Return when the workloads are ready"},
    {group::wait, "timeout", "DURATION", "How long --wait may take [10m]"},
    {group::selection, "namespace", "NAME", "This namespace", "", 'n'},
    {group::selection, "all-namespaces", "", "All namespaces", "", 'A'},
    {group::labels, "selector", "LABELS", "Only workloads, or after `namespace` only namespaces, that match, such as app=web,tier!=db", "", 'l'},
    {group::adoption, "daemon", "NAMESPACE/NAME", "The Deployment whose settings to use, auto or none [auto; with -f, only among the files; none for plan]", "DOWNSCALER_DAEMON"},

    {group::restore, "all-kinds", "", "Every built-in kind, beside those that are named [true without --include-resources]"},
    {group::restore, "leave-to", "NAMESPACE/NAME", "Leave asleep what this daemon, or with auto any installed one, looks after"},
    {group::scope, "namespace", "LIST", "Only these namespaces, for which Roles are enough", "NAMESPACE", 'n', py},
    {group::scope, "all-namespaces", "", "All namespaces, which is the default", "", 'A'},
    {group::schedule, "policy", "FILE", "YAML with named schedules and rules by label, read again when it changes"},
    {group::schedule, "default-uptime", "SPANS", "When workloads run [always]", "DEFAULT_UPTIME", 0, py},
    {group::schedule, "default-downtime", "SPANS", "When workloads sleep [never]", "DEFAULT_DOWNTIME", 0, py},
    {group::schedule, "upscale-period", "SPANS", "Wake at these times, and otherwise leave alone", "UPSCALE_PERIOD", 0, py},
    {group::schedule, "downscale-period", "SPANS", "Put down at these times, and otherwise leave alone", "DOWNSCALE_PERIOD", 0, py},
    {group::schedule, "force-uptime", "SPANS", "Up, whatever the schedules say"},
    {group::schedule, "force-downtime", "SPANS", "Down, whatever the schedules say"},
    {group::schedule, "holidays", "DAYS", "Days off: dates, 12-25 for each year, A..B, or the name of a calendar", "HOLIDAYS"},
    {group::schedule, "calendar", "NAME=FILE", "An iCalendar file of holidays, read again when it changes; may be repeated"},
    {group::schedule, "wake-ahead", "DURATION|auto", "Wake this long before uptime begins; auto learns it from earlier mornings [0]"},
    {group::schedule, "wake-after-timeout", "DURATION", "The longest wait for what downscaler/wake-after names [10m]"},
    {group::schedule, "wake-on-request", "DURATION", "Up for this long after a connection to a sleeping Service [off]"},
    {group::schedule, "wake-on-click", "DURATION", "Up for this long after a press of the waiting page's button [off]"},
    {group::schedule, "wake-on-deploy", "DURATION", "Up for this long after a change of a pod template [off]"},
    {group::schedule, "overtime", "DURATION", "Delay a scheduled sleep by at most this long while the namespace is in use [off]"},
    {group::schedule, "quiet-period", "DURATION", "Overtime ends once a namespace has been unused for this long [15m]"},
    {group::schedule, "idle-after", "DURATION", "Put a namespace down once it has shown no activity for this long [off]"},
    {group::schedule, "prometheus", "URL", "Where to run --activity-query"},
    {group::schedule, "activity-query", "PROMQL", "A series above 0 is activity for its label `namespace`"},
    {group::schedule, "prometheus-token-file", "FILE", "A bearer token for it, read again when it changes"},
    {group::schedule, "prometheus-header", "NAME:VALUE", "A header to send with the query, such as X-Scope-OrgID:team for Mimir; may be repeated"},
    {group::schedule, "prometheus-ca-file", "FILE", "The authority of its certificate [the system's]"},
    {group::schedule, "default-timezone", "ZONE", "For spans that name no zone", "DEFAULT_TIMEZONE"},
    {group::schedule, "default-weekframe", "DAYS", "For spans that name no days", "DEFAULT_WEEKFRAME"},
    {group::filter, "downtime-replicas", "N", "Replicas in downtime [0]", "DOWNTIME_REPLICAS", 0, py},
    {group::filter, "downtime-max-replicas", "N|keep", "An HPA's max in downtime [downtime-replicas; keep if HPAs are included]", "DOWNTIME_MAX_REPLICAS"},
    {group::schedule, "grace-period", "DURATION", "Leave new workloads up for this long [15m]", "GRACE_PERIOD", 0, py},
    {group::schedule, "deployment-time-annotation", "KEY", "An annotation with a time that also starts the grace period", "", 0, py},
    {group::filter, "include-resources", "LIST", "The kinds to scale, such as statefulsets or widgets.example.com [deployments]", "INCLUDE_RESOURCES", 0, py},
    {group::filter, "kinds-file", "FILE", "YAML that says how kinds of your own go down"},
    {group::filter, "exclude-namespaces", "PATTERNS", "Namespaces to leave alone [kube-system]", "EXCLUDE_NAMESPACES", 0, py},
    {group::filter, "allow-kube-system", "", "Let workloads in kube-system sleep"},
    {group::filter, "exclude-deployments", "PATTERNS", "Names of any kind to leave alone [py-kube-downscaler,kube-downscaler,downscaler]", "EXCLUDE_DEPLOYMENTS", 0, py},
    {group::filter, "matching-labels", "PATTERNS", "Only objects with a label whose key=value matches", "MATCHING_LABELS", 0, py},
    {group::schedule, "explicit-include", "", "Only what is annotated downscaler/exclude: \"false\""},
    {group::filter, "upscale-target-only", "", "Leave a sleeping workload down when it gets excluded", "", 0, py},
    {group::filter, "upscale-excluded", "", "Restore it, which is the default"},
    {group::filter, "scale-children", "", "A CronJob's running Jobs follow it"},
    {group::schedule, "pod-force-uptime", "", "Watch pods for downscaler/force-uptime; =namespace lets one force only its own, =false turns it off [true]"},

    {group::dryRun, "dry-run", "", "Say what would change, and write nothing", "", 0, py},
    {group::running, "once", "", "Make one pass and exit; 1 if anything failed", "", 0, py},
    {group::writing, "enable-events", "", "Post Events [true; false with --once]", "", 0, py},
    {group::writing, "json-logs", "", "Log JSON lines", "", 0, py},
    {group::serving, "leader-election", "", "Write only while holding the Lease downscaler-lease"},
    {group::serving, "ledger", "", "Keep what really slept in one ConfigMap a month; =false turns it off [true]"},
    {group::serving, "metrics", "", "Serve /metrics; =false turns it off [true]"},
    {group::serving, "metrics-port", "PORT", "For /metrics [8085]"},
    {group::serving, "health-port", "PORT", "For /healthz and /readyz; 0 for none [8081]"},
    {group::serving, "bind-address", "IP", "Where those ports listen [all addresses]"},
    {group::serving, "activator-address", "IP", "Answer for sleeping Services on this address, the pod's own [off]"},
    {group::serving, "activator-ports", "FIRST-LAST", "One for each port of a sleeping Service [20000-29999]"},
    {group::serving, "activator-timeout", "DURATION", "How long a connection is held for its pod [2m]"},
    {group::serving, "activator-ignore-agents", "PATTERNS", "User agents that wake nothing; `default` stands for the usual probes and crawlers [default]"},
    {group::serving, "activator-ignore-paths", "PATTERNS", "Request paths that wake nothing and get a 200, such as /healthz [none]"},
    {group::serving, "activator-target-ref", "", "Name our pod in the slices, from POD_NAME and POD_UID, as AWS's and GKE's balancers need"},
    {group::running, "wake-rate", "N", "Start at most this many replicas a minute; 0 for no limit [0]"},
    {group::readiness, "ready-timeout", "DURATION", "Warn if a workload is not ready this long after waking [10m]"},
    {group::serving, "interval", "DURATION", "How often to run --activity-query, and to fetch a Namespace that cannot be watched; nothing else polls [30s]", "", 0, py},
    {group::writing, "max-retries-on-conflict", "N", "More retries for --once [9]; the daemon never gives up", "MAX_RETRIES_ON_CONFLICT", 0, py},
    {group::writing, "max-retries-on-throttling", "N", "The same, after a 429 [9]", "MAX_RETRIES_ON_THROTTLING", 0, py},
    {group::writing, "admission-controller", "NAME", "Accepted with a warning: Jobs are suspended instead", "ADMISSION_CONTROLLER", 0, py},

    {group::cluster, "kubeconfig", "FILE", "[KUBECONFIG or ~/.kube/config, then the pod's service account]", "", 'k'},
    {group::cluster, "context", "NAME", "A context of the kubeconfig"},
    {group::cluster, "as", "USER", "Impersonate this user"},
    {group::cluster, "as-group", "GROUP", "And this group; may be repeated"},
    {group::cluster, "as-uid", "UID", "And this UID"},
    {group::cluster, "qps", "RATE", "Requests a second; 0 for no limit [0]", "QPS", 0, py},
    {group::cluster, "burst", "N", "Requests that may go at once under --qps [its rate]", "BURST", 0, py},
    {group::cluster, "api-server-timeout", "DURATION", "How long to wait for an answer [10s]", "API_SERVER_TIMEOUT", 0, py},
    {group::cluster, "watch-timeout", "DURATION", "Renew each watch after one to two times this [1m]"},
    {group::debug, "debug", "", "Log every request and decision", "", 'd', py},
});
// clang-format on

}  // namespace

std::span<const Flag> allFlags() { return flags; }

std::string_view titleOf(unsigned flagGroup) {
  if ((flagGroup & (group::policy | group::scope)) != 0) return "What sleeps, and when";
  if ((flagGroup & group::daemon & ~group::dryRun) != 0) return "The daemon";
  return flagGroup == group::cluster ? "The cluster" : "Options";
}

}  // namespace downscaler::cli
