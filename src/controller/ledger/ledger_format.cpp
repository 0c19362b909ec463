// Reads and writes a ledger's ConfigMap.

#include "ledger_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "downscaler/net/url.hpp"
#include "downscaler/support/error.hpp"
#include "downscaler/support/files.hpp"
#include "downscaler/support/gzip.hpp"
#include "downscaler/support/selector.hpp"
#include "downscaler/support/text.hpp"

namespace downscaler::controller {
namespace {

using json::Node;
using workload::gibibyte;

constexpr std::string_view ledgerFormat = "2";
constexpr std::size_t mostPackedBytes = mebibyte - 4096;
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

Node resourcesAsJson(const workload::Resources& resources) {
  const auto shortened = [](double value) { return std::round(value * 1000) / 1000; };
  auto node = Node::object();
  if (resources.cores != 0) node.set("cores", shortened(resources.cores));
  if (resources.bytes != 0) node.set("gib", shortened(resources.bytes / gibibyte));
  for (const auto& [name, amount] : resources.others) node.set(name.view(), shortened(amount));
  return node;
}

Node rowOf(std::string_view name, const Ledger::Entry& entry) {
  auto row = Node::object({{"secondsAsleep", static_cast<std::int64_t>(entry.usage.secondsAsleep)}});
  if (!name.empty()) row.set("name", name);
  for (const auto& [key, value] : entry.labels) row.setAt({"labels", key.str()}, value.view());
  for (const auto& [key, part] : usageParts) {
    if (entry.usage.*part != workload::Resources{}) row.set(key, resourcesAsJson(entry.usage.*part));
  }
  if (!entry.mornings.empty()) row.set("mornings", Node::arrayOf(entry.mornings, morningAsJson));
  return row;
}

Ledger::Entry entryIn(json::View row) {
  Ledger::Entry entry{
      tagsOf(row["labels"]), {.secondsAsleep = amountIn(row["secondsAsleep"])}, morningsIn(row["mornings"])};
  for (const auto& [key, part] : usageParts) entry.usage.*part = amountsIn(row[key]);
  return entry;
}

Node capacityAsJson(const Capacity& capacity) {
  auto node = Node::object({{"coveredSeconds", capacity.covered.count()},
                            {"nodeSeconds", capacity.nodeSeconds},
                            {"removed", resourcesAsJson(capacity.removed)}});
  if (const auto since = capacity.levels.awakeSince) node.set("awakeSince", formatTimestamp(*since));
  for (const auto& [day, levels] : capacity.levels.days) {
    auto one = Node::object({{"high", resourcesAsJson(levels.high)}});
    if (levels.awake) one.set("awake", resourcesAsJson(*levels.awake));
    node.setAt({"days", formatTimestamp(day).substr(0, 10)}, std::move(one));
  }
  return node;
}

Capacity capacityIn(json::View node) {
  if (!node.exists()) return {};
  Capacity capacity{Seconds(node["coveredSeconds"].integer().value_or(0)), amountIn(node["nodeSeconds"]),
                    amountsIn(node["removed"])};
  if (node["awakeSince"].exists()) capacity.levels.awakeSince = parseTimestamp(node["awakeSince"].text());
  node["days"].forEachMember([&](std::string_view day, json::View levels) {
    capacity.levels.days[std::chrono::floor<std::chrono::days>(parseTimestamp(day))] = {
        amountsIn(levels["high"]), levels["awake"].exists() ? std::optional(amountsIn(levels["awake"])) : std::nullopt};
  });
  return capacity;
}

/// Empty if it does not fit.
std::string pack(const Ledger& ledger) {
  json::PackedArray rows;
  for (const auto& [name, entry] : ledger.namespaces) rows.push(json::Packed(rowOf(name, entry)));
  for (const auto& entry : ledger.joined) rows.push(json::Packed(rowOf("", entry)));
  auto root = Node::object({{"countedUntil", Node::object()},
                            {"coveredSeconds", ledger.covered.count()},
                            {"secondsWithoutCosts", ledger.withoutCosts.count()},
                            {"droppedLabels", Node::arrayOf(ledger.droppedLabels)}});
  for (const auto& [scope, until] : ledger.countedUntil) root.setAt({"countedUntil", scope}, formatTimestamp(until));
  if (ledger.capacity.covered > Seconds(0)) root.set("nodes", capacityAsJson(ledger.capacity));
  auto text = rows.dumpIn(std::move(root), "namespaces");
  if (text.size() > mostUnpackedBytes || json::mostValuesIn(text) > mostLedgerValues) return "";
  auto packed = gzip(std::move(text));
  return packed.size() <= mostPackedBytes ? packed : "";
}

}  // namespace

json::View unpack(json::View configMap, std::string_view file, json::Parser& parser) {
  return parser.parseAtMost(mostLedgerValues,
                            gunzip(net::decodeBase64(configMap["binaryData"][file].text()), mostUnpackedBytes));
}

double amountIn(json::View figure) {
  const auto amount = figure.number().value_or(-1);
  if (amount < 0) throw InputError("a figure is missing, negative or not a number");
  return amount;
}

workload::Resources amountsIn(json::View figures) {
  workload::Resources resources;
  figures.forEachMember([&](std::string_view name, json::View figure) {
    if (name == "cores") resources.cores = amountIn(figure);
    if (name == "gib") resources.bytes = amountIn(figure) * gibibyte;
    if (name != "cores" && name != "gib") resources.add(name, amountIn(figure));
  });
  return resources;
}

plan::Mornings morningsIn(json::View list) {
  const auto lengthIn = [](json::View seconds) {
    return Seconds(std::clamp<std::int64_t>(seconds.integer().value_or(0), INT32_MIN, INT32_MAX));
  };
  plan::Mornings mornings;
  for (const auto node : list.items()) {
    plan::Morning morning{.dueAt = parseTimestamp(node["dueAt"].text()),
                          .lastWorkload = Symbol(node["lastWorkload"].text()),
                          .cause = Symbol(node["cause"].text())};
    morning.began = morning.dueAt - lengthIn(node["secondsAhead"]);
    if (node["seconds"].exists()) morning.readyAt = morning.began + lengthIn(node["seconds"]);
    plan::addMorning(mornings, std::move(morning));
  }
  return mornings;
}

Ledger Ledger::read(json::View configMap) {
  const auto month = monthNamed(configMap["metadata"]["name"].text());
  const auto format = configMap["data"]["format"].scalar();
  if (!month || format.empty()) throw InputError("it is no ledger");
  if (format != ledgerFormat && format != "1")
    throw InputError(fmt::format("its format, {}, is not this release's", text::quote(format)), "use a newer one");

  json::Parser parser;
  const auto root = unpack(configMap, ledgerFile, parser);
  Ledger ledger{.month = *month, .covered = Seconds(root["coveredSeconds"].integer().value_or(-1))};
  if (!root["namespaces"].isArray() || ledger.covered < Seconds(0)) throw InputError("a part of it is missing");
  for (const auto key : root["droppedLabels"].items()) ledger.droppedLabels.insert(key.str());
  if (format != ledgerFormat) {
    readFormatOne(configMap, root, ledger);
    return ledger;
  }
  root["countedUntil"].forEachMember([&](std::string_view scope, json::View until) {
    ledger.countedUntil.emplace(scope, parseTimestamp(until.text()));
  });
  ledger.withoutCosts = Seconds(root["secondsWithoutCosts"].integer().value_or(0));
  ledger.capacity = capacityIn(root["nodes"]);
  for (const auto row : root["namespaces"].items()) {
    if (!row["name"].exists()) {
      ledger.joined.push_back(entryIn(row));
    } else if (!ledger.namespaces.try_emplace(row["name"].str(), entryIn(row)).second) {
      throw InputError("it has a namespace twice");
    }
  }
  return ledger;
}

Node Ledger::toConfigMap(json::View stored) {
  keepToLimits(*this);
  auto packed = pack(*this);
  while (packed.empty() && giveUpDetail(*this)) packed = pack(*this);
  if (packed.empty()) throw InputError("its figures do not fit into a ConfigMap");
  auto files = Node::object();
  stored["binaryData"].forEachMember([&](std::string_view file, json::View /*content*/) { files.set(file, Node()); });
  return Node::object({{"binaryData", files.set(ledgerFile, net::encodeBase64(packed))}})
      .setAt({"metadata", "name"}, nameOf(month))
      .setAt({"metadata", "labels", std::string(label)}, formatMonth(month))
      .setAt({"data", "format"}, ledgerFormat);
}

}  // namespace downscaler::controller
