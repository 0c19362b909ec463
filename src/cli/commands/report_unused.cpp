#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/operations/report_table.hpp"
#include "downscaler/operations/unused.hpp"
#include "input/activity.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"
#include "output/report_text.hpp"

namespace downscaler::cli {
namespace {

/// Asks only a Prometheus that was typed, since the daemon's is rarely in reach from here.
std::set<Symbol> busyWithin(Seconds length, Instant now, const Arguments& arguments) {
  net::SystemLoop loop;
  const auto prometheus = prometheusOf(arguments, loop);
  if (prometheus == nullptr) return {};
  const auto step = std::clamp<Seconds>(length / 100, Seconds(1), std::chrono::minutes(5));
  auto query = activityQueryOf(arguments, *prometheus);
  query.expression = fmt::format("max_over_time(({}\n)[{}s:{}s])", query.expression, length.count(), step.count());
  auto request = query.request();
  request.path += "&time=" + formatTimestamp(now);
  request.timeout = std::chrono::minutes(2);

  std::optional<controller::ActivityQuery::Answer> answer;
  const auto call =
      prometheus->send(request, [&](const net::Response& reply) { answer = controller::ActivityQuery::read(reply); });
  loop.runUntil([&] { return answer.has_value(); });
  if (!answer->failure.empty()) throw std::runtime_error("the activity query fails: " + answer->failure);
  return answer->busy;
}

}  // namespace

int reportUnused(const Arguments& arguments, Seconds length, std::string_view output) {
  arguments.refuse({"html", "month", "group-by", "cpu-price", "memory-price", "price", "currency", "node-threshold"},
                   "--unused");
  const auto now = timeOf(arguments);
  const auto busy = busyWithin(length, now, arguments);
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  inquiry.run([&](kube::Pipeline& steps) { operations::loadActivity(steps, inquiry.lookup()); });
  inquiry.wipeProgress();
  tell("Settings: " + inquiry.lookup().settings().origin);
  const auto unused = operations::findUnused(inquiry.lookup(), now, length, busy);
  if (unused.incomplete) tell("Not checked: some workloads or namespaces could not be read");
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
