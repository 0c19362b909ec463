#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/operations/report_table.hpp"
#include "downscaler/operations/unused.hpp"
#include "input/inquiry.hpp"
#include "input/past_use.hpp"
#include "output/local_time.hpp"
#include "output/report_text.hpp"

namespace downscaler::cli {
namespace {

std::set<Symbol> busyIn(const operations::PastUse& past) {
  std::set<Symbol> busy;
  for (const auto& [ns, use] : past.byNamespace) {
    if (std::ranges::count(use.steps, survey::Seen::Busy) > 0) busy.insert(ns);
  }
  return busy;
}

/// Under some queries a long weekend has no data.
bool mayHideUse(const operations::PastUse::Gap& gap) {
  return gap.isPartial || gap.end - gap.start > std::chrono::days(4);
}

}  // namespace

int reportUnused(const Arguments& arguments, Seconds length, std::string_view output) {
  arguments.refuse({"html", "month", "group-by", "cpu-price", "memory-price", "price", "currency", "node-threshold"},
                   "--unused");
  const auto now = timeOf(arguments);
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  const auto past = pastUseOf(arguments, now, length).value_or(operations::PastUse());
  inquiry.run([&](kube::Pipeline& steps) { operations::loadActivity(steps, inquiry.lookup()); });
  inquiry.wipeProgress();
  tell("Settings: " + inquiry.lookup().settings().origin);
  auto unused = operations::findUnused(inquiry.lookup(), now, length, busyIn(past));
  if (unused.incomplete) tell("Not checked: some workloads or namespaces could not be read");
  unused.incomplete = unused.incomplete || std::ranges::any_of(past.gaps, mayHideUse);
  if (!unused.knowsTraffic)
    tell("Not checked: requests by day; give --prometheus and --activity-query, here or to the daemon");

  // A script acts on these, and what could not be read may be what keeps a namespace in use.
  if (output == "name" && !unused.incomplete) {
    for (const auto& ns : unused.namespaces) print(fmt::format("namespace/{}\n", ns.name));
  }
  if (output == "json") printJson(operations::toJson(unused));
  if (output == "csv") print(operations::toCsv(unused));
  if (output != "table") return exitCodeOf(unused.incomplete);
  std::vector<std::vector<Cell>> rows;
  rows.reserve(unused.namespaces.size());
  for (const auto& [name, workloads, requests, last] : unused.namespaces) {
    rows.push_back({{name},
                    {std::to_string(workloads)},
                    {figure(requests.cores)},
                    {figure(requests.bytes / operations::gibibyte)},
                    {last ? last->describe() : "unknown"}});
  }
  print(fmt::format("{} unused since {}\n", text::counted(rows.size(), "namespace"), formatMoment(unused.since, now)));
  if (!rows.empty())
    Terminal(arguments.environment).table({"NAMESPACE", "WORKLOADS", "CORES", "GIB", "LAST ACTIVITY"}, std::move(rows));
  return exitCodeOf(unused.incomplete);
}

}  // namespace downscaler::cli
