#include "reporter.hpp"

#include <fmt/core.h>

#include <utility>

#include "downscaler/support/log.hpp"

namespace downscaler::controller {
namespace {

using plan::Purpose;

log::Fields fieldsOf(const workload::ObjectKey& object) {
  return {{"kind", object.kind()}, {"namespace", object.ns.view()}, {"name", object.name}};
}

void logWrite(const Write& write, std::string_view prefix) {
  std::string_view action = write.purpose == Purpose::Sleep ? "scale down" : "scale up";
  if (!write.scales) action = "update";
  const auto message =
      fmt::format("{}{} {}: {} ({})", prefix, action, write.object.describe(), write.change, write.reason);
  auto fields = fieldsOf(write.object);
  fields.insert(fields.end(), {{"action", action}, {"change", write.change}, {"reason", write.reason}});
  (plan::isHousekeeping(write.purpose) ? log::debug : log::info)(message, fields);
}

}  // namespace

Write::Write(const plan::Patch& patch, const workload::ObjectKey& unitKey, std::string why)
    : object(patch.object->key),
      unit(unitKey),
      purpose(patch.purpose),
      scales(!patch.changes.empty()),
      repeatPrint(plan::repeatPrintOf(patch)),
      change(patch.describe()),
      reason(std::move(why)) {}

void Reporter::wrote(const Write& write) {
  logWrite(write, "");
  if (events_ == nullptr || !write.scales) return;
  events_->add({.object = write.object,
                .reason = write.purpose == Purpose::Sleep ? "ScaleDown" : "ScaleUp",
                .message = Symbol(fmt::format("{}: {}", write.change, write.reason))});
}

void Reporter::wouldWrite(const Write& write) { logWrite(write, "dry run: would "); }

void Reporter::warn(Standing& standing, const std::vector<plan::Warning>& warnings) {
  Standing next;
  for (const auto& warning : warnings) {
    next.push_back(std::hash<std::string>{}(warning.describe()));
    if (++unitsByWarning_[next.back()] == 1) announce(warning);
  }
  for (const auto print : std::exchange(standing, std::move(next))) {
    if (--unitsByWarning_[print] == 0) unitsByWarning_.erase(print);
  }
}

void Reporter::announce(const plan::Warning& warning) {
  auto fields = fieldsOf(warning.object);
  fields.insert(fields.end(), {{"code", nameOf(warning.code)}, {"fix", warning.fix}});
  log::warning(warning.describe(), fields);
  if (warning.code == Code::Stranded) ++stranded_[warning.object.ns];
  if (warning.code == Code::Fight) ++counters_[warning.object.ns].fights;
  if (events_ == nullptr || eventReasonOf(warning.code).empty()) return;
  events_->add({.object = warning.object,
                .reason = eventReasonOf(warning.code),
                .message = Symbol(warning.describe()),
                .code = warning.code});
}

}  // namespace downscaler::controller
