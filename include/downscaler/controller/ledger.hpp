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

inline constexpr auto usageParts =
    std::to_array<std::pair<std::string_view, workload::Resources Usage::*>>({{"asleep", &Usage::asleep},
                                                                              {"woken", &Usage::woken},
                                                                              {"optedOut", &Usage::optedOut},
                                                                              {"baseline", &Usage::baseline}});

/// What became of the nodes. It is the whole cluster's, whichever instance has counted it.
struct Capacity {
  struct Nodes {
    workload::Resources allocatable;
    double count = 0;
    bool areBilledByPod = false;
  };
  /// What the usual level is worked out from. It goes on into the next month.
  struct Levels {
    struct Day {
      workload::Resources high;  ///< Of what the nodes can allocate.
      /// The least of that and what slept together, while the cluster was mostly awake.
      std::optional<workload::Resources> awake;
    };
    std::map<std::chrono::sys_days, Day> days;  ///< The last seven that were seen.
    std::optional<Instant> awakeSince;
  };

  Seconds covered{};
  double nodeSeconds = 0;
  workload::Resources removed;  ///< The part of what slept that really left the cluster, multiplied by seconds.
  Levels levels;

  /// For a time within one day, in which nothing changed. `baseline` is what would be requested if nothing slept.
  void add(Instant start, Seconds length, const Nodes& nodes, const workload::Resources& freed,
           const workload::Resources& baseline);
};

/// What really slept in one month, in UTC, as one ConfigMap holds it.
struct Ledger {
  struct Entry {
    Tags labels;
    Usage usage;
    plan::Mornings mornings;
  };

  static constexpr std::string_view prefix = "downscaler-ledger-";
  static constexpr std::string_view label = "downscaler/ledger";
  /// In `countedUntil`, beside the instances' scopes.
  static constexpr std::string_view ofNodes = "nodes";
  static constexpr std::string_view ofAnyScope = "*";

  Month month;
  /// For each scope: all before it has been counted or missed, so that instance goes on from there.
  std::map<std::string, Instant, std::less<>> countedUntil;
  Seconds covered{};       ///< How much of the month some daemon has watched.
  Seconds withoutCosts{};  ///< The part of that for which an earlier release has recorded only CPU and memory.
  std::map<std::string, Entry> namespaces;
  std::vector<Entry> joined;            ///< Namespaces whose names were given up, added up by their labels.
  std::set<std::string> droppedLabels;  ///< Keys that were given up.
  Capacity capacity;

  /// The latest of `countedUntil`.
  [[nodiscard]] Instant end() const;

  static std::string nameOf(Month month) { return std::string(prefix) + formatMonth(month); }
  /// Unset for any other name.
  static std::optional<Month> monthNamed(std::string_view name);
  /// Of either format. Throws InputError.
  static Ledger read(json::View configMap);
  /// It gives up detail until it fits. As a patch of `stored`, it also removes that one's other files.
  json::Node toConfigMap(json::View stored = {});
};

}  // namespace downscaler::controller
