#pragma once

#include "examination.hpp"
#include "terminal.hpp"

namespace downscaler::cli {

struct Prices {
  std::optional<double> coreHour;
  std::optional<double> gibHour;
  std::string currency;

  [[nodiscard]] bool given() const { return coreHour || gibHour; }
};

/// The coming week's savings, in each of the formats.
class Report {
 public:
  Report(const Examination& examination, Prices prices);

  void printTable(const Terminal& terminal) const;
  [[nodiscard]] json::Node toJson() const;
  [[nodiscard]] std::string toCsv() const;
  /// One page that needs nothing else.
  [[nodiscard]] std::string toHtml() const;

 private:
  struct Column {
    std::string_view key;
    std::string title;
    std::function<double(const survey::NamespaceOutlook&)> value;
    bool adds = true;  ///< Whether its sum over the namespaces means anything.
  };
  [[nodiscard]] double totalOf(const Column& column) const;
  [[nodiscard]] std::vector<std::string> emptiableNodes() const;

  const Examination& examination_;
  Prices prices_;
  std::vector<Column> columns_;
  std::vector<const survey::Outlook*> neverAsleep_;
};

}  // namespace downscaler::cli
