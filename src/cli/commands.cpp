#include "commands.hpp"

#include <array>

namespace downscaler::cli {
namespace {

constexpr auto commands = std::to_array<Command>({
    {.summary = "Puts Kubernetes workloads to sleep on a schedule, and wakes them at the right size. With no command "
                "it is the daemon",
     .examples = "  downscaler --default-uptime='Mon-Fri 07:30-20:30 Europe/Berlin'\n"
                 "  downscaler --dry-run --once --namespace=shop --include-resources=deployments,statefulsets\n"
                 "  downscaler plan -f manifests/ --at 2027-01-08T19:00:00Z",
     .groups = group::scope | group::settings,
     .run = runDaemon},
    {.name = "plan",
     .summary = "Print what the daemon would do, from the cluster or from files",
     .examples = "  downscaler plan --default-uptime='Mon-Fri 08:00-18:00 UTC'\n"
                 "  helm template . | downscaler plan -f - --at 2027-01-08T19:00:00Z -o json",
     .groups = group::files | group::time | group::output | group::scope | group::policy | group::cluster,
     .hiddenGroups = group::daemon,
     .run = runPlan},
    {.name = "restore",
     .summary = "Put everything back and remove all saved state; stop the daemon first",
     .examples = "  downscaler restore --dry-run\n"
                 "  downscaler restore --namespace=shop --include-resources=deployments,cronjobs",
     .groups = group::scope | group::settings,
     .run = runRestore},
});

}  // namespace

std::span<const Command> allCommands() { return commands; }

}  // namespace downscaler::cli
