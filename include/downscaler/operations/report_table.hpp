#pragma once

#include "downscaler/operations/examine.hpp"
#include "downscaler/operations/period.hpp"

namespace downscaler::operations {

using workload::gibibyte;

inline constexpr double secondsInAnHour = 3600;

struct Prices {
  std::optional<double> coreHour;
  std::optional<double> gibHour;
  std::map<std::string, double, std::less<>> others;  ///< Of an hour of an extended resource, or of a load balancer.
  std::string currency;

  [[nodiscard]] bool given() const { return coreHour || gibHour || !others.empty(); }
  /// Of resources multiplied by hours. What has no price is left out.
  [[nodiscard]] double moneyFor(const workload::Resources& hours) const;
};

/// A report's table, be it of the coming week or of a month.
struct ReportTable {
  struct Column {
    enum class Sort : std::uint8_t { Count, Amount, Money, Hours, Percent };

    std::string_view key;
    std::string title;  ///< Empty for one that only programs get.
    Sort sort = Sort::Amount;

    std::string resource;                         ///< Set where `key` is that of a map by resource.
    std::pair<std::size_t, std::size_t> ratioOf;  ///< The columns that a percentage compares.

    /// Hours overlap, so a group has its longest, and the total has none.
    [[nodiscard]] bool adds() const { return sort != Sort::Hours; }
  };
  struct Row {
    std::string name;
    Tags labels;
    std::vector<double> values;  ///< One for each column; NaN where it is not known.
    std::string cluster;         ///< Set in a report on several.
    std::string month;           ///< Empty in a forecast.
    bool knowsResources = true;  ///< A ledger of an earlier release has only CPU and memory.

    [[nodiscard]] std::string fullName() const { return cluster.empty() ? name : cluster + "/" + name; }
  };

  std::vector<Column> columns;
  std::vector<Row> rows;  ///< A namespace has one for each ledger that it is in.
  double steps = 1000;    ///< JSON and CSV round to that part of one.

  std::vector<std::string> notPriced;  ///< It was freed, and is missing from the money.
  bool hasResourceClaims = false;
  std::vector<std::string> caveats;  ///< Sentences about what the figures leave out.

  static ReportTable of(const Survey& survey, const Prices& prices);
  /// The resources in `shown` get the columns, if it has any, so that the tables of several months are alike.
  static ReportTable of(const Period& period, const Prices& prices, const workload::Resources& shown = {});

  /// Of the first column with that key; NaN if there is none.
  [[nodiscard]] double totalOf(std::string_view key) const;

  [[nodiscard]] Row total() const;
  [[nodiscard]] std::vector<Row> byNamespace() const;
  /// Namespaces without the label make up the group with no name.
  [[nodiscard]] std::vector<Row> groupedBy(std::string_view label) const;

  /// Adds `total`, which begins with what is given, `namespaces`, and with a label also `groups`.
  [[nodiscard]] json::Node toJson(json::Node root, std::string_view groupBy, json::Node ofWholeCluster) const;
  /// For src/web/table.js. Unrounded, so that any sum on a page comes out as it does in the terminal.
  [[nodiscard]] json::Node toTable() const;
  /// The namespaces, or with a label the groups.
  [[nodiscard]] std::string toCsv(std::string_view groupBy) const;
};

/// With two decimals at most, and none from 100 up.
std::string figure(double value);
std::string moneyFigure(double value);
double rounded(double value, double steps = 1000);
std::string csvCell(std::string_view value);

}  // namespace downscaler::operations
