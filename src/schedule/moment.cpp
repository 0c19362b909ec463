#include "downscaler/schedule/moment.hpp"

namespace downscaler::schedule {

bool Moment::in(const Schedule& schedule) {
  spend(schedule.weekly.size() + schedule.dated.size() + (schedule.absolute.size() / 16));
  for (const auto& span : schedule.weekly) noteRecurringEdge(span.nextEdge(now_));
  for (const auto& span : schedule.dated) noteRecurringEdge(span.nextEdge(now_));
  for (const auto& span : schedule.absolute) nextFixedEdge_ = std::min(nextFixedEdge_, span.nextEdge(now_));
  return schedule.contains(now_);
}

bool Moment::before(Instant instant) {
  if (now_ < instant) nextFixedEdge_ = std::min(nextFixedEdge_, instant);
  return now_ < instant;
}

void Moment::noteRecurringEdge(Instant edge) {
  if (edge < zoneHorizon) nextRecurringEdge_ = std::min(nextRecurringEdge_, edge);
}

void Moment::noteEdgesOf(const Moment& other) {
  nextRecurringEdge_ = std::min(nextRecurringEdge_, other.nextRecurringEdge_);
  nextFixedEdge_ = std::min(nextFixedEdge_, other.nextFixedEdge_);
}

std::optional<Instant> firstEdgeWhere(Instant from, const std::function<bool(Moment&)>& holds) {
  // Recurring spans that change nothing through a whole year of clock changes never will.
  constexpr Seconds fullCycle = std::chrono::days(380);
  // Some milliseconds of work. After half of it, only edges that do not recur are looked at.
  constexpr std::size_t budget = 200'000;
  constexpr std::size_t costOfAnEdge = 20;
  // However costly each is, a search gets through a weekend.
  constexpr int fewestEdges = 8;

  Moment moment(from);
  holds(moment);
  Instant quietSince = from;
  Instant fixedEdge = endOfTime;
  std::size_t spent = 0;
  for (int edges = 0; spent < budget || edges < 2 * fewestEdges; ++edges) {
    spent += costOfAnEdge + moment.cost();
    fixedEdge = std::min(fixedEdge, moment.nextFixedEdge());
    const bool staysQuiet = moment.now() - quietSince > fullCycle || (spent > budget / 2 && edges > fewestEdges);
    const Instant next = staysQuiet ? fixedEdge : std::min(fixedEdge, moment.nextEdge());
    if (next == endOfTime) break;
    if (next == fixedEdge) {
      quietSince = next;
      fixedEdge = endOfTime;
    }
    moment = Moment(next);
    if (holds(moment)) return next;
  }
  return std::nullopt;
}

void append(Times& times, AbsoluteSpan span) {
  if (span.start >= span.end) return;
  if (times.empty() || times.back().end < span.start) times.push_back(span);
  times.back().end = span.end;
}

Times timesWhere(AbsoluteSpan within, const std::function<bool(Moment&)>& holds) {
  Times times;
  for (Moment moment(within.start); moment.now() < within.end; moment = Moment(moment.nextEdge())) {
    if (holds(moment)) append(times, {moment.now(), std::min(moment.nextEdge(), within.end)});
  }
  return times;
}

Times overlapOf(const Times& one, const Times& other) {
  Times both;
  for (auto left = one.begin(), right = other.begin(); left != one.end() && right != other.end();) {
    append(both, {std::max(left->start, right->start), std::min(left->end, right->end)});
    ++(left->end < right->end ? left : right);
  }
  return both;
}

double hoursIn(const Times& times) {
  std::chrono::duration<double, std::chrono::hours::period> sum{};
  for (const auto& span : times) sum += span.end - span.start;
  return sum.count();
}

}  // namespace downscaler::schedule
