#include <fmt/core.h>

#include <fstream>

#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/report_page.hpp"
#include "output/report_text.hpp"

namespace downscaler::cli {
namespace {

using operations::Report;

void addWeek(Report& report, const Arguments& arguments, Inquiry& inquiry) {
  if (!inquiry.lookup().settings().complete() && !isWhatIf(arguments)) {
    throw std::runtime_error(
        "there is no forecast, since you may not read the daemon's settings; ask to be added to the chart's "
        "rbac.settingsReaders, or give the hours with --default-uptime");
  }
  const auto& survey = report.week.emplace(surveyFor(arguments, inquiry));
  for (const auto& [unit, settings] : inquiry.lookup().choices()) {
    if (!settings->options.mirror.fewerRights || !inquiry.lookup().settings().complete() || !unit.unread.lacksObjects)
      continue;
    throw std::runtime_error(
        fmt::format("there is no forecast for {}, since you may not read {}; ask for the role `view`",
                    unit.subject().key.describe(), unit.unread.what));
  }
  report.table = operations::ReportTable::of(survey, report.prices);
  for (const auto& flag : allFlags()) {
    const auto* given = (flag.group & group::policy) != 0 ? arguments.find(flag.name) : nullptr;
    if (given != nullptr && given->wasTyped())
      report.whatIf.push_back(fmt::format("--{}={}", flag.name, given->values.back()));
  }

  std::vector<std::string> leftOut;
  leftOut.reserve(survey.notCounted.size());
  for (const auto& [resource, count] : survey.notCounted) leftOut.push_back(fmt::format("{} ({})", resource, count));
  if (!leftOut.empty())
    tell("Not counted as sleeping, since --include-resources leaves them out: " + text::join(leftOut, ", "));
}

operations::LedgerSet ledgersOf(Inquiry& inquiry, std::optional<controller::Month> month) {
  operations::LedgerSet ledgers;
  inquiry.run([&](kube::Pipeline& steps) { operations::loadLedgers(steps, inquiry.lookup(), month, ledgers); });
  return ledgers;
}

struct Period {
  controller::Month first;
  controller::Month last;
};

Period parsePeriod(std::string_view value) {
  const auto dots = value.find("..");
  const Period period{controller::parseMonth(value.substr(0, dots)),
                      controller::parseMonth(dots == std::string_view::npos ? value : value.substr(dots + 2))};
  if (period.last < period.first) throw InputError("it ends before it begins");
  return period;
}

/// One month alone can be read with the right to get its ConfigMap. The page also shows the months before.
operations::LedgerSet ledgersIn(Period period, const Arguments& arguments, Report& report) {
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  report.part = operations::describePart(inquiry.lookup().selection());
  auto ledgers = ledgersOf(inquiry, period.first == period.last ? std::optional(period.first) : std::nullopt);
  if (period.first == period.last && !arguments.text("html").empty())
    ledgers.months.merge(ledgersOf(inquiry, std::nullopt).months);
  ledgers.months.erase(ledgers.months.upper_bound(period.last), ledgers.months.end());
  return ledgers;
}

operations::LedgerSet ledgersInClusters(Period period, const Arguments& arguments, Report& report) {
  arguments.refuse({"context", "filename"}, "--contexts");
  std::map<std::string, operations::LedgerSet> byCluster;
  const auto list = arguments.text("contexts");
  for (const auto context : text::items(list)) {
    auto its = arguments;
    its.flags["context"] = {{std::string(context)}, "--contexts"};
    auto& ledgers = byCluster[std::string(context)];
    try {
      ledgers = ledgersIn(period, its, report);
    } catch (const UsageError&) {
      throw;
    } catch (const std::runtime_error& error) {
      ledgers.failures.emplace_back(error.what());
    }
    if (ledgers.failures.empty() && !ledgers.sumOf(period.first, period.last))
      ledgers.failures.emplace_back("it has no ledger for that time");
  }
  auto all = operations::LedgerSet::ofClusters(byCluster);
  // A month that one of them lacks is not covered for the sum.
  for (auto& entry : all.months) {
    const auto lacksIt = [&](const auto& cluster) {
      return cluster.second.failures.empty() && !cluster.second.months.contains(entry.first);
    };
    if (std::ranges::any_of(byCluster, lacksIt)) entry.second.covered = {};
  }
  return all;
}

void addPeriod(Report& report, Period period, const Arguments& arguments) {
  arguments.warnOfIgnored(group::schedule | group::survey | group::time, "with --month");
  report.ledgers = arguments.text("contexts").empty() ? ledgersIn(period, arguments, report)
                                                      : ledgersInClusters(period, arguments, report);
  const auto& failures = report.ledgers.failures;
  for (const auto& failure : failures) log::error("cannot read " + failure);
  report.ledger = report.ledgers.sumOf(period.first, period.last);
  if (!report.ledger) {
    throw std::runtime_error(
        fmt::format("there is no {}ledger for {}{}", failures.empty() ? "" : "readable ",
                    operations::formatPeriod(
                        {.month = period.first, .length = (period.last - period.first) + std::chrono::months(1)}),
                    failures.empty() ? "; a daemon writes its first within an hour of its start" : ""));
  }
  const auto& ledger = *report.ledger;
  report.table = operations::ReportTable::of(ledger, report.prices);
  tell("Ledger: namespace " + text::join({report.ledgers.sources.begin(), report.ledgers.sources.end()}, ", "));
  if (const auto gaps = operations::describeGaps(ledger); !gaps.empty())
    tell(fmt::format("This {} is {}", period.first == period.last ? "month" : "period", gaps));
  if (!ledger.droppedLabels.empty())
    tell("Labels that did not fit: " + text::join({ledger.droppedLabels.begin(), ledger.droppedLabels.end()}, ", "));
}

void writePage(const Report& report, const std::string& path) {
  if (path == "-") return print(toHtml(report));
  if (std::ofstream file(path); !(file << toHtml(report) << std::flush))
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
  tell("Wrote " + path);
}

}  // namespace

int runReport(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"table", "json", "csv", "name"});
  if (!arguments.text("contexts").empty() && (arguments.text("month").empty() || arguments.isOn("mornings")))
    throw UsageError("--contexts goes with --month");
  if (output == "name" && arguments.text("unused").empty()) throw UsageError("-o name goes with --unused");
  if (arguments.isOn("mornings")) return reportMornings(arguments, output);
  if (const auto length = arguments.read("unused", parseDuration)) return reportUnused(arguments, *length, output);
  Report report{.prices = pricesOf(arguments), .groupBy = arguments.text("group-by")};
  const auto path = arguments.text("html");
  if (const auto period = arguments.read("month", parsePeriod)) {
    addPeriod(report, *period, arguments);
  } else {
    Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
    report.part = operations::describePart(inquiry.lookup().selection());
    addWeek(report, arguments, inquiry);
    if (!path.empty()) report.ledgers = ledgersOf(inquiry, std::nullopt);
  }
  const auto hasLabel = [&](const auto& row) { return lookup(row.labels, report.groupBy).has_value(); };
  if (!report.groupBy.empty() && std::ranges::none_of(report.table.namespaces, hasLabel))
    log::warning(fmt::format("--group-by: no namespace has the label {}", text::quote(report.groupBy)));

  if (!path.empty()) writePage(report, path);
  if (output == "json") printJson(operations::toJson(report));
  if (output == "csv") print(report.table.toCsv(report.groupBy));
  if (output == "table" && path.empty()) printReport(report, Terminal(arguments.environment));
  return exitCodeOf(report.week ? report.week->failed : !report.ledgers.failures.empty());
}

}  // namespace downscaler::cli
