#include "downscaler/operations/past_use.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace downscaler::operations {
namespace {

using controller::ActivityQuery;
using survey::Seen;

/// A day's worth. Prometheus allows 11,000, but its samples and our answers run out far sooner.
constexpr std::size_t mostStepsInARequest = 48;

class PastReader {
 public:
  PastReader(schedule::AbsoluteSpan within, Seconds step)
      : past_{.within = within, .step = step},
        anyone_{within.start, step, std::vector<Seen>(static_cast<std::size_t>((within.end - within.start) / step))} {}

  [[nodiscard]] const survey::Use& whole() const { return anyone_; }

  void take(const ActivityQuery::Series& answer, std::size_t first, std::size_t end) {
    for (const auto series : answer.all) {
      const auto ns = series["metric"]["namespace"].text();
      hasNamelessSeries_ = hasNamelessSeries_ || ns.empty();
      if (!ns.empty()) take(Symbol(ns), series["values"], answer.isPartial);
    }
    for (auto index = first; answer.isPartial && index < end; ++index) partial_[index] = answer.failure;
  }

  PastUse finish() {
    if (past_.byNamespace.empty() && partial_.empty()) {
      throw std::runtime_error(hasNamelessSeries_
                                   ? "the activity query fails: no series has the label namespace"
                                   : "the activity query fails: it returns nothing at all for that time");
    }
    past_.showsQuiet = !showingQuiet_.empty();
    // Some queries have a series only while it is busy. Where the others answered, that one was quiet.
    for (auto& [ns, use] : past_.byNamespace) {
      if (showingQuiet_.contains(ns)) continue;
      for (std::size_t index = 0; index < use.steps.size(); ++index)
        use.steps[index] = std::max(use.steps[index], anyone_.steps[index]);
    }
    findGaps();
    return std::move(past_);
  }

 private:
  void take(const Symbol& ns, json::View points, bool isPartial) {
    const auto count = anyone_.steps.size();
    auto& use = past_.byNamespace[ns];
    if (use.steps.empty()) use = {anyone_.from, anyone_.step, std::vector<Seen>(count)};
    bool isEverQuiet = false;
    for (const auto point : points.items()) {
      const auto pair = point.items();
      if (pair.size() != 2) continue;
      // A point stands at the end of its step.
      const auto since = pair.front().number().value_or(0) - static_cast<double>(use.from.time_since_epoch().count());
      const auto place = (since / static_cast<double>(use.step.count())) - 0.5;
      if (place < 0 || place >= static_cast<double>(count)) continue;
      const auto index = static_cast<std::size_t>(place);
      const bool isBusy = std::strtod(pair.back().scalar().c_str(), nullptr) > 0;
      isEverQuiet = isEverQuiet || !isBusy;
      if (isBusy || !isPartial) use.steps[index] = std::max(use.steps[index], isBusy ? Seen::Busy : Seen::Quiet);
      if (!isPartial) anyone_.steps[index] = Seen::Quiet;
    }
    if (isEverQuiet) showingQuiet_.insert(ns);
  }

  void findGaps() {
    auto& gaps = past_.gaps;
    bool hasBegun = false;
    for (std::size_t index = 0; index < anyone_.steps.size(); ++index) {
      const auto partial = partial_.find(index);
      const bool isPartial = partial != partial_.end();
      hasBegun = hasBegun || isPartial || anyone_.steps[index] != Seen::Nothing;
      if (anyone_.steps[index] != Seen::Nothing) continue;
      PastUse::Gap gap{anyone_.spanOf(index),
                       hasBegun ? "the query has no data" : "the data begins later, as under a short retention",
                       isPartial};
      if (isPartial) gap.cause = partial->second;
      if (gaps.empty() || gaps.back().end != gap.start || gaps.back().cause != gap.cause) gaps.push_back(gap);
      gaps.back().end = gap.end;
    }
  }

  PastUse past_;
  survey::Use anyone_;  // Quiet where a whole answer had a point of any namespace.
  std::set<Symbol> showingQuiet_;
  std::map<std::size_t, std::string> partial_;
  bool hasNamelessSeries_ = false;
};

}  // namespace

PastUse readPastUse(net::Loop& loop, ActivityQuery query, schedule::AbsoluteSpan within, Seconds step,
                    const std::function<void(Instant)>& onReached) {
  // Prometheus 2 includes both ends of a range, so this one is a little short of the step.
  const auto resolution = std::clamp<Seconds>(step / 6, Seconds(1), std::chrono::minutes(5));
  query.expression = fmt::format("max by (namespace) (max_over_time(({}\n)[{}ms:{}s]))", query.expression,
                                 net::Millis(step).count() - 1, resolution.count());
  PastReader reader(within, step);
  const auto& whole = reader.whole();
  json::Parser parser;
  for (std::size_t first = 0, atOnce = mostStepsInARequest; first < whole.steps.size();) {
    const auto end = std::min(first + atOnce, whole.steps.size());
    auto request = query.request("query_range");
    request.path += fmt::format("&start={}&end={}&step={}", formatTimestamp(whole.spanOf(first).end),
                                formatTimestamp(whole.spanOf(end - 1).end), step.count());
    request.timeout = std::chrono::minutes(2);
    std::optional<ActivityQuery::Series> answer;
    const auto call = query.prometheus->send(
        request, [&](const net::Response& reply) { answer = ActivityQuery::seriesIn(reply, "matrix", parser); });
    loop.runUntil([&] { return answer.has_value(); });
    if (answer->isTooLarge && atOnce > 1) {
      atOnce /= 2;
      continue;
    }
    if (!answer->failure.empty() && !answer->isPartial)
      throw std::runtime_error("the activity query fails: " + answer->failure);
    reader.take(*answer, first, end);
    onReached(whole.spanOf(end - 1).end);
    first = end;
  }
  return reader.finish();
}

}  // namespace downscaler::operations
