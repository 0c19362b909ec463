#include "output/report_page.hpp"

#include "downscaler/operations/mornings.hpp"
#include "output/local_time.hpp"
#include "report_template.hpp"

namespace downscaler::cli {
namespace {

using json::Node;

Node seriesOf(const operations::Survey& survey,
              std::array<double, survey::hoursInAWeek> survey::NamespaceForecast::* member) {
  return Node::arrayOf(survey.namespaces, [&](const auto& entry) {
    return Node::arrayOf(entry.second.*member, [](double value) { return operations::rounded(value); });
  });
}

Node weekOf(const operations::Survey& survey) {
  auto hours = Node::array();
  for (std::size_t index = 0; index < survey::hoursInAWeek; ++index) {
    const Instant hour = survey.firstHour + std::chrono::hours(index);
    hours.push(Node::object({{"day", formatLocal(hour, "%a %d %b")},
                             {"hour", std::stoi(formatLocal(hour, "%H"))},
                             {"zone", formatLocal(hour, "%Z")}}));
  }
  // The largest of any choice of namespaces are among the largest of each.
  auto sleepless = Node::array();
  std::map<Symbol, std::size_t> listed;
  for (const auto& workload : survey.sleepless) {
    if (++listed[workload.key.ns] <= operations::mostSleepless) sleepless.push(operations::toJson(workload));
  }
  auto pinned = Node::array();
  for (const auto& node : survey.nodes.value_or(std::vector<survey::NodeForecast>())) {
    pinned.push(Node::array({node.name, Node::arrayOf(node.pinnedBy, std::mem_fn(&Symbol::view))}));
  }
  return Node::object({{"start", formatMoment(survey.start, survey.start)},
                       {"hours", hours},
                       {"requested", seriesOf(survey, &survey::NamespaceForecast::cores)},
                       {"asleep", seriesOf(survey, &survey::NamespaceForecast::coresAsleep)},
                       {"sleepless", sleepless},
                       {"pinnedBy", pinned}});
}

}  // namespace

std::string toHtml(const operations::Report& report) {
  auto root = operations::toJson(report);
  root.set("table", report.table.toTable())
      .set("week", report.week ? weekOf(*report.week) : Node())
      .set("mornings", operations::toJson(operations::morningsOf(
                           report.ledgers, report.period ? std::optional(report.period->months) : std::nullopt)))
      .set("unreadMonths", Node::arrayOf(report.ledgers.failures));
  if (report.period && report.part.empty())
    root.set("removal", Node::arrayOf(operations::describeRemoval(*report.period, report.prices)));
  const auto data = operations::toTables(report.ledgers, report.prices).dumpIn(std::move(root), "months");
  // With no `<`, no name can end the script element that holds it.
  return text::replaceAll(reportTemplate, "/*DATA*/", text::replaceAll(data, "<", "\\u003c"));
}

}  // namespace downscaler::cli
