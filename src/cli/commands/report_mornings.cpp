#include <fmt/core.h>

#include "commands/commands.hpp"
#include "downscaler/operations/mornings.hpp"
#include "downscaler/support/log.hpp"
#include "input/inquiry.hpp"
#include "output/local_time.hpp"

namespace downscaler::cli {

int reportMornings(const Arguments& arguments, std::string_view output) {
  arguments.refuse({"html", "unused", "group-by", "node-threshold"}, "--mornings");
  arguments.warnOfIgnored(group::prices | group::schedule | group::time, "with --mornings");
  Inquiry inquiry(arguments, Inquiry::Breadth::Everything);
  operations::LedgerSet ledgers;
  inquiry.run([&](kube::Pipeline& steps) {
    operations::loadLedgers(steps, inquiry.lookup(), arguments.read("month", controller::parseMonth), ledgers);
  });
  for (const auto& failure : ledgers.failures) log::error("cannot read " + failure);
  const auto mornings = operations::morningsOf(ledgers);

  if (output == "json") printJson(json::Node::object({{"mornings", operations::toJson(mornings)}}));
  if (output == "csv") print(operations::toCsv(mornings));
  if (mornings.empty() && ledgers.failures.empty())
    tell(ledgers.selection.selector || !ledgers.selection.namespaces.empty()
             ? "The ledger has no morning of those namespaces."
             : "No morning is in the ledger yet. The daemon writes each a minute after a scheduled wake.");
  if (output != "table" || mornings.empty()) return exitCodeOf(!ledgers.failures.empty());

  const auto cellOf = [](std::optional<Seconds> length) { return Cell{length ? formatDuration(*length) : "-"}; };
  std::vector<std::vector<Cell>> rows;
  rows.reserve(mornings.size());
  for (const auto& row : mornings) {
    rows.push_back({{row.name},
                    {std::to_string(row.wakes)},
                    {std::to_string(row.late), row.late > 0 ? Colour::Red : Colour::None},
                    cellOf(row.median),
                    cellOf(row.slowest),
                    {formatLocal(row.dueAt, "%a %d %b")},
                    {row.lastWorkload.str()},
                    {row.cause.empty() ? "-" : row.cause.str()}});
  }
  Terminal(arguments.environment)
      .table({"NAMESPACE", "WAKES", "LATE", "MEDIAN", "SLOWEST", "MORNING", "CAME LAST", "WHY LATE"}, std::move(rows));
  return exitCodeOf(!ledgers.failures.empty());
}

}  // namespace downscaler::cli
