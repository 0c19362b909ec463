#pragma once

#include <map>
#include <set>

#include "downscaler/plan/mornings.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/tags.hpp"
#include "downscaler/support/time.hpp"
#include "downscaler/workload/resources.hpp"

namespace downscaler::controller {

using Month = std::chrono::year_month;

Month monthOf(Instant instant);
Instant startOf(Month month);
Instant endOf(Month month);
/// Like `2027-01`.
std::string formatMonth(Month month);
/// Throws InputError.
Month parseMonth(std::string_view text);

/// Requests multiplied by seconds.
struct Usage {
  workload::Resources asleep;
  workload::Resources woken;     ///< Up against the schedule, by a wake or by activity,
  workload::Resources optedOut;  ///< or by an exclusion, forced uptime or a pause.
  workload::Resources baseline;  ///< What there would have been with no sleep.
  double secondsAsleep = 0;      ///< Those in which anything was.

  Usage& operator+=(const Usage& other);
  bool operator==(const Usage&) const = default;
};

/// What became of the nodes. It is the whole cluster's, whichever instance has counted it.
struct Capacity {
  using DailyHighs = std::map<std::chrono::sys_days, workload::Resources>;

  Instant countedUntil;
  Seconds covered{};
  double nodeSeconds = 0;
  workload::Resources removed;  ///< The part of what slept that really left the cluster, multiplied by seconds.
  DailyHighs dailyHighs;        ///< Of what the nodes can allocate, on the last seven days that have one.

  /// For a time within one day, in which nothing changed.
  void add(Instant start, Seconds length, const workload::Resources& allocatable, double nodes,
           const workload::Resources& freed);
};

using MorningsByNamespace = std::map<std::string, plan::Mornings>;

/// Of a ledger's ConfigMap. A damaged record of them reads as none, and must not cost the savings.
MorningsByNamespace morningsIn(json::View configMap);

/// What really slept in one month, in UTC, as one ConfigMap holds it.
struct Ledger {
  struct Entry {
    Tags labels;
    Usage usage;
  };

  static constexpr std::string_view prefix = "downscaler-ledger-";
  static constexpr std::string_view label = "downscaler/ledger";

  Month month;
  Instant countedUntil;  ///< The latest of `countedUntilByScope`.
  /// For each instance's scope: all before it has been counted or missed, so that instance goes on from there.
  std::map<std::string, Instant> countedUntilByScope;
  Seconds covered{};  ///< How much of the month some daemon has watched.
  std::map<std::string, Entry> namespaces;
  std::set<std::string> droppedLabels;  ///< Keys that were left out, to fit.
  MorningsByNamespace mornings;
  /// The part of `covered` for which baselines and the resources beside CPU and memory are known.
  Seconds costsCovered{};
  Capacity capacity;
  std::chrono::months length{1};  ///< More only in a sum of several.

  [[nodiscard]] Instant end() const { return startOf(month + length); }

  static std::string nameOf(Month month) { return std::string(prefix) + formatMonth(month); }
  /// Unset for any other name.
  static std::optional<Month> monthNamed(std::string_view name);
  /// Throws InputError.
  static Ledger read(json::View configMap);
  /// It may drop labels, and the earliest mornings. Throws InputError if the figures alone do not fit.
  json::Node toConfigMap();
};

}  // namespace downscaler::controller
