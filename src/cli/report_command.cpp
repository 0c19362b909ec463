#include <fmt/core.h>

#include <cerrno>
#include <fstream>

#include "commands.hpp"
#include "report.hpp"

namespace downscaler::cli {

int runReport(const Arguments& arguments) {
  const auto output = outputOf(arguments, {"table", "json", "csv"});
  Prices prices{.coreHour = arguments.read("cpu-price", parseNonNegative),
                .gibHour = arguments.read("memory-price", parseNonNegative),
                .currency = arguments.text("currency")};
  const Examination examination(arguments);
  const Report report(examination, std::move(prices));
  examination.tellLimits();
  const auto path = arguments.text("html");
  if (path == "-") {
    print(report.toHtml());
  } else if (!path.empty()) {
    if (std::ofstream file(path); !(file << report.toHtml() << std::flush)) {
      throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::generic_category().message(errno)));
    }
    tell("Wrote " + path);
  }
  if (output == "json") printJson(report.toJson());
  if (output == "csv") print(report.toCsv());
  if (output == "table" && path.empty()) report.printTable(Terminal(arguments.environment));
  return exit_code::done;
}

}  // namespace downscaler::cli
