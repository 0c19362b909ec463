#pragma once

#include "downscaler/controller/history.hpp"
#include "downscaler/operations/answer.hpp"
#include "downscaler/operations/diff.hpp"
#include "downscaler/operations/examine.hpp"
#include "downscaler/operations/lint.hpp"
#include "downscaler/operations/preview.hpp"
#include "downscaler/operations/status.hpp"
#include "downscaler/support/json_writer.hpp"

// What `-o json` prints. Members may be added, but none is ever changed or removed.
namespace downscaler::operations {

json::Node toJson(const Tags& labels);
json::Node toJson(const plan::Warning& unit);
json::Node firstFewAsJson(const std::vector<plan::Warning>& units);
json::Node toJson(const policy::Override& wake);
json::Node toJson(const std::vector<plan::PlacedOverride>& overrides);
json::Node toJson(const Plan& plan);
json::Node toJson(const Answer<UnitStatus>& status);
json::Node toJson(const NamespaceStatus& ns);
json::Node toJson(const std::vector<NamespaceStatus>& namespaces);
json::Node toJson(const Diff& diff);
json::Node toJson(const Explanation& explanation);
json::Node toJson(const Answer<Explanation>& explanations);
json::Node toJson(const Linted& linted);
json::Node toJson(const OverrideRequest& request, const std::vector<Annotated>& objects, const DaemonAnswer& answer);
json::Node toJson(const Symbol& ns, const controller::HistoryEntry& entry);
json::Node toJson(const Preview& preview);

/// With `findings`, `notChecked` and `settingsFrom`.
json::Node findingsAsJson(const Survey& survey);

}  // namespace downscaler::operations
