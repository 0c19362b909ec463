#include "overrides.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "downscaler/support/text.hpp"

namespace downscaler::policy {
namespace {

void setSpan(Spans& spans, Instant start) {
  spans.schedule = std::make_shared<const schedule::Schedule>(schedule::Schedule{.absolute = {{start, spans.until}}});
}

void noteUnreadable(const Entry& entry, const InputError& error, std::vector<Problem>& problems) {
  problems.push_back(invalid(entry, error));
  // One slip must not wake the whole cluster.
  if (entry.source.level == Level::Cluster) problems.back().code = Code::IgnoredSetting;
}

std::optional<Spans> readRequest(const Layer& layer, Key key, Policy& policy) {
  const auto entry = layer.find(key);
  if (!entry) return std::nullopt;
  policy.entries.push_back(*entry);
  auto until = readUntil(*entry, layer, policy.problems);
  if (!until) return std::nullopt;
  until->requester = layer.find(Key::RequestedBy).value_or(Entry{}).text;
  until->reason = layer.find(Key::RequestReason).value_or(Entry{}).text;
  return until;
}

std::vector<Spans> readNamedWakes(const Layer& layer, Policy& policy) {
  std::vector<Spans> wakes;
  for (const auto& [annotation, value] : *layer.annotations) {
    if (!annotation.view().starts_with(namedWakePrefix) || value.empty()) continue;
    Entry entry{.key = Key::NamedWake, .text = value.view(), .source = layer.source, .annotation = annotation.view()};
    if (wakes.size() == mostNamedWakes) {
      policy.problems.push_back(problemWith(
          entry, {Code::IgnoredSetting,
                  fmt::format("it is ignored, as are any after it, since the limit is {} named wakes", mostNamedWakes),
                  "remove some"}));
      break;
    }
    try {
      const auto named = std::make_shared<const NamedWake>(NamedWake::read(annotation.view(), value.view()));
      policy.entries.push_back(entry);
      entry.key = Key::WakeUntil;
      auto& wake =
          wakes.emplace_back(Spans{entry, nullptr, named->until, named->requester, named->reason, layer.limit, named});
      setSpan(wake,
              layer.limit != nullptr ? std::max(named->from, named->until - *layer.limit->maxOptOut) : named->from);
    } catch (const InputError& error) {
      // A lock has already reported what it ignores.
      if (!layer.ignored.has(Key::NamedWake)) noteUnreadable(entry, error, policy.problems);
    }
  }
  return wakes;
}

/// Otherwise a chain of short wakes would do what one long wake may not.
void limitStretches(std::vector<Spans>& wakes, Seconds limit) {
  std::vector<schedule::AbsoluteSpan> spans;
  spans.reserve(wakes.size());
  for (const auto& wake : wakes) spans.push_back(wake.schedule->absolute.front());
  for (auto& wake : wakes) {
    const auto own = wake.schedule->absolute.front();
    setSpan(wake, std::max(own.start, stretchAround(own, spans).end - limit));
  }
}

}  // namespace

Problem invalid(const Entry& entry, const InputError& error) {
  return problemWith(entry,
                     {Code::InvalidValue, error.problem(), error.fix().empty() ? "correct the value" : error.fix()});
}

std::optional<Spans> readUntil(const Entry& entry, const Layer& layer, std::vector<Problem>& problems) {
  const bool forever = entry.key == Key::PausedUntil && text::equalsIgnoringCase(entry.text, "forever");
  if (forever && layer.source.level < Level::Namespace) {
    problems.push_back(problemWith(
        entry, {Code::IgnoredSetting, "it is ignored on a workload", "write a time, or pause its namespace"}));
    return std::nullopt;
  }
  try {
    Spans spans{entry, nullptr, forever ? endOfTime : parseTimestamp(entry.text)};
    if (entry.key != Key::SleepUntil) spans.limit = layer.limit;
    auto start = Instant::min();
    if (spans.limit != nullptr) start = forever ? endOfTime : spans.until - *spans.limit->maxOptOut;
    setSpan(spans, start);
    return spans;
  } catch (const InputError& error) {
    noteUnreadable(entry, error, problems);
    return std::nullopt;
  }
}

// Every level counts, so that a request that has expired does not hide its namespace's.
void readOverrides(const Layer& layer, Policy& policy) {
  auto wakes = readNamedWakes(layer, policy);
  if (auto wake = readRequest(layer, Key::WakeUntil, policy)) wakes.push_back(std::move(*wake));
  if (layer.limit != nullptr && wakes.size() > 1) limitStretches(wakes, *layer.limit->maxOptOut);
  std::ranges::stable_sort(wakes, std::greater(), &Spans::until);
  std::ranges::move(wakes, std::back_inserter(policy.overrides));

  if (auto sleep = readRequest(layer, Key::SleepUntil, policy)) policy.overrides.push_back(std::move(*sleep));
  if (auto pause = readRequest(layer, Key::PausedUntil, policy)) policy.pauses.push_back(std::move(*pause));
}

}  // namespace downscaler::policy
