#pragma once

#include <functional>
#include <optional>

#include "downscaler/schedule/schedule.hpp"

namespace downscaler::schedule {

/// An instant that notes what it is compared with, and so knows for how long the answers stay the same. An edge is a
/// time at which one of them changes.
class Moment {
 public:
  explicit Moment(Instant now) : now_(now) {}

  [[nodiscard]] Instant now() const { return now_; }
  bool in(const Schedule& schedule);
  bool before(Instant instant);
  /// Notes an edge that comes round again, as a weekly span's does.
  void noteRecurringEdge(Instant edge);

  [[nodiscard]] Instant nextEdge() const { return std::min(nextRecurringEdge_, nextFixedEdge_); }
  [[nodiscard]] Instant nextFixedEdge() const { return nextFixedEdge_; }

 private:
  Instant now_;
  Instant nextRecurringEdge_ = endOfTime;
  Instant nextFixedEdge_ = endOfTime;
};

/// The first instant after `from` at which `evaluate`, which knows the time only by its Moment, answers otherwise.
std::optional<Instant> firstChange(Instant from, const std::function<int(Moment&)>& evaluate);

}  // namespace downscaler::schedule
