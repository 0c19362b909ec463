// Format 1 has three files. Its earliest writers knew only the first, so the others may be absent or cover less time.

#include "downscaler/support/error.hpp"
#include "downscaler/support/selector.hpp"
#include "ledger_format.hpp"

namespace downscaler::controller {
namespace {

void addCosts(json::View root, Ledger& ledger) {
  for (const auto row : root["namespaces"].items()) {
    auto& usage = ledger.namespaces[row["name"].str()].usage;
    for (const auto& [key, part] : usageParts) usage.*part += amountsIn(row[key]);
  }
  ledger.withoutCosts = std::max(ledger.covered - Seconds(root["coveredSeconds"].integer().value_or(0)), Seconds(0));
  const auto nodes = root["capacity"];
  if (!nodes.exists()) return;
  ledger.countedUntil.emplace(Ledger::ofNodes, parseTimestamp(nodes["countedUntil"].text()));
  ledger.capacity = {Seconds(nodes["coveredSeconds"].integer().value_or(0)), amountIn(nodes["nodeSeconds"]),
                     amountsIn(nodes["removed"])};
  nodes["dailyHighs"].forEachMember([&](std::string_view day, json::View high) {
    ledger.capacity.levels.days[std::chrono::floor<std::chrono::days>(parseTimestamp(day))].high = amountsIn(high);
  });
}

void addMornings(json::View root, Ledger& ledger) {
  for (const auto row : root["namespaces"].items())
    ledger.namespaces[row["name"].str()].mornings = morningsIn(row["mornings"]);
}

}  // namespace

void readFormatOne(json::View configMap, json::View root, Ledger& ledger) {
  root["countedUntilByScope"].forEachMember([&](std::string_view scope, json::View until) {
    ledger.countedUntil.emplace(scope, parseTimestamp(until.text()));
  });
  if (ledger.countedUntil.empty())
    ledger.countedUntil.emplace(Ledger::ofAnyScope, parseTimestamp(root["countedUntil"].text()));
  ledger.withoutCosts = ledger.covered;
  for (const auto row : root["namespaces"].items()) {
    Ledger::Entry entry{.labels = tagsOf(row["labels"]), .usage = {.secondsAsleep = amountIn(row["secondsAsleep"])}};
    for (const auto& [key, part] : usageParts) {
      if (part != &Usage::baseline)
        entry.usage.*part = {amountIn(row[key]["coreSeconds"]), amountIn(row[key]["gibSeconds"]) * workload::gibibyte};
    }
    if (!ledger.namespaces.try_emplace(row["name"].str(), std::move(entry)).second)
      throw InputError("it has a namespace twice");
  }

  json::Parser parser;
  for (const auto& [file, add] : {std::pair("costs.json.gz", &addCosts), std::pair("mornings.json.gz", &addMornings)}) {
    try {
      auto whole = ledger;
      if (configMap["binaryData"][file].exists()) add(unpack(configMap, file, parser), whole);
      ledger = std::move(whole);
    } catch (const InputError&) {
      continue;  // A damaged one must not cost the savings.
    }
  }
}

}  // namespace downscaler::controller
