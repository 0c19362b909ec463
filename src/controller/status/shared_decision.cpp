// Workloads that carry the same annotations differ only in being their source, and so can share a decision.

#include <fmt/core.h>

#include "downscaler/controller/published_status.hpp"

namespace downscaler::controller {
namespace {

constexpr std::string_view anyWorkload = "${workload}";

/// Replaces one source's name with another.
class Renaming {
 public:
  Renaming(std::string_view from, std::string_view to) : from_(from), to_(to), phrase_("from " + from_) {}

  [[nodiscard]] plan::Verdict in(plan::Verdict verdict) const {
    rename(verdict.reason);
    if (verdict.obstacle) rename(verdict.obstacle->message);
    for (auto& warning : verdict.warnings) rename(warning.message);
    return verdict;
  }

  [[nodiscard]] plan::Details in(plan::Details details) const {
    for (auto& setting : details.settings) {
      if (setting.source == from_ || setting.source.starts_with(from_ + " "))
        setting.source.replace(0, from_.size(), to_);
    }
    for (auto& entry : details.week) rename(entry.reason);
    return details;
  }

 private:
  void rename(std::string& words) const {
    for (auto place = words.find(phrase_); place != std::string::npos; place = words.find(phrase_, place + 1)) {
      // Another workload's name may begin with this one's.
      const auto end = place + phrase_.size();
      if (end == words.size() || std::string_view(" ,;:)").find(words[end]) != std::string_view::npos)
        words.replace(end - from_.size(), from_.size(), to_);
    }
  }

  std::string from_;
  std::string to_;
  std::string phrase_;
};

std::string asSource(const workload::ObjectKey& unit) { return fmt::format("{} {}", unit.kind(), unit.name); }

}  // namespace

plan::Verdict SharedDecision::named(plan::Verdict verdict, const workload::ObjectKey& unit) {
  for (auto& warning : verdict.warnings) {
    if (warning.object.name.empty()) warning.object = unit;
  }
  return Renaming(anyWorkload, asSource(unit)).in(std::move(verdict));
}

plan::Details SharedDecision::named(plan::Details details, const workload::ObjectKey& unit) {
  return Renaming(anyWorkload, asSource(unit)).in(std::move(details));
}

plan::Verdict SharedDecision::unnamed(plan::Verdict verdict, const workload::ObjectKey& unit) {
  for (auto& warning : verdict.warnings) {
    if (warning.object == unit) warning.object = {};
  }
  return Renaming(asSource(unit), anyWorkload).in(std::move(verdict));
}

plan::Details SharedDecision::unnamed(plan::Details details, const workload::ObjectKey& unit) {
  return Renaming(asSource(unit), anyWorkload).in(std::move(details));
}

}  // namespace downscaler::controller
