#pragma once

#include "downscaler/schedule/cron.hpp"
#include "downscaler/support/json.hpp"

namespace downscaler::survey {

/// Why a node autoscaler may not remove a node.
struct Blocker {
  std::string what;
  std::string fix;
};

/// When one of Karpenter's NodePools lets its nodes go.
struct NodePool {
  struct Budget {
    std::string nodes;                 ///< A number or a percentage.
    std::vector<std::string> reasons;  ///< Empty for all.
    std::string schedule;
    std::string duration;
  };

  /// A night in which the pool has that many nodes.
  struct Night {
    Instant from;
    Instant until;
    std::int64_t nodes = 0;
    std::int64_t notReady = 0;
  };

  std::string name;
  bool isStatic = false;
  bool onlyWhenEmpty = false;
  std::string consolidateAfter;
  std::vector<Budget> budgets;

  static NodePool read(json::View object);
  /// What keeps every node that is empty, or every other one, through the night.
  [[nodiscard]] std::optional<Blocker> blockerIn(const Night& night, bool isEmpty) const;
};

}  // namespace downscaler::survey
