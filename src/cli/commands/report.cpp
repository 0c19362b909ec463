#include <fmt/core.h>

#include <fstream>

#include "commands/commands.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/report_page.hpp"
#include "output/report_text.hpp"

namespace downscaler::cli {
namespace {

using operations::Months;
using operations::Report;

/// Empty unless hours were typed, and a rule gives some workloads others.
std::string describeOverruledHours(const Arguments& arguments, const operations::Lookup& lookup) {
  std::vector<std::string> typed;
  for (const auto* name : {"default-uptime", "default-downtime"}) {
    if (const auto* given = arguments.find(name); given != nullptr && given->wasTyped())
      typed.push_back(fmt::format("--{}", name));
  }
  std::set<std::string> rules;
  std::set<workload::ObjectKey> units;
  for (const auto& choice : typed.empty() ? std::vector<operations::Choice>() : lookup.choices()) {
    choice.settings->planner.forEachSetting(choice.unit, [&](const policy::Entry& entry) {
      if (entry.source.level != policy::Level::Rule ||
          (entry.key != policy::Key::Uptime && entry.key != policy::Key::Downtime))
        return;
      if (rules.size() < 5) rules.emplace(entry.source.name);
      units.insert(choice.unit.key);
    });
  }
  if (units.empty()) return "";
  return fmt::format(
      "For {}, the policy wins over {}, by {} {}. To try other hours there, change a copy of the policy, and give it "
      "with --policy.",
      text::counted(units.size(), "workload"), text::join(typed, " and "),
      rules.size() > 1 ? "rules such as" : "the rule", text::join(rules, ", "));
}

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
  if (auto overruled = describeOverruledHours(arguments, inquiry.lookup()); !overruled.empty())
    report.table.caveats.push_back(std::move(overruled));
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

Months parseMonths(std::string_view value) {
  const auto dots = value.find("..");
  const Months months{controller::parseMonth(value.substr(0, dots)),
                      controller::parseMonth(dots == std::string_view::npos ? value : value.substr(dots + 2))};
  if (months.last < months.first) throw InputError("it ends before it begins");
  return months;
}

/// One month alone can be read with the right to get its ConfigMap. The page also shows the months before.
operations::LedgerSet ledgersIn(Months months, const Arguments& arguments) {
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  auto ledgers = ledgersOf(inquiry, months.first == months.last ? std::optional(months.first) : std::nullopt);
  auto& books = ledgers.books;
  if (months.first == months.last && !arguments.text("html").empty()) {
    auto all = ledgersOf(inquiry, std::nullopt).books;
    all.erase(months.first);
    books.merge(all);
  }
  books.erase(books.upper_bound(months.last), books.end());
  return ledgers;
}

operations::LedgerSet ledgersInClusters(Months months, const Arguments& arguments) {
  arguments.refuse({"context", "filename"}, "--contexts");
  operations::LedgerSet all;
  const auto list = arguments.text("contexts");
  const auto items = text::items(list);
  for (const auto& context : std::set<std::string>(items.begin(), items.end())) {
    auto its = arguments;
    its.flags["context"] = {{context}, "--contexts"};
    operations::LedgerSet ledgers;
    try {
      ledgers = ledgersIn(months, its);
    } catch (const UsageError&) {
      throw;
    } catch (const std::runtime_error& error) {
      ledgers.failures.emplace_back(error.what());
    }
    if (ledgers.failures.empty() && ledgers.books.lower_bound(months.first) == ledgers.books.end())
      ledgers.failures.emplace_back("it has no ledger for that time");
    all.addCluster(context, std::move(ledgers));
  }
  return all;
}

void addPeriod(Report& report, Months months, const Arguments& arguments) {
  arguments.warnOfIgnored(group::schedule | group::survey | group::time, "with --month");
  report.ledgers =
      arguments.text("contexts").empty() ? ledgersIn(months, arguments) : ledgersInClusters(months, arguments);
  report.part = operations::describePart(report.ledgers.selection);
  const auto& failures = report.ledgers.failures;
  for (const auto& failure : failures) log::error("cannot read " + failure);
  report.period = operations::Period::of(report.ledgers, months);
  if (!report.period) {
    throw std::runtime_error(
        fmt::format("there is no {}ledger for {}{}", failures.empty() ? "" : "readable ", months.describe(),
                    failures.empty() ? "; a daemon writes its first within an hour of its start" : ""));
  }
  const auto& period = *report.period;
  report.table = operations::ReportTable::of(period, report.prices);
  tell("Ledger: namespace " + report.ledgers.sources());
  if (!period.gaps.empty())
    tell(fmt::format("This {} is {}", months.first == months.last ? "month" : "period", period.gaps));
}

void writePage(const Report& report, const std::string& path) {
  if (path == "-") return print(toHtml(report));
  if (std::ofstream file(path); !(file << toHtml(report) << std::flush))
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
  tell("Wrote " + path);
}

}  // namespace

int runReport(const Arguments& arguments) {
  auto output = outputOf(arguments, {"table", "wide", "json", "csv", "name"});
  if (!arguments.text("contexts").empty() && (arguments.text("month").empty() || arguments.isOn("mornings")))
    throw UsageError("--contexts goes with --month");
  if (output == "name" && arguments.text("unused").empty()) throw UsageError("-o name goes with --unused");
  const bool isWide = output == "wide";
  if (isWide) output = "table";
  if (arguments.isOn("mornings")) return reportMornings(arguments, output);
  if (const auto length = arguments.read("unused", parseDuration)) return reportUnused(arguments, *length, output);
  Report report{.prices = pricesOf(arguments), .groupBy = arguments.text("group-by")};
  const auto path = arguments.text("html");
  if (const auto* files = arguments.find("filename");
      files != nullptr && path != "-" && std::ranges::count(files->values, path) > 0)
    throw UsageError("--html would overwrite a file that -f reads; give it another name");
  if (const auto months = arguments.read("month", parseMonths)) {
    addPeriod(report, *months, arguments);
  } else {
    Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
    report.part = operations::describePart(inquiry.lookup().selection());
    addWeek(report, arguments, inquiry);
    if (!path.empty()) report.ledgers = ledgersOf(inquiry, std::nullopt);
  }
  const auto hasLabel = [&](const auto& row) { return lookup(row.labels, report.groupBy).has_value(); };
  if (!report.part.empty() && report.table.rows.empty()) log::warning("nothing was found for " + report.part);
  if (!report.groupBy.empty() && std::ranges::none_of(report.table.rows, hasLabel))
    log::warning(fmt::format("--group-by: no namespace has the label {}", text::quote(report.groupBy)));

  if (!path.empty()) writePage(report, path);
  if (output == "json") printJson(operations::toJson(report));
  if (output == "csv") {
    print(report.table.toCsv(report.groupBy));
    std::ranges::for_each(report.table.caveats, tell);
  }
  if (output == "table" && path.empty()) printReport(report, Terminal(arguments.environment), isWide);
  return exitCodeOf(report.week ? report.week->failed : !report.ledgers.failures.empty());
}

}  // namespace downscaler::cli
