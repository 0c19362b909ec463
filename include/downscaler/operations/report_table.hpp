#pragma once

#include "downscaler/controller/ledger.hpp"
#include "downscaler/operations/examine.hpp"

namespace downscaler::operations {

inline constexpr double gibibyte = 1U << 30U;

struct Prices {
  std::optional<double> coreHour;
  std::optional<double> gibHour;
  std::string currency;

  [[nodiscard]] bool given() const { return coreHour || gibHour; }
};

/// A report's table, be it of the coming week or of a month.
struct ReportTable {
  struct Column {
    enum class Sort : std::uint8_t { Count, Amount, Money, Hours };

    std::string_view key;
    std::string title;  ///< Empty for one that only programs get.
    Sort sort = Sort::Amount;

    /// Hours overlap, so a group has its longest, and the total has none.
    [[nodiscard]] bool adds() const { return sort != Sort::Hours; }
  };
  struct Row {
    std::string name;
    Tags labels;
    std::vector<double> values;  ///< One for each column.
  };

  std::vector<Column> columns;
  std::vector<Row> namespaces;
  double steps = 1000;  ///< JSON and CSV round to that part of one.

  static ReportTable of(const Survey& survey, const Prices& prices);
  static ReportTable of(const controller::Ledger& ledger, const Prices& prices);

  [[nodiscard]] Row total() const;
  /// Namespaces without the label make up the group with no name.
  [[nodiscard]] std::vector<Row> groupedBy(std::string_view label) const;

  /// `total`, `namespaces`, and with a label also `groups`.
  [[nodiscard]] json::Node toJson(std::string_view groupBy) const;
  /// For src/web/table.js. Unrounded, so that any sum on a page comes out as it does in the terminal.
  [[nodiscard]] json::Node toTable() const;
  /// The namespaces, or with a label the groups.
  [[nodiscard]] std::string toCsv(std::string_view groupBy) const;
};

double rounded(double value, double steps = 1000);
std::string csvCell(std::string_view value);

}  // namespace downscaler::operations
