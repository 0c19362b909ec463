#include "ledger_files.hpp"

#include <algorithm>

#include "downscaler/net/url.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/gzip.hpp"

namespace downscaler::controller {
namespace {

using json::Node;

constexpr std::size_t mostUnpackedBytes = 32 * mebibyte;
constexpr std::size_t mostLedgerValues = 1'000'000;

// Seconds, since whole times would take several times the room.
Node morningAsJson(const plan::Morning& morning) {
  auto node = Node::object(
      {{"dueAt", formatTimestamp(morning.dueAt)}, {"secondsAhead", (morning.dueAt - morning.began).count()}});
  if (morning.readyAt) node.set("seconds", (*morning.readyAt - morning.began).count());
  node.set("lastWorkload", morning.lastWorkload.view());
  if (!morning.cause.empty()) node.set("cause", morning.cause.view());
  return node;
}

plan::Morning morningOf(json::View node) {
  const auto lengthIn = [](json::View seconds) {
    return Seconds(std::clamp<std::int64_t>(seconds.integer().value_or(0), INT32_MIN, INT32_MAX));
  };
  plan::Morning morning{.dueAt = parseTimestamp(node["dueAt"].text()),
                        .lastWorkload = Symbol(node["lastWorkload"].text()),
                        .cause = Symbol(node["cause"].text())};
  morning.began = morning.dueAt - lengthIn(node["secondsAhead"]);
  if (node["seconds"].exists()) morning.readyAt = morning.began + lengthIn(node["seconds"]);
  return morning;
}

std::string morningsAsText(const MorningsByNamespace& all, Instant until) {
  json::PackedArray rows;
  auto from = until;
  for (const auto& [name, mornings] : all) {
    if (mornings.empty()) continue;
    from = std::min(from, mornings.front().began);
    rows.push(json::Packed(Node::object({{"name", name}, {"mornings", Node::arrayOf(mornings, morningAsJson)}})));
  }
  return rows.dumpIn(Node::object({{"from", formatTimestamp(from)}, {"until", formatTimestamp(until)}}), "namespaces");
}

}  // namespace

json::View unpack(json::View configMap, std::string_view file, json::Parser& parser) {
  return parser.parseAtMost(mostLedgerValues,
                            gunzip(net::decodeBase64(configMap["binaryData"][file].text()), mostUnpackedBytes));
}

std::string pack(std::string text) {
  return text.size() <= mostUnpackedBytes && json::mostValuesIn(text) <= mostLedgerValues ? gzip(std::move(text)) : "";
}

MorningsByNamespace morningsIn(json::View configMap) try {
  MorningsByNamespace all;
  if (!configMap["binaryData"][morningsFile].exists()) return all;
  json::Parser parser;
  for (const auto row : unpack(configMap, morningsFile, parser)["namespaces"].items()) {
    for (const auto morning : row["mornings"].items()) plan::addMorning(all[row["name"].str()], morningOf(morning));
  }
  return all;
} catch (const InputError&) {
  return {};
}

std::string packMornings(MorningsByNamespace& mornings, Instant until) {
  constexpr std::size_t mostBytes = mebibyte / 4;
  // A month of daily ones. The whole ledger is read for each write, so many namespaces get fewer each.
  constexpr std::size_t mostInAll = 7000;
  for (auto most = std::clamp<std::size_t>(mostInAll / std::max<std::size_t>(mornings.size(), 1),
                                           plan::morningsLearntFrom + 1, 31);
       ; most = most * 2 / 3) {
    for (auto& entry : mornings) {
      auto& its = entry.second;
      its.erase(its.begin(), its.end() - static_cast<std::ptrdiff_t>(std::min(its.size(), most)));
    }
    if (auto packed = pack(morningsAsText(mornings, until)); !packed.empty() && packed.size() <= mostBytes)
      return packed;
  }
}

}  // namespace downscaler::controller
