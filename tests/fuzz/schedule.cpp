#include "downscaler/schedule/parse.hpp"
#include "target.hpp"

using namespace downscaler;  // NOLINT(google-build-using-namespace)

void fuzz(const std::string& input) {
  if (input.starts_with('D')) return require(parseDuration(input.substr(1)) >= Seconds(0));
  const auto now = parseTimestamp("2027-03-27T12:00:00Z");
  const auto spans = schedule::parse(input, {.days = schedule::Days{.last = 4}, .zone = schedule::Zone()});
  require(spans.lastEnd(now) <= now);
  if (const auto next = spans.nextChange(now)) {
    require(*next > now && spans.contains(*next) != spans.contains(now));
    require(*next >= schedule::zoneHorizon || spans.contains(*next - Seconds(1)) == spans.contains(now));
  }
}
