// What the activity query shows of the past, for `suggest` and `report --unused`.
#pragma once

#include <map>

#include "downscaler/controller/activity_query.hpp"
#include "downscaler/net/loop.hpp"
#include "downscaler/survey/usual_hours.hpp"

namespace downscaler::operations {

struct PastUse {
  /// A time of which nothing can be said for any namespace, but that some were busy.
  struct Gap : schedule::AbsoluteSpan {
    std::string cause;
    bool isPartial = false;
  };

  schedule::AbsoluteSpan within;
  Seconds step{};
  std::map<Symbol, survey::Use> byNamespace;  ///< Those that the query has named.
  std::vector<Gap> gaps;
  bool showsQuiet = false;  ///< Otherwise the query may leave out what is quiet, and a night looks like a gap.
};

/// Runs the loop until it has the steps that end in `within`. Throws std::runtime_error.
PastUse readPastUse(net::Loop& loop, controller::ActivityQuery query, schedule::AbsoluteSpan within, Seconds step,
                    const std::function<void(Instant)>& onReached);

}  // namespace downscaler::operations
