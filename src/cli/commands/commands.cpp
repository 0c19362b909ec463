#include "commands/commands.hpp"

#include <array>

#include "output/terminal.hpp"

namespace downscaler::cli {
namespace {

constexpr unsigned talking = group::cluster | group::debug;
constexpr unsigned looking = group::selection | group::labels | group::adoption | group::output | talking;
// A command that writes nothing is a dry run anyway.
constexpr unsigned overrides = group::policy | group::dryRun;

constexpr std::string_view requestTargets = "[namespace/NAME | KIND/NAME... | namespace -l LABELS | -A]";

int runVersion(const Arguments& /*arguments*/) {
  print("downscaler " DOWNSCALER_VERSION "\n");
  return exit_code::done;
}

constexpr auto commandTable = std::to_array<Command>({
    {.summary = "Puts Kubernetes workloads to sleep on a schedule, and wakes them at the right size.\n"
                "With no command, it runs as the daemon",
     .examples = "  downscaler --default-uptime='Mon-Fri 07:30-20:30 Europe/Berlin'\n"
                 "  downscaler --dry-run --once --namespace=shop --include-resources=deployments,statefulsets\n"
                 "  downscaler plan -f manifests/ --at 2027-01-08T19:00:00Z",
     .groups = group::scope | group::policy | group::daemon | talking,
     .run = runDaemon},
    {.name = "status",
     .operands = "[KIND[/NAME]...]",
     .summary = "Show which workloads are up or down, their saved size and their next change",
     .examples = "  downscaler status -n shop\n"
                 "  downscaler status namespaces -l env=dev\n"
                 "  downscaler status -A --state=down -w",
     .groups = looking | group::listing | group::files | group::time,
     .hiddenGroups = overrides,
     .run = runStatus},
    {.name = "explain",
     .operands = "KIND/NAME... | namespace/NAME",
     .summary = "Show a workload's settings, where each came from, and its coming week",
     .examples = "  downscaler explain deploy/web -n shop\n"
                 "  downscaler explain deploy/web -f manifests/ --at 2027-01-08T19:00:00Z",
     .groups = looking | group::files | group::time,
     .hiddenGroups = overrides,
     .run = runExplain},
    {.name = "history",
     .operands = "[KIND/NAME... | namespace/NAME]",
     .summary = "Show when workloads slept and woke in the last 14 days, and why",
     .examples = "  downscaler history -n shop\n"
                 "  downscaler history deploy/web -n shop --since 12h\n"
                 "  downscaler history -A --since 18:00 -o json",
     .groups = group::selection | group::history | group::output | talking,
     .hiddenGroups = overrides | group::adoption,
     .run = runHistory},
    {.name = "wake",
     .operands = requestTargets,
     .summary = "Keep a namespace or workload up for a while",
     .examples = "  downscaler wake namespace/shop --for 2h --wait\n"
                 "  downscaler wake namespace -l team=checkout --until 22:00 --reason 'release night'\n"
                 "  downscaler wake namespace/shop --id ci-1234 --for 1h --wait\n"
                 "  downscaler wake namespace/shop --from '2027-01-09 08:00' --for 36h\n"
                 "  downscaler wake deploy/web -n shop --cancel",
     .groups = looking | group::dryRun | group::length | group::request | group::waking | group::wait | group::answer,
     .hiddenGroups = overrides,
     .run = runWake},
    {.name = "sleep",
     .operands = requestTargets,
     .summary = "Put a namespace or workload to sleep for a while",
     .examples = "  downscaler sleep namespace/shop --until '2027-01-11 08:00'\n"
                 "  downscaler sleep -n shop -l tier=batch --for 12h",
     .groups = looking | group::dryRun | group::length | group::request | group::sleeping | group::answer,
     .hiddenGroups = overrides,
     .run = runSleep},
    {.name = "pause",
     .operands = requestTargets,
     .summary = "Stop all scaling, up and down, for a while or until you resume",
     .examples = "  downscaler pause -A --reason 'cluster upgrade'\n"
                 "  downscaler pause deploy/web -n shop --for 2h",
     .groups = looking | group::dryRun | group::length | group::answer,
     .hiddenGroups = overrides,
     .run = runPause},
    {.name = "resume",
     .operands = requestTargets,
     .summary = "End a pause",
     .examples = "  downscaler resume -A",
     .groups = looking | group::dryRun | group::answer,
     .hiddenGroups = overrides,
     .run = runResume},
    {.name = "lint",
     .operands = "[PATH...]",
     .summary = "Check the annotations in manifests, a policy file and calendars; exit 1 on errors",
     .examples = "  downscaler lint -f manifests/\n"
                 "  downscaler lint --policy policy.yaml --calendar office=office.ics\n"
                 "  helm template . | downscaler lint -f - --default-timezone=Europe/Berlin",
     .groups = group::files | group::time | group::output | group::adoption | group::policy,
     .hiddenGroups = group::dryRun | talking,
     .run = runLint},
    {.name = "plan",
     .summary = "Print what the daemon would do, from the cluster or from files",
     .examples = "  downscaler plan --default-uptime='Mon-Fri 08:00-18:00 UTC'\n"
                 "  downscaler plan --policy new.yaml --diff\n"
                 "  helm template . | downscaler plan -f - --at 2027-01-08T19:00:00Z -o json",
     .groups = group::files | group::time | group::output | group::scope | group::labels | group::adoption |
               group::diff | group::policy | talking,
     .hiddenGroups = group::dryRun,
     .run = runPlan},
    {.name = "doctor",
     .summary = "Find why an HPA misbehaves, a workload stays down or a node stays up; exit 1 on errors",
     .examples =
         "  downscaler doctor\n"
         "  kubectl get -A -o yaml --show-managed-fields ns,cm,deploy,sts,rs,hpa,pods,nodes,pdb,events >dump.yaml\n"
         "  downscaler doctor -f dump.yaml",
     .groups = looking | group::files | group::time | group::survey,
     .hiddenGroups = overrides | group::readiness,
     .run = runDoctor},
    {.name = "report",
     .summary = "Show what sleeping frees in the coming week, or has freed in a month",
     .examples = "  downscaler report --cpu-price 0.04 --memory-price 0.005 --currency EUR\n"
                 "  downscaler report --month 2027-01 --group-by team\n"
                 "  downscaler report --mornings\n"
                 "  downscaler report --unused 21d\n"
                 "  downscaler report --html week.html --default-uptime='Mon-Fri 08:00-18:00 UTC'",
     .groups = looking | group::files | group::time | group::survey | group::report | group::prices,
     .hiddenGroups = overrides | group::readiness,
     .run = runReport},
    {.name = "suggest",
     .operands = "[namespace/NAME...]",
     .summary = "Try hours on the last weeks' use, as Prometheus has it, and suggest some",
     .examples =
         "  downscaler suggest -n shop --prometheus=http://localhost:9090 --activity-query=\"$QUERY\"\n"
         "  downscaler suggest -A --prometheus=... --activity-query=... --default-timezone=Europe/Berlin -o policy\n"
         "  downscaler suggest -A --prometheus=... --activity-query=... --policy new.yaml",
     .groups = looking | group::files | group::time | group::past,
     .hiddenGroups = overrides,
     .run = runSuggest},
    {.name = "ui",
     .summary = "Serve a web page that shows what sleeps, and wakes it",
     .examples = "  downscaler ui\n"
                 "  downscaler ui -n shop --port 8090 --cpu-price 0.04 --currency EUR",
     .groups = group::portal | group::selection | group::adoption | group::prices | talking,
     .hiddenGroups = group::policy,
     .run = runUi},
    {.name = "restore",
     .summary = "Wake everything and remove all saved state; stop the daemon first",
     .examples = "  downscaler restore --dry-run\n"
                 "  downscaler restore --leave-to=auto\n"
                 "  downscaler restore --namespace=shop --include-resources=deployments,cronjobs",
     .groups = group::scope | group::filter | group::dryRun | group::writing | group::restore | talking,
     .run = runRestore},
    {.name = "version", .summary = "Print the version", .examples = "  downscaler version", .run = runVersion},
    {.name = "completion",
     .operands = "bash|zsh|fish",
     .summary = "Print the script for shell completion",
     .examples = "  source <(downscaler completion bash)",
     .run = runCompletion},
});

}  // namespace

std::span<const Command> allCommands() { return commandTable; }

}  // namespace downscaler::cli
