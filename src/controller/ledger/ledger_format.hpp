#pragma once

// What reading a ledger of format 1 has in common with the present format, and how a full one makes room.

#include "downscaler/controller/ledger.hpp"

namespace downscaler::controller {

inline constexpr std::string_view ledgerFile = "ledger.json.gz";

/// One file of the ConfigMap, valid until the parser is used again. These throw InputError.
json::View unpack(json::View configMap, std::string_view file, json::Parser& parser);
double amountIn(json::View figure);
workload::Resources amountsIn(json::View figures);
plan::Mornings morningsIn(json::View list);

/// `root` is its first file.
void readFormatOne(json::View configMap, json::View root, Ledger& ledger);

/// What is kept of labels, resources and mornings, however much room there is.
void keepToLimits(Ledger& ledger);
/// Gives up a part of the detail that takes the most room. Returns whether there was any.
bool giveUpDetail(Ledger& ledger);

}  // namespace downscaler::controller
