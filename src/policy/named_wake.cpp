#include "downscaler/policy/named_wake.hpp"

#include <fmt/core.h>

#include "downscaler/schedule/parse.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/json_writer.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::policy {

std::string parseWakeId(std::string_view text) {
  constexpr std::size_t longest = 58;
  auto id = text::lower(text::trim(text));
  if (id.empty() || id.size() > longest || id.starts_with('-') || id.ends_with('-') ||
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw InputError(text::quote(text) + " cannot name a wake",
                     fmt::format("use up to {} letters and digits, with dashes between them, like ci-1234", longest));
  }
  return id;
}

NamedWake NamedWake::read(std::string_view annotation, std::string_view value) {
  schedule::requireShortValue(value);
  static json::Parser parser;  // Making one costs more than this short text does.
  const auto root = parser.tryParse(value);
  if (!root["until"].isString())
    throw InputError("it is not a named wake",
                     R"(write {"until": "2027-01-08T22:00:00Z"}, or use `downscaler wake --id`)");
  NamedWake wake{.id = std::string(annotation.substr(namedWakePrefix.size())),
                 .from = root["from"].text().empty() ? Instant() : parseTimestamp(root["from"].text()),
                 .until = parseTimestamp(root["until"].text()),
                 .requester = std::string(text::prefix(root["by"].text(), 300)),
                 .reason = std::string(text::prefix(root["reason"].text(), 300))};
  if (wake.until <= wake.from) throw InputError("it ends before it begins", "make until later than from");
  return wake;
}

std::string NamedWake::value() const {
  return json::Node::object({{"from", formatTimestamp(from)},
                             {"until", formatTimestamp(until)},
                             {"by", requester},
                             {"reason", reason}})
      .dump();
}

std::vector<NamedWake> namedWakesIn(const Tags& annotations) {
  std::vector<NamedWake> wakes;
  for (const auto& [key, value] : annotations) {
    try {
      if (key.view().starts_with(namedWakePrefix)) wakes.push_back(NamedWake::read(key.view(), value.view()));
    } catch (const InputError&) {
      continue;  // The resolver reports it.
    }
  }
  return wakes;
}

schedule::AbsoluteSpan stretchAround(schedule::AbsoluteSpan span, const std::vector<schedule::AbsoluteSpan>& others) {
  for (bool grew = true; grew;) {
    grew = false;
    for (const auto& [start, end] : others) {
      if (start > span.end || end < span.start || (start >= span.start && end <= span.end)) continue;
      span = {std::min(start, span.start), std::max(end, span.end)};
      grew = true;
    }
  }
  return span;
}

}  // namespace downscaler::policy
