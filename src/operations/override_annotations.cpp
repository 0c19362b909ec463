// What a `wake`, `sleep` or `pause` makes of one object's annotations. The writes are in override.cpp.
#include <algorithm>

#include "downscaler/operations/override.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::operations {

using policy::annotationOf;
using policy::Key;

bool Override::withdraws(Key other) const {
  const bool opposed = other != Key::PausedUntil && key != Key::PausedUntil;
  return other == key || (opposed && (until || cancelsBoth));
}

std::optional<Instant> endOf(const workload::Record& record, Key key) {
  const auto written = text::unquote(lookup(record.settings, annotationOf(key)).value_or(""));
  try {
    if (written.empty()) return std::nullopt;
    return text::equalsIgnoringCase(written, "forever") ? endOfTime : parseTimestamp(written);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string formatEnd(Instant end) { return end == endOfTime ? "forever" : formatTimestamp(end); }

Tags changesFor(const Override& request, const workload::Record& present, Instant now) {
  Tags changes;
  const auto set = [&](Key key, std::string_view value) {
    changes.push_back({Symbol(annotationOf(key)), Symbol(value)});
  };
  set(request.key, request.until ? formatEnd(*request.until) : "");
  for (const auto key : overrideKeys) {
    if (key != request.key && request.withdraws(key)) set(key, "");
  }
  const auto staysInForce = [&](Key key) { return !request.withdraws(key) && endOf(present, key) > now; };
  if (request.until || std::ranges::none_of(overrideKeys, staysInForce)) {
    set(Key::RequestedBy, request.until ? request.requester : "");
    set(Key::RequestReason, request.reason);
  }
  return changes;
}

std::optional<Annotated::Earlier> earlierWake(const Override& request, const workload::Record& present,
                                              std::optional<Seconds> limit, Instant now) {
  const auto until = endOf(present, Key::WakeUntil);
  const bool wakes = request.key == Key::WakeUntil && request.until;
  if (!request.withdraws(Key::WakeUntil) || until <= (wakes ? *request.until : now)) return std::nullopt;
  if (limit && until > now + *limit) return std::nullopt;
  const auto written = [&](Key key) { return std::string(lookup(present.settings, annotationOf(key)).value_or("")); };
  const auto requester = written(Key::RequestedBy);
  const bool someoneElses = requester.empty() || requester != request.requester;
  const bool kept = wakes && (someoneElses || request.keepsLonger) && !request.replaces;
  return Annotated::Earlier{*until, requester, written(Key::RequestReason), kept};
}

}  // namespace downscaler::operations
