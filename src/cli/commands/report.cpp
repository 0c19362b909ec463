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
  const auto& survey = report.week.emplace(surveyFor(arguments, inquiry));
  for (const auto& [unit, settings] : inquiry.lookup().choices()) {
    if (!settings->config().fewerRights || !unit.unread.lacksObjects) continue;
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

void addMonth(Report& report, const Arguments& arguments, Inquiry& inquiry) {
  arguments.warnOfIgnored(group::schedule | group::survey | group::time, "with --month");
  report.ledgers = ledgersOf(inquiry, report.month);
  const auto& failures = report.ledgers.failures;
  for (const auto& failure : failures) log::error("cannot read " + failure);
  if (!report.ledgers.months.contains(*report.month)) {
    throw std::runtime_error(fmt::format(
        "there is no {}ledger for {}{}", failures.empty() ? "" : "readable ", controller::formatMonth(*report.month),
        failures.empty() ? "; a daemon writes its first 15 minutes after something has slept" : ""));
  }

  const auto& ledger = report.ledger();
  report.table = operations::ReportTable::of(ledger, report.prices);
  tell("Ledger: namespace " + text::join({report.ledgers.sources.begin(), report.ledgers.sources.end()}, ", "));
  if (const auto gaps = operations::describeGaps(ledger); !gaps.empty()) tell("This month is " + gaps);
  if (!ledger.droppedLabels.empty())
    tell("Labels that did not fit: " + text::join({ledger.droppedLabels.begin(), ledger.droppedLabels.end()}, ", "));
}

void writePage(Report report, Inquiry& inquiry, const std::string& path) {
  auto others = ledgersOf(inquiry, std::nullopt);
  if (report.month) others.months.erase(others.months.lower_bound(*report.month), others.months.end());
  others.months.merge(report.ledgers.months);
  report.ledgers = std::move(others);

  if (path == "-") return print(toHtml(report));
  if (std::ofstream file(path); !(file << toHtml(report) << std::flush))
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
  tell("Wrote " + path);
}

}  // namespace

int runReport(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"table", "json", "csv"});
  if (arguments.isOn("mornings")) return reportMornings(arguments, output);
  if (const auto length = arguments.read("unused", parseDuration)) return reportUnused(arguments, *length, output);
  Report report{.prices = pricesOf(arguments),
                .groupBy = arguments.text("group-by"),
                .month = arguments.read("month", controller::parseMonth)};

  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  report.part = operations::describePart(inquiry.lookup().selection());
  if (report.month) {
    addMonth(report, arguments, inquiry);
  } else {
    addWeek(report, arguments, inquiry);
  }
  const auto hasLabel = [&](const auto& row) { return lookup(row.labels, report.groupBy).has_value(); };
  if (!report.groupBy.empty() && std::ranges::none_of(report.table.namespaces, hasLabel))
    log::warning(fmt::format("--group-by: no namespace has the label {}", text::quote(report.groupBy)));

  const auto path = arguments.text("html");
  if (!path.empty()) writePage(report, inquiry, path);
  if (output == "json") printJson(operations::toJson(report));
  if (output == "csv") print(report.table.toCsv(report.groupBy));
  if (output == "table" && path.empty()) printReport(report, Terminal(arguments.environment));
  return exitCodeOf(report.week ? report.week->failed : !report.ledgers.failures.empty());
}

}  // namespace downscaler::cli
