#include "downscaler/operations/period.hpp"

#include <fmt/core.h>

namespace downscaler::operations {
namespace {

using controller::Ledger;
using controller::Month;
using Book = LedgerSet::Book;
using Books = std::vector<const Book*>;

/// Each restart misses a few seconds.
constexpr Seconds usualLoss = std::chrono::minutes(30);

bool isNegligible(Seconds part, const Ledger& ledger) {
  return part <= std::max<Seconds>(ledger.covered / 100, std::chrono::minutes(1));
}

void addRows(Period& period, const LedgerSet& ledgers, const Book& book) {
  const auto& ledger = book.ledger;
  const bool knowsCosts = ledger.withoutCosts < ledger.covered ? isNegligible(ledger.withoutCosts, ledger)
                                                               : ledger.withoutCosts == Seconds(0);
  const auto place =
      controller::formatMonth(ledger.month) + (book.cluster.empty() ? "" : " in cluster " + book.cluster);
  const auto add = [&](const std::string& name, const Ledger::Entry& entry) {
    auto labels =
        entry.usage != controller::Usage{} ? ledgers.labelsIfSelected(book, name, entry.labels) : std::nullopt;
    if (!labels) return;
    period.rows.push_back({book.cluster, ledger.month, name, std::move(*labels), entry.usage, knowsCosts});
    if (!knowsCosts) period.withoutCosts.insert(place);
  };
  for (const auto& [name, entry] : ledger.namespaces) add(name, entry);
  for (const auto& entry : ledger.joined) add(std::string(Period::joinedName), entry);
  if (!ledger.joined.empty()) period.withJoinedNames.insert(place);
  if (!ledger.droppedLabels.empty()) period.withDroppedLabels.insert(place);
  period.droppedLabels.insert(ledger.droppedLabels.begin(), ledger.droppedLabels.end());
}

/// Ledgers of one month in one namespace are dumps of several clusters, and add up. Those in other namespaces are of
/// instances that saw the same nodes go, so only one namespace counts.
void addNodes(Period& period, const Books& ofOneMonth) {
  std::map<std::string_view, std::pair<double, Seconds>> byPlace;
  for (const auto* book : ofOneMonth) {
    byPlace[book->ns].first += book->ledger.capacity.removed.cores;
    byPlace[book->ns].second += book->ledger.capacity.covered;
  }
  const auto place = std::ranges::max_element(byPlace, {}, [](const auto& entry) { return entry.second; })->first;
  for (const auto* book : ofOneMonth) {
    if (book->ns != place) continue;
    const auto& capacity = book->ledger.capacity;
    const bool sawThem = capacity.covered > Seconds(0);
    period.sawNodes = period.sawNodes || sawThem;
    period.sawNodesThroughout =
        period.sawNodesThroughout && sawThem && isNegligible(book->ledger.covered - capacity.covered, book->ledger);
    period.nodeSeconds += capacity.nodeSeconds;
    period.removed += capacity.removed;
  }
}

struct Coverage {
  Seconds covered{};
  Instant until;
  std::vector<std::string> lacking;  ///< For each month that lacks some time, how much.

  void add(Month month, const Books& books) {
    const auto length = controller::endOf(month) - controller::startOf(month);
    auto least = books.empty() ? Seconds(0) : length;
    if (!books.empty()) until = endOfTime;
    for (const auto* book : books) {
      least = std::min(least, book->ledger.covered);
      until = std::min(until, book->ledger.end());
    }
    covered += least;
    if (least + usualLoss >= length) return;
    const auto hours = std::chrono::ceil<std::chrono::hours>(length - least).count();
    lacking.push_back(fmt::format("{} of {}",
                                  books.empty() ? "all" : text::counted(static_cast<std::size_t>(hours), "hour"),
                                  controller::formatMonth(month)));
  }
};

std::string describeGaps(const Period& period, const std::map<std::string, Coverage>& byCluster) {
  static constexpr std::size_t mostNamed = 6;
  const auto listOf = [](std::vector<std::string> lacking) {
    if (lacking.size() > mostNamed)
      lacking.at(mostNamed - 1) = text::counted(lacking.size() - mostNamed + 1, "later month");
    lacking.resize(std::min(lacking.size(), mostNamed));
    return text::join(lacking, ", ");
  };
  const auto& months = period.months;
  std::vector<std::string> parts;
  for (const auto& [cluster, its] : byCluster) {
    if (its.lacking.empty()) continue;
    if (!cluster.empty()) {
      parts.push_back(fmt::format("cluster {} lacks {}", cluster, listOf(its.lacking)));
      continue;
    }
    parts.push_back(fmt::format("{} of its {} hours were counted{}", its.covered / std::chrono::hours(1),
                                (months.end() - months.start()) / std::chrono::hours(1),
                                its.until < months.end() ? ", up to " + formatTimestamp(its.until) : ""));
    if (months.first != months.last) parts.push_back("it lacks " + listOf(its.lacking));
  }
  return parts.empty() ? "" : "only partly covered: " + text::join(parts, "; ");
}

}  // namespace

std::string Months::describe() const {
  return controller::formatMonth(first) + (last == first ? "" : ".." + controller::formatMonth(last));
}

std::optional<Period> Period::of(const LedgerSet& ledgers, Months months) {
  if (ledgers.books.lower_bound(months.first) == ledgers.books.upper_bound(months.last)) return std::nullopt;
  Period period{.months = months, .covered = Seconds::max(), .countedUntil = endOfTime};
  std::map<std::string, Coverage> byCluster;
  for (const auto& cluster : ledgers.clusters.empty() ? std::set<std::string>{""} : ledgers.clusters) {
    auto& coverage = byCluster[cluster];
    for (auto month = months.first; month <= months.last; month += std::chrono::months(1)) {
      Books books;
      for (auto [entry, end] = ledgers.books.equal_range(month); entry != end; ++entry) {
        if (entry->second.cluster == cluster) books.push_back(&entry->second);
      }
      coverage.add(month, books);
      for (const auto* book : books) addRows(period, ledgers, *book);
      if (!books.empty()) addNodes(period, books);
      if (books.size() > 1)
        period.withSeveralLedgers.insert(fmt::format("{} ({})", controller::formatMonth(month), books.size()));
    }
    period.covered = std::min(period.covered, coverage.covered);
    period.countedUntil = std::min(period.countedUntil, std::max(coverage.until, months.start()));
  }
  period.gaps = describeGaps(period, byCluster);
  return period;
}

}  // namespace downscaler::operations
