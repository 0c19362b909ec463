#pragma once

#include "namespace_list.hpp"

namespace downscaler::portal {

/// The forecast and the ledger, for some namespaces. A forecast is kept until its namespace changes.
class Savings {
 public:
  Savings(net::Loop& loop, const ClusterWatcher& cluster, const NamespaceList& list, operations::Prices prices)
      : loop_(loop), cluster_(cluster), list_(list), prices_(std::move(prices)) {}

  /// Those on the list, and those that only the ledger still has.
  [[nodiscard]] std::vector<Symbol> namespaces() const;
  /// Adds steps that make the forecasts that are missing, one at a time, so that the open pages get their turn.
  void prepare(kube::Pipeline& steps, const std::set<Symbol>& namespaces);
  std::string jsonFor(const std::set<Symbol>& namespaces, bool areAll);

 private:
  struct Forecast {
    std::uint64_t revision = 0;
    Instant madeAt;
    std::optional<survey::NamespaceForecast> forecast;
  };

  /// Returns whether it had to be made.
  bool refresh(const Symbol& ns);
  operations::Survey weekOf(const std::set<Symbol>& namespaces);

  net::Loop& loop_;
  const ClusterWatcher& cluster_;
  const NamespaceList& list_;
  operations::Prices prices_;
  std::map<Symbol, Forecast> forecasts_;
};

}  // namespace downscaler::portal
