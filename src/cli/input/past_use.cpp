#include "input/past_use.hpp"

#include <fmt/core.h>

#include <ranges>

#include "input/activity.hpp"
#include "output/local_time.hpp"
#include "output/terminal.hpp"

namespace downscaler::cli {
namespace {

void tellOfGaps(const operations::PastUse& past) {
  constexpr std::size_t mostNamed = 5;
  const auto now = past.within.end;
  for (const auto& gap : past.gaps | std::views::take(mostNamed))
    tell(fmt::format("Not seen: {} to {}: {}", formatMoment(gap.start, now), formatMoment(gap.end, now), gap.cause));
  if (past.gaps.size() <= mostNamed) return;
  tell(fmt::format(
      "Not seen: {}{}", text::counted(past.gaps.size() - mostNamed, "more gap"),
      past.showsQuiet
          ? ""
          : "; a quiet night looks like a gap unless the query gives 0 for it, so remove a filter like `> 0`"));
}

}  // namespace

std::optional<operations::PastUse> pastUseOf(const Arguments& arguments, Instant now, Seconds length) {
  if (length > std::chrono::days(400)) throw UsageError("Prometheus is asked for at most 400 days");
  net::SystemLoop loop;
  const auto prometheus = prometheusOf(arguments, loop);
  if (prometheus == nullptr) return std::nullopt;
  const auto step = std::clamp(length, Seconds(1), survey::halfAnHour);
  const auto steps = (length + step - Seconds(1)) / step;
  const schedule::AbsoluteSpan within{now - (steps * step), now};
  Progress progress;
  auto past =
      operations::readPastUse(loop, activityQueryOf(arguments, *prometheus), within, step, [&](Instant reached) {
        progress.show(fmt::format("Reading Prometheus: {}%", (reached - within.start) * 100 / (steps * step)));
      });
  progress.wipe();
  tellOfGaps(past);
  return past;
}

}  // namespace downscaler::cli
