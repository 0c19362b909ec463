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
  /// For an answer that was found with another Moment, and holds until that one's next edge.
  void noteEdgesOf(const Moment& other);
  /// Counts work towards the budget of a search. A comparison with one span is 1.
  void spend(std::size_t work) { cost_ += work; }

  [[nodiscard]] Instant nextEdge() const { return std::min(nextRecurringEdge_, nextFixedEdge_); }
  [[nodiscard]] Instant nextFixedEdge() const { return nextFixedEdge_; }
  /// Whether its answers are also those of that instant.
  [[nodiscard]] bool lastsUntil(Instant instant) const { return now_ <= instant && instant < nextEdge(); }
  [[nodiscard]] std::size_t cost() const { return cost_; }

 private:
  Instant now_;
  Instant nextRecurringEdge_ = endOfTime;
  Instant nextFixedEdge_ = endOfTime;
  std::size_t cost_ = 0;
};

/// The first edge after `from` at which `holds`, which knows the time only by its Moment, is true. Unset too if the
/// search has spent its budget before that.
std::optional<Instant> firstEdgeWhere(Instant from, const std::function<bool(Moment&)>& holds);

/// In order, and apart.
using Times = std::vector<AbsoluteSpan>;

/// Joins it to the last where they touch.
void append(Times& times, AbsoluteSpan span);
/// The times within that span at which `holds` is true.
Times timesWhere(AbsoluteSpan within, const std::function<bool(Moment&)>& holds);
Times overlapOf(const Times& one, const Times& other);
double hoursIn(const Times& times);

}  // namespace downscaler::schedule
